"""How often ``drivers`` names the planted columns, and how often a profile's band holds the truth.

``python -m benches.models.drivers [RUNS]``
"""

import sys

import numpy as np
import polars as pl

import corrmine as cm

from ..harness import print_table

ROWS = 3000


def descriptors(rng, rows=ROWS, repeats=1):
    """Twenty columns: numbers, labels and flags. With ``repeats``, half are constant in a unit."""

    def column(place):
        size = rows // repeats if place % 2 == 0 else rows
        values = [
            lambda: rng.normal(size=size),
            lambda: rng.lognormal(size=size),
            lambda: rng.choice(list("abcde"), size),
            lambda: rng.random(size) < 0.3,
            lambda: rng.integers(18, 80, size),
        ][place % 5]()
        return np.repeat(values, rows // size)

    return {f"d{place}": column(place) for place in range(20)}


def pair(rng, r):
    x, own = rng.normal(size=(2, len(r)))
    return x, r * x + np.sqrt(1 - r * r) * own


def planted(case, rng):
    """A table, and the names of its drivers."""
    d = descriptors(rng, repeats=10 if "units" in case else 1)
    step, level, age = d["d0"] > 0.5, d["d2"] == "b", (d["d4"] - 18) / 61
    r, truth = np.full(ROWS, 0.3), set()
    if case == "A step and a level":
        r, truth = 0.1 + 0.3 * step + 0.3 * level, {"d0", "d2"}
    elif case == "A trend and a hump":
        r, truth = 0.4 * age + 0.4 * np.exp(-(d["d0"] ** 2)) - 0.2, {"d0", "d4"}
    elif case == "Two columns that only matter together":
        r, truth = 0.1 + 0.6 * (step & (age > 0.5)), {"d0", "d4"}
    elif case.startswith("A step and a trend"):
        r, truth = 0.35 * step + 0.45 * age - 0.1, {"d0", "d4"}
    if "proxies" in case:
        d["d5"] = 0.8 * d["d0"] + 0.6 * rng.normal(size=ROWS)
        d["d10"] = d["d4"] + 12 * rng.normal(size=ROWS)
    x, y = pair(rng, r)
    if "units" in case:
        shared = pair(rng, r[::10] if truth else np.clip(rng.normal(0.3, 0.3, ROWS // 10), -1, 1))
        x, y = (own + np.repeat(common, 10) for own, common in zip((x, y), shared, strict=True))
        d["unit"] = np.arange(ROWS) // 10
    if "shifts" in case:
        x, y = (own + 1.5 * d["d3"] + d["d15"] for own in (x, y))
    if "range" in case:
        d["d5"] = x + 0.5 * rng.normal(size=ROWS)
    if "skewed" in case:
        x, y = np.exp(x), np.exp(y).round(1)
    return pl.DataFrame({"x": x, "y": y} | d), truth


CASES = [
    "A step and a level",
    "A trend and a hump",
    "Two columns that only matter together",
    "A step and a trend, with proxies",
    "A step and a trend, with shifts",
    "Noise",
    "Noise, skewed and tied",
    "Noise with shifts",
    "Noise with a narrowed range",
    "Noise in units that nobody stated",
]


def drivers(runs):
    rows = []
    for case in CASES:
        exact = extra = 0
        for run in range(runs):
            table, truth = planted(case, np.random.default_rng([run, len(case)]))
            found = cm.mine(table, ("x", "y"), n_jobs=1).drivers
            named = set(found.filter(pl.col("p_adjusted") < 0.05)["column"])
            exact, extra = exact + (named == truth), extra + bool(named - truth)
        rows.append([case, f"{exact / runs:.1%}", f"{extra / runs:.1%}"])
    print_table(["Table", "Exactly the drivers", "Any other column"], rows)


CURVES = {
    "Flat": lambda u: 0.4 + 0 * u,
    "Line": lambda u: 1.3 * u - 0.5,
    "Wave": lambda u: 0.6 * np.sin(2 * np.pi * u),
    "Step": lambda u: 0.1 + 0.4 * (u > 0.6),
}


def covered(curve, rows, case, rng):
    """The share of a profile's points at which its band holds the true rank correlation."""
    place = rng.random(rows)
    if "Series" in case:
        place = np.arange(rows) / rows
    x, y = pair(rng, curve(place))
    by = pl.Series(place)
    if "Series" in case:
        by = pl.Series(np.arange(rows)).cast(pl.Date)
        x, y = (pl.Series(v).ewm_mean(alpha=0.5).to_numpy() for v in (x, y))
    if "shift" in case:
        x, y = x + 6 * place, y + 6 * place
    table = pl.DataFrame({"x": x, "y": y, "by": by})
    found = cm.profile(table, ("x", "y"), "by", n_jobs=1).table
    at = found["at"].to_physical().to_numpy() / (rows if "Series" in case else 1)
    truth = 6 / np.pi * np.arcsin(curve(at) / 2)
    return np.mean((found["ci_low"].to_numpy() <= truth) & (truth <= found["ci_high"].to_numpy()))


def bands(runs):
    cases = [("Numbers", 500), ("Numbers", 5000), ("Numbers that shift both targets", 5000)]
    rows = []
    for case, size in [*cases, ("Series with memory", 5000)]:
        rng = np.random.default_rng(size)
        shares = [[covered(c, size, case, rng) for _ in range(runs)] for c in CURVES.values()]
        rows.append([case, size, *(f"{np.mean(share):.1%}" for share in shares)])
    print_table(["Band along", "Rows", *CURVES], rows)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    drivers(count)
    bands(count // 4)
