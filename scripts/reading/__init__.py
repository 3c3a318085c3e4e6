"""From a DATA argument to the points to cluster.

The bytes are read once (`source`), a reader is chosen for them (`formats`), and it gives a `Sheet` of cells. Then the
columns are chosen (`columns`), their cells become numbers (`values`), and `dataset` puts these together.

A stream takes the same steps piece by piece, with a sheet for each, and `frames` cuts the pieces into frames. The first
piece settles how the others are read.
"""
