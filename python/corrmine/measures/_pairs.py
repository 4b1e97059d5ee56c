"""The test of every pair of columns, as one table."""

from itertools import combinations, product
from typing import Any

import numpy as np
import polars as pl

from .._runtime import ProgressOption, one_interrupt, reporting, require_polars
from ..errors import InputError, LimitError
from ..io import as_frame
from ..tables import Table, is_text, select
from ._inference import Alternative, CorrTest, Plan
from ._methods import column_for, takes_labels
from ._multiple import holm
from ._values import Names, in_table, is_named, two_dimensional

MAX_COLUMNS = 2000
"""Two million pairs, each of which passes through Python."""

_FEW_VALUES = 20
"""Numbers with no more values than a long rating scale may be the codes of labels."""

_SCHEMA = {"x": pl.String, "y": pl.String, "n": pl.UInt32} | dict.fromkeys(
    ("corr", "ci_low", "ci_high", "p_value"), pl.Float64
)


@one_interrupt()
def corr_table(
    data: Table,
    method: str = "pearson",
    *,
    columns: Names | None = None,
    alternative: Alternative = "two-sided",
    confidence: float = 0.95,
    weights: Any = None,
    adjust: Any = None,
    bends: bool = True,
    groups: Any = None,
    time: Any = None,
    robust: bool = True,
    permutations: int | None = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> pl.DataFrame:
    """Every pair of columns with its count, interval and p-value, as :func:`corr_test` gives them.

    Parameters
    ----------
    data : table, path or two-dimensional array
    columns : names or a Polars selector, optional
        By default all that suit the method and that no other option names: text is left out,
        unless the method is for labels.
    weights, adjust, groups, time : optional
        Names of columns of the table, or values.
    method, alternative, confidence, bends, robust, permutations, n_jobs, progress, **options
        As in :func:`corr_test`.

    Returns
    -------
    polars.DataFrame
        A row a pair, in the order of the columns: ``x``, ``y``, ``n``, ``corr``, ``ci_low``,
        ``ci_high``, ``p_value``, and ``p_adjusted``, which is corrected for the number of tests
        (Holm). A method for which x and y differ has a row for each order.

    Examples
    --------
    >>> import corrmine as cm
    >>> pairs = cm.corr_table(cm.datasets.penguins(), "spearman")
    >>> pairs.sort("p_adjusted").select("x", "y", "n").row(0)
    ('flipper_length_mm', 'body_mass_g', 342)
    """
    plan = Plan.of(method, options, alternative, confidence, robust, permutations, n_jobs)
    require_polars()
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and not data.dtype.names):
        data = dict(enumerate(two_dimensional(data).T))
    roles = {"weights": weights, "adjust": adjust, "groups": groups, "time": time}
    roles = {role: value for role, value in roles.items() if value is not None}
    frame = as_frame(data, [columns, *filter(is_named, roles.values())])
    table = frame.to_dict()
    given = {role: in_table(table, value, role) for role, value in roles.items()}
    if len(given.get("time", {})) > 1:
        raise InputError(f"time takes one column; got {len(given['time'])}.")
    if columns is None:
        taken = {name for named in given.values() for name in named}
        names = [name for name in table if name not in taken and suits(method, table[name])]
    else:
        names = list(dict.fromkeys(select(frame, columns, "columns")))
    if len(names) > MAX_COLUMNS:
        raise LimitError(
            f"corr_table takes at most {MAX_COLUMNS:,} columns, and got {len(names):,}. "
            "corr_matrix gives the correlations of more."
        )
    numbers = [column_for(method, 0, table[name], name, plan.threads) for name in names]
    if not (pairs := _pairs(plan, [table[name] for name in names])):
        raise InputError(f"No pair of columns suits {method}; the usable ones are {names}.")

    with reporting(progress, "Testing") as report:
        if given:
            design = plan.design(frame.height, given, bends)
            tests: list[CorrTest] = []
            for i, j in pairs:
                tests.append(plan.under((numbers[i], numbers[j]), design, given.get("time", {})))
                if report:
                    report(len(tests), len(pairs))
        else:
            how = permutations, plan.robust, plan.threads, report
            tests = [plan.plain(*found) for found in plan.measure.tests(numbers, pairs, *how)]
    rows = [
        (names[i], names[j], test.n, test.statistic, *test.ci, test.pvalue)
        for (i, j), test in zip(pairs, tests, strict=True)
    ]
    result = pl.DataFrame(rows, _SCHEMA, orient="row")
    adjusted = result["p_value"].to_numpy(writable=True)
    made = ~np.isnan(adjusted)
    adjusted[made] = holm(adjusted[made].tolist())
    return result.with_columns(p_adjusted=adjusted)


def suits(method: str, column: pl.Series) -> bool:
    """Whether a column is measured unless the user chooses others."""
    dtype = column.dtype
    is_ordered = dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.Enum)
    if takes_labels(method, 0) and (is_ordered or is_text(column)) and _is_label(column):
        return True
    return is_ordered and method != "cramers_v"


def _is_label(column: pl.Series) -> bool:
    """Names and measurements are not: they differ from row to row, and so explain anything."""
    column = column.alias("").drop_nulls()
    most = column.len() // 2
    most = most if is_text(column) or column.dtype == pl.Enum else min(most, _FEW_VALUES)
    return column.head(2 * most + 2).n_unique() <= most and column.n_unique() <= most


def _pairs(plan: Plan, columns: list[pl.Series]) -> list[tuple[int, int]]:
    places = range(len(columns))
    if plan.measure.is_symmetric:
        return list(combinations(places, 2))
    xs = ys = list(places)
    if plan.method == "eta":
        ys = [place for place in places if not is_text(columns[place])]
        xs = [place for place in places if place not in ys or _is_label(columns[place])] or xs
    return [(x, y) for x, y in product(xs, ys) if x != y]
