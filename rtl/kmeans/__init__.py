"""`refine="kmeans"` on a core, for any learner: a prototype labeller and the statistics in a loop."""
