"""The rules of docs/sparse.md, read literally. It shares no code with the model."""

from collections import Counter
from itertools import product


def cell_of(words, axes):
    """None for a point that is outside."""
    cell = []
    for word, shift, last, wraps in zip(words, axes.shifts, axes.last_words, axes.wraps, strict=True):
        if not 1 <= word <= last:
            return None
        cell.append(0 if wraps and word == last else int(word) // 2 ** int(shift))
    return tuple(cell)


def around(cell, axes):
    """The cell itself, and every cell beside it."""
    circles = [
        last // 2**shift * wraps for shift, last, wraps in zip(axes.shifts, axes.last_words, axes.wraps, strict=True)
    ]
    choices = [
        [(place + step) % circle if circle else place + step for step in (-1, 0, 1)]
        for place, circle in zip(cell, circles, strict=True)
    ]
    return product(*choices)


def hot_labels(points, axes, min_points):
    """The cluster of each hot cell."""
    counts = Counter(cell for words in points if (cell := cell_of(words, axes)))
    hot = [cell for cell in counts if sum(counts[other] for other in around(cell, axes)) >= min_points]
    labels, clusters, unlabelled = {}, 0, set(hot)
    for first in hot:
        if first in unlabelled:
            reached = {first}
            while reached:
                unlabelled -= reached
                labels |= dict.fromkeys(reached, clusters)
                reached = {other for cell in reached for other in around(cell, axes)} & unlabelled
            clusters += 1
    return labels


def label(words, labels, axes):
    cell = cell_of(words, axes)
    return min((labels[other] for other in around(cell, axes) if other in labels), default=-1) if cell else -1
