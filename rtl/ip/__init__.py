"""The IP folder: what an engineer needs in order to use a core or block without Python."""
