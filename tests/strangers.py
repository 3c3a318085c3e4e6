"""Blobs of unit deviation, and new blobs exactly ten deviations from the nearest of them."""

import numpy as np

APART = 10


def centres_of(layout, features, rng):
    """In a "row" along one axis, whose range is then far wider than the others'; on a "diagonal"; or "scattered"."""
    places = 2 * APART * np.arange(4)[:, None]
    if layout == "row":
        return places * np.eye(features)[0]
    if layout == "diagonal":
        return places * np.ones(features) / np.sqrt(features)
    while True:
        centres = rng.uniform(-1, 1, (4, features)) * (APART + 2 * APART / features)
        if np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(4, 1)].min() > APART:
            return centres


def blobs(centres, each, rng):
    return np.tile(centres, (each, 1)) + rng.normal(size=(each * len(centres), centres.shape[1]))


def new_centres(centres):
    """From each cluster towards every other, and both ways along two axes and two diagonals; and one far outside."""
    features = centres.shape[1]
    ways = np.vstack([np.eye(features)[[0, -1]], np.ones(features), (-1.0) ** np.arange(features)])
    found = [centres.max(axis=0) + 100 * APART * np.eye(features)[-1]]
    for number, centre in enumerate(centres):
        towards = np.vstack([ways, -ways, np.delete(centres, number, axis=0) - centre])
        found += list(centre + APART * towards / np.linalg.norm(towards, axis=1, keepdims=True))
    found = np.unique(np.round(found, 9), axis=0)
    return found[np.linalg.norm(found[:, None] - centres, axis=2).min(axis=1) > APART - 1e-6]


def error_rates(predict, centres, rng, each=1000):
    """The share of fresh known points that are −1; and of the new blob that is missed most, the share that is not."""
    known, strangers = predict(blobs(centres, 2 * each, rng)), new_centres(centres)
    missed = (predict(blobs(strangers, each, rng)) != -1).reshape(each, -1).mean(axis=0)
    return (known == -1).mean(), missed.max()
