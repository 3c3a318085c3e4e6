"""The evaluator, which gives each point the output of a table of paths."""
