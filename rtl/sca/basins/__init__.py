"""State transfer: cells are taken in the order of their keys, and their basins merge. The model is `sca.basins`."""
