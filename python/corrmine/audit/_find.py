"""``identities``: the choice of columns, the search, and the pass over every row."""

import re
from typing import Any

import numpy as np
import polars as pl

from .._runtime import one_interrupt, thread_count
from .._words import count
from ..errors import InputError, LimitError
from ..io import as_frame
from ..tables import Table, require_numeric, select, stray_word
from ._equation import Equation
from ._identity import Identity, values_in
from ._result import Identities, named
from ._rule_search import RuleSearch
from ._rules import with_exact_rule
from ._sample import Sample, floats_of, is_quantity
from ._search import MIXED_COLUMNS, Search

MAX_COLUMNS = 1000
_FEWEST_ROWS = 4
_ROW_NUMBER = re.compile(r"row[ _]?(names?|id|nr|number)?|id|index|unnamed: 0|", re.IGNORECASE)


@one_interrupt()
def identities(
    data: Table, columns: Any = None, *, exclude: Any = (), n_jobs: int | None = None
) -> Identities:
    """The equations that a table's columns obey, and the rows that break them.

    It finds the fewest, shortest sums, products, ratios and differences of dates that hold in all
    but a few rows, up to the rounding that the columns show. An equation that holds only in part
    of the table comes with its rule.

    Parameters
    ----------
    data : table, array or path
        The columns of a two-dimensional array are called ``x1``, ``x2`` and so on.
    columns : names or selectors, optional
        The columns that equations may use. By default, all numbers, Booleans, dates and durations
        but row numbers. Rules may test any column.
    exclude : names or selectors
        Columns that neither equations nor rules may use.
    n_jobs : int, optional
        Threads; every core by default.

    Returns
    -------
    Identities

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.identities(cm.datasets.wages())
    >>> list(found)
    ['age = education + experience + 6']
    >>> found.violations.select("row", "residual").rows()
    [(443, -4.0)]
    """
    threads = thread_count(n_jobs)
    whole = as_frame(named(data))
    left_out = set(select(whole, exclude, "exclude"))
    frame = pl.DataFrame({c.name: c for c in whole if c.name not in left_out and _is_usable(c)})
    names, skipped, notes = _quantities(whole, columns, left_out)
    if whole.height < _FEWEST_ROWS:
        raise InputError(f"Identities need at least {_FEWEST_ROWS} rows; got {whole.height}.")
    ids = [name for name, why in skipped.items() if why == "a row number"]
    # Missing values, zeros and overflow give NaN by design.
    with np.errstate(all="ignore"):
        sample = Sample.of(frame[:, [name for name in frame.columns if name not in ids]], names)
        skipped |= {
            name: "constant" if np.isfinite(floats_of(sample.frame[name])).any() else "empty"
            for name in names
            if name not in sample.values
        }
        equations, has_all_levels = _equations(sample, threads)
        found = [_verified(equation, frame, sample) for equation in equations]
    found.sort(key=lambda i: (bool(i.equation.rule), frame.get_column_index(i.equation.left)))
    if len(sample.values) > MIXED_COLUMNS:
        notes.append(
            f"Equations that mix sums with products are sought in up to {MIXED_COLUMNS} columns."
        )
    if not has_all_levels:
        notes.append("The table is too wide to try a rule for every level. Name fewer columns.")
    return Identities(tuple(found), whole.height, (*sample.values,), skipped, (*notes,), whole)


def _equations(sample: Sample, threads: int) -> tuple[list[Equation], bool]:
    """The sample's identities, and whether every level was tried for a rule."""
    if len(sample.values) < 2:
        return [], True
    whole = Search(sample, threads)
    whole.run()
    search = RuleSearch(whole)
    return search.run(), search.has_all_levels


def _is_usable(column: pl.Series) -> bool:
    return is_quantity(column.dtype) or column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _quantities(
    frame: pl.DataFrame, columns: Any, left_out: set[str]
) -> tuple[list[str], dict[str, str], list[str]]:
    """The columns that equations may use, why others that seem to be numbers are not, and notes."""
    chosen = set(frame.columns if columns is None else select(frame, columns, "columns")) - left_out
    names, skipped, notes = [], {}, []
    for column in (column for column in frame if column.name in chosen):
        if not is_quantity(column.dtype):
            if columns is not None:
                require_numeric(column)
            elif why := stray_word(column):
                skipped[column.name] = "text"
                notes.append(f"The column {column.name!r} is nearly all numbers. {why}")
        elif columns is None and _counts_rows(column):
            skipped[column.name] = "a row number"
        else:
            names.append(column.name)
    if len(names) + len(skipped) < 2:
        raise InputError(f"Identities need at least two columns of numbers; got {len(names)}.")
    if len(names) > MAX_COLUMNS:
        raise LimitError(
            f"{count(len(names), 'column')} of numbers are past the limit of {MAX_COLUMNS:,}. "
            "Name fewer columns."
        )
    return names, skipped, notes


def _counts_rows(column: pl.Series) -> bool:
    is_named = _ROW_NUMBER.fullmatch(column.name) and column.dtype.is_integer()
    return bool(is_named) and column.alias("").head(10_000).is_unique().all()


def _verified(equation: Equation, frame: pl.DataFrame, sample: Sample) -> Identity:
    if equation.rule and frame.height > sample.frame.height:
        equation = with_exact_rule(equation, values_in(equation, frame), frame)
    return Identity.of(equation, frame, tighten=True)
