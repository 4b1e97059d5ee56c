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


def nested(inner_dim, thick, thin, rows=2000, seed=0):
    """A thick plane in three columns, with a thinner line or plane of a third of the rows in it."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(rows) % 3 == 0).astype(int)
    along = rng.uniform(-0.5, 0.5, (rows, 3)) * [1, 1, 0]
    along[labels == 1, inner_dim:] = 0
    along += rng.normal(size=(rows, 3)) * np.where(labels, thin, thick)[:, None]
    return along @ np.linalg.qr(rng.normal(size=(3, 3))).Q, labels


def ledger(rows=2500, errors=0, seed=0):
    """Invoices in cents, with three shipping fees and a rare discount. The first are wrong."""
    rng = np.random.default_rng(seed)
    net = rng.lognormal(4, 1, rows).round(2)
    vat = (0.19 * net).round(2)
    shipping = rng.choice([0, 4.95, 9.95], rows)
    discount = (rng.uniform(1, 10, rows) * (rng.random(rows) < 0.02)).round(2)
    total = (net + vat + shipping - discount).round(2)
    total[:errors] += rng.choice([-1, 1], errors) * rng.uniform(1, 50, errors).round(2)
    return {"total": total, "vat": vat, "net": net, "shipping": shipping, "discount": discount}
