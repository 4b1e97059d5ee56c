"""Tables with known correlation clusters."""

import numpy as np


def planted(rows, width, seed=0, dims=(1, 1, 2, 2), noise=0.1, jitter=0.002):
    """Flats of side 0.8 in random directions, and uniform noise, in the unit cube.

    Returns the shuffled rows and their labels, with -1 for noise.
    """
    rng = np.random.default_rng(seed)
    size = int(rows * (1 - noise)) // max(len(dims), 1)
    table, labels = rng.random((rows, width)), np.full(rows, -1)
    places = rng.permutation(rows)
    for label, dim in enumerate(dims):
        basis = np.linalg.qr(rng.normal(size=(width, dim))).Q.T
        centre = rng.uniform(0.3, 0.7, width)
        members = places[label * size : (label + 1) * size]
        along = rng.uniform(-0.4, 0.4, (size, dim))
        table[members] = centre + along @ basis + rng.normal(0, jitter, (size, width))
        labels[members] = label
    return table, labels
