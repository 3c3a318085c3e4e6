"""The settings that reproduce the paper's figures."""

AGGREGATION = {"resolution": 100, "ink_radius": 0.2, "divisive_levels": 3, "merge_distance": 0, "merge_levels": 0}
SPIRAL = {"resolution": 100, "ink_radius": 0.1, "divisive_levels": 2, "n_neighbors": 3, "merge_distance": 0.013}
