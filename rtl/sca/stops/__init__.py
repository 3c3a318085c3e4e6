"""From basins to clusters, by persistence or by coverage. The model is `sca.stops`."""
