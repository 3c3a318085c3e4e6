"""How far fixed point is from float, where the error comes from, and how narrow the words can be."""
