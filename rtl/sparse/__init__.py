"""The learner of sparse cells, and its core."""
