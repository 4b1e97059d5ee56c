"""A measure for one pair of columns, for all pairs, and for each group of rows."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from .._core.measures import Measure
from .._runtime import (
    ProgressOption,
    Report,
    one_interrupt,
    reporting,
    require_polars,
    thread_count,
)
from ..errors import InputError, InputTypeError, LimitError
from ..io import as_frame
from ..tables import (
    Floats,
    Needed,
    Table,
    as_series,
    contiguous,
    fits_floats,
    gather,
    group,
    is_instance,
    is_text,
    known_name,
    order_of,
    select,
    unique_names,
)
from ._design import Design, Named, columns_of
from ._methods import column_for, design_of, measure_of, pair_for

Names = str | Iterable[str] | pl.Expr

MAX_DESIGNED_COLUMNS = 1000
"""Under a design each pair is fitted on its own."""


def corr(
    x: Any,
    y: Any,
    method: str = "pearson",
    *,
    weights: Any = None,
    adjust: Any = None,
    bends: bool = True,
    n_jobs: int | None = None,
    **options: Any,
) -> float:
    """The correlation of two columns.

    Parameters
    ----------
    x, y : list, NumPy array, or Polars, pandas or Arrow column
        Numbers, Booleans, dates, times, durations or ordered categories, paired by position.
        A row that is null, NaN or masked in either is left out. ``cramers_v`` also takes text,
        and so does ``eta`` as x.
    method : str
        One of ``corrmine.measures.METHODS``. ``somers_d``, ``xi`` and ``eta`` take y to depend
        on x.
    weights : column, optional
        Sampling weights of 0 or more, for ``pearson``, ``spearman`` and ``kendall``.
    adjust : column, list of columns, table or two-dimensional array, optional
        Numbers or labels to hold fixed, which gives the partial correlation. A row that lacks one
        is left out.
    bends : bool
        Whether ``adjust`` also takes out the bends, steps and products that the data clearly show.
        False gives the classical, linear partial correlation.
    n_jobs : int, optional
        Threads; by default every core. It does not change the result.
    **options
        ``alpha``, ``c`` and ``estimator`` for ``mic``; ``k``, ``s`` and ``seed`` for ``rdc``.

    Returns
    -------
    float
        NaN if a column is constant or the rows are too few.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.corr([1, 2, 3, 4, None], [1, 3, 2, 4, 9], "spearman")
    0.8
    """
    measure, threads = measure_of(method, options), thread_count(n_jobs)
    pair = pair_for(method, x, y, "xy", threads)
    if weights is None and adjust is None:
        return measure.pair(*pair, threads)
    given = columns_of(weights, "weights"), columns_of(adjust, "adjust")
    design = design_of(method, len(pair[0][0]), *given, bends, threads)
    return float(measure.designed(pair, [(0, 1)], None, design, threads, None)[0][0])


@one_interrupt()
def corr_matrix(
    data: Table,
    method: str = "pearson",
    *,
    columns: Names | None = None,
    weights: Any = None,
    adjust: Any = None,
    bends: bool = True,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> Any:
    """The correlation of every pair of columns, each over the rows where both have a value.

    Parameters
    ----------
    data : table, path or two-dimensional array
        One variable in each column.
    method, bends, n_jobs, **options
        As in :func:`corr`.
    columns : names or a Polars selector, optional
        The columns of a table to use; by default all that ``weights`` and ``adjust`` do not name.
    weights, adjust : optional
        Names of columns of the table, or values as in :func:`corr`.
    progress : bool or function, optional
        Whether to draw a bar, or a function of the work done and planned.

    Returns
    -------
    array, pandas frame or Polars frame
        Square: an array for an array, a pandas frame for a pandas frame, and else a Polars frame.
        Row i takes column i as x.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.corr_matrix({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}, "spearman").rows()
    [(1.0, 0.8), (0.8, 1.0)]
    """
    measure, threads = measure_of(method, options), thread_count(n_jobs)
    is_plain = weights is None and adjust is None

    def of_columns(used: Named, table: Named, report: Report | None) -> Floats:
        try:
            numbers = [column_for(method, 0, used[name], name, threads) for name in used]
        except InputTypeError as error:
            advice = " To leave such columns out, pass columns=polars.selectors.numeric()."
            raise InputTypeError(f"{error}{advice * bool(table and columns is None)}") from None
        if is_plain:
            matrix = measure.matrix(numbers, threads, report).reshape(len(used), len(used))
            if method == "eta":  # Labels have no mean.
                matrix[:, [is_text(as_series(used[name], name)) for name in used]] = np.nan
            return matrix
        given = in_table(table, weights, "weights"), in_table(table, adjust, "adjust")
        design = design_of(method, len(numbers[0][0]), *given, bends, threads)
        return _designed_matrix(numbers, measure, design, threads, report)

    with reporting(progress, "Correlating") as report:
        if isinstance(data, list | tuple) or (
            isinstance(data, np.ndarray) and not data.dtype.names
        ):
            if columns is not None:
                raise InputError("An array has no column names. Slice it instead of using columns.")
            array = two_dimensional(data)
            if not array.shape[1] or (is_plain and _is_stored_by_row(array)):
                flat = contiguous(array).ravel()
                flat = measure.matrix_of_rows(flat, array.shape[1], threads, report)
                return flat.reshape(array.shape[1], array.shape[1])
            return of_columns({str(place): v for place, v in enumerate(array.T)}, {}, report)
        named = list(filter(is_named, (weights, adjust)))
        table = named_columns(data, [columns, named] if named else columns)
        if columns is None:
            taken = {name for option in named for name in select(table, option, "adjust")}
            columns_used = [name for name in table if name not in taken]
        else:
            columns_used = select(table, columns, "columns")
        names = list(dict.fromkeys(columns_used))
        if not names:
            raise InputError("There are no columns to correlate.")
        matrix = of_columns({name: table[name] for name in names}, table, report)
    if is_instance(data, "pandas", "DataFrame"):
        places = {name: place for place, name in enumerate(table)}
        labels = data.columns[[places[name] for name in names]]
        return sys.modules["pandas"].DataFrame(matrix, index=labels, columns=labels, copy=False)
    return pl.DataFrame(dict(zip(names, matrix.T, strict=True)))


@one_interrupt()
def corr_by(
    data: Table,
    x: str,
    y: str,
    by: Names,
    method: str = "pearson",
    *,
    weights: Any = None,
    adjust: Any = None,
    bends: bool = True,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> pl.DataFrame:
    """The correlation of two columns within each group of rows.

    Parameters
    ----------
    data : table or path
    x, y : str
        The names of the two columns.
    by : names or a Polars selector
        The columns whose values make the groups. Null is a group of its own.
    method, weights, adjust, bends, n_jobs, progress, **options
        As in :func:`corr_matrix`. Each group is adjusted on its own.

    Returns
    -------
    polars.DataFrame
        One row a group, sorted by the keys: the keys, ``n`` (complete rows) and ``corr``.
        If a key has one of those names, the result's column is ``n_2`` or ``corr_2``.

    Examples
    --------
    >>> import corrmine as cm
    >>> sales = {"store": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3], "y": [2, 4, 9, 5, 3, 1]}
    >>> cm.corr_by(sales, "x", "y", by="store", method="kendall").rows()
    [('a', 3, 1.0), ('b', 3, -1.0)]
    """
    measure, threads = measure_of(method, options), thread_count(n_jobs)
    require_polars()
    table = named_columns(data, [x, y, by, *filter(is_named, (weights, adjust))])
    keys = list(dict.fromkeys(select(table, by, "by")))
    if not keys:
        raise InputError("by must name at least one column.")
    x, y = known_name(table, x), known_name(table, y)
    pair = pair_for(method, table[x], table[y], (x, y), threads)
    series = [as_series(table[key], key) for key in keys]
    for key in series:
        if key.len() != len(pair[0][0]):
            raise InputError(f"Columns {key.name!r} and {x!r} differ in length.")
        if key.dtype == pl.Object:
            raise InputTypeError(f"Column {key.name!r} holds Python objects, which make no groups.")

    groups, labels = group(series, threads)
    with reporting(progress, "Correlating") as report:
        if weights is None and adjust is None:
            values, counts = measure.by_key(pair, groups, threads, report)
        else:
            given = in_table(table, weights, "weights"), in_table(table, adjust, "adjust")
            design = design_of(method, len(pair[0][0]), *given, bends, threads)
            values, counts = measure.designed(pair, [(0, 1)], groups, design, threads, report)
    columns = [*labels, pl.Series(counts), pl.Series(values)]
    if any(map(is_text, labels)):
        order = order_of(labels)
        columns = [gather(column, order) for column in columns]
    return pl.DataFrame(dict(zip(unique_names([*keys, "n", "corr"]), columns, strict=True)))


def named_columns(data: Table, needed: Needed) -> dict[str, Any]:
    """The columns of a table, each still in the type that the user gave it."""
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        return dict(zip(unique_names(data.keys()), (v for _, v in data.items()), strict=True))
    return as_frame(data, needed).to_dict()


def is_named(option: Any) -> bool:
    items = option if isinstance(option, list | tuple) else [option]
    return all(isinstance(item, str | pl.Expr) for item in items)


def in_table(table: Named, values: Any, option: str) -> Named:
    """The columns of an option that may name them."""
    if table and is_named(values):
        return {name: table[name] for name in select(table, values, option)}
    return columns_of(values, option)


def _designed_matrix(
    numbers: list[Any], measure: Measure, design: Design, threads: int, report: Report | None
) -> Floats:
    width = len(numbers)
    if width > MAX_DESIGNED_COLUMNS:
        raise LimitError(
            f"With weights or adjust, a matrix takes at most {MAX_DESIGNED_COLUMNS:,} columns."
        )
    if len({len(values) for values, _ in numbers}) > 1:
        raise InputError("The columns must have the same length.")
    wanted = np.tri(width, dtype=bool) | (not measure.is_symmetric)
    pairs, matrix = np.argwhere(wanted).tolist(), np.empty((width, width))
    matrix[wanted] = measure.designed(numbers, pairs, None, design, threads, report)[0]
    return np.where(wanted, matrix, matrix.T)


def two_dimensional(data: Any) -> Any:
    array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.ndim != 2:
        raise InputError(
            f"Expected rows of equal length, one variable a column; the shape is {array.shape}."
        )
    return array


def _is_stored_by_row(array: Any) -> bool:
    """Whether it holds plain numbers, row after row."""
    kind = array.dtype.kind
    plain = (kind == "f" and array.itemsize <= 8) or (kind in "biu" and fits_floats(array))
    return plain and not array.flags.f_contiguous and not isinstance(array, np.ma.MaskedArray)
