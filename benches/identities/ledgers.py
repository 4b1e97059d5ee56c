"""Tables whose equations and broken rows are known."""

from typing import NamedTuple

import numpy as np
import polars as pl


class Planted(NamedTuple):
    table: pl.DataFrame
    equations: set[frozenset[str]]
    """The columns of each."""
    broken: set[int]
    """The rows with an error that an equation can see: it has all its values there."""


def cents(values):
    return np.round(values, 2)


def ledger_columns(rng, rows, tag=""):
    """Ten columns, and the three equations among them."""
    quantity = rng.integers(1, 30, rows).astype(float)
    price = cents(rng.lognormal(3, 1, rows) + 0.5)
    net = cents(quantity * price)
    vat = cents(net * rng.choice([0.07, 0.19, 0.2, 0.081]))
    shipping = rng.choice([0, 4.95, 9.9], rows, p=rng.dirichlet([4, 4, 4]))
    refund = np.zeros(rows)
    some = rng.choice(rows, max(3, int(rows * rng.choice([0.001, 0.01, 0.05]))), replace=False)
    refund[some] = cents(rng.uniform(1, 50, len(some)))
    columns = {
        "quantity": quantity,
        "price": price,
        "net": net,
        "vat": vat,
        "shipping": shipping,
        "refund": refund,
        "total": cents(net + vat + shipping - refund),
        "weight": cents(quantity * rng.lognormal(0, 0.3, rows)),
        "cost": cents(net * rng.uniform(0.5, 0.9, rows)),
        "rating": rng.integers(1, 6, rows).astype(float),
    }
    equations = ["quantity price net", "net vat", "net vat shipping refund total"]
    return (
        {name + tag: column for name, column in columns.items()},
        {frozenset(name + tag for name in equation.split()) for equation in equations},
    )


def mistyped(rng, value):
    """A shifted decimal point, a lost sign, or a wrong amount of 0.50 to 100."""
    wrong = [value * 10, value * 100, -value, value + rng.choice([-1, 1]) * rng.uniform(0.5, 100)]
    return cents(wrong[rng.integers(4) if abs(value) > 0.5 else 3])


def ledger(seed, rows, width=10, gaps=0.03, errors=0.01):
    """Ledgers side by side. ``errors`` is the share of the rows with one wrong cell in each."""
    rng = np.random.default_rng(seed)
    columns, equations, broken = {}, set(), set()
    for part in range(width // 10):
        own, laws = ledger_columns(rng, rows, f"_{part}" * (width > 10))
        for column in own.values():
            column[rng.random(rows) < gaps] = np.nan
        used = sorted(name for name in frozenset().union(*laws) if "refund" not in name)
        for row in rng.choice(rows, round(errors * rows), replace=False):
            name = used[rng.integers(len(used))]
            own[name][row] = mistyped(rng, own[name][row])
            if any(all(np.isfinite(own[n][row]) for n in law) for law in laws if name in law):
                broken.add(int(row))
        columns |= own
        equations |= laws
    return Planted(pl.DataFrame(columns).fill_nan(None), equations, broken)


def unrelated(seed, kind, rows, width):
    """Columns that share a factor, some of them strongly, and obey no equation."""
    rng = np.random.default_rng(seed)
    share = rng.choice([0, 0.5, 0.9, 0.97])
    z = np.sqrt(share) * rng.normal(size=(rows, 1))
    z = z + np.sqrt(1 - share) * rng.normal(size=(rows, width))
    return pl.DataFrame(KINDS[kind](z, rng))


KINDS = {
    "normal": lambda z, rng: z,
    "whole numbers": lambda z, rng: np.round(50 + 10 * z),
    "log-normal cents": lambda z, rng: cents(np.exp(3 + 1.5 * z)),
    "ratings": lambda z, rng: np.clip(np.round(3 + 1.2 * z), 1, 5),
    "counts": lambda z, rng: rng.poisson(np.exp(z - 1)),
    "yes or no": lambda z, rng: (z > rng.uniform(-1, 1, z.shape[1])).astype(int),
    "mostly zero": lambda z, rng: np.where(z > 1.8, cents(rng.lognormal(3, 1, z.shape)), 0),
}
