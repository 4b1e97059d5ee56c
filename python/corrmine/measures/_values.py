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
from ..errors import InputError, InputTypeError
from ..io import as_frame
from ..tables import (
    Floats,
    Needed,
    Table,
    as_numbers,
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
from ._methods import measure_of

Names = str | Iterable[str] | pl.Expr


def corr(
    x: Any, y: Any, method: str = "pearson", *, n_jobs: int | None = None, **options: Any
) -> float:
    """The correlation of two columns.

    Parameters
    ----------
    x, y : list, NumPy array, or Polars, pandas or Arrow column
        Numbers, Booleans, dates, times, durations or ordered categories, paired by position.
        A row that is null, NaN or masked in either is left out.
    method : str
        One of ``corrmine.measures.METHODS``. ``somers_d`` and ``xi`` take y to depend on x.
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
    measure = measure_of(method, options)
    return measure.pair(as_numbers(x, "x"), as_numbers(y, "y"), thread_count(n_jobs))


@one_interrupt()
def corr_matrix(
    data: Table,
    method: str = "pearson",
    *,
    columns: Names | None = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> Any:
    """The correlation of every pair of columns, each over the rows where both have a value.

    Parameters
    ----------
    data : table, path or two-dimensional array
        One variable in each column.
    method, n_jobs, **options
        As in :func:`corr`.
    columns : names or a Polars selector, optional
        The columns of a table to use; by default all.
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
    with reporting(progress, "Correlating") as report:
        if isinstance(data, list | tuple) or (
            isinstance(data, np.ndarray) and not data.dtype.names
        ):
            if columns is not None:
                raise InputError("An array has no column names. Slice it instead of using columns.")
            return _array_matrix(data, measure, threads, report)
        table = _named_columns(data, columns)
        names = list(dict.fromkeys(table if columns is None else select(table, columns, "columns")))
        if not names:
            raise InputError("There are no columns to correlate.")
        try:
            numbers = [as_numbers(table[name], name) for name in names]
        except InputTypeError as error:
            advice = " To leave such columns out, pass columns=polars.selectors.numeric()."
            raise InputTypeError(f"{error}{advice * (columns is None)}") from None
        matrix = measure.matrix(numbers, threads, report).reshape(len(names), len(names))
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
    method, n_jobs, progress, **options
        As in :func:`corr_matrix`.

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
    table = _named_columns(data, [x, y, by])
    keys = list(dict.fromkeys(select(table, by, "by")))
    if not keys:
        raise InputError("by must name at least one column.")
    x, y = known_name(table, x), known_name(table, y)
    pair = as_numbers(table[x], x), as_numbers(table[y], y)
    series = [as_series(table[key], key) for key in keys]
    for key in series:
        if key.len() != len(pair[0][0]):
            raise InputError(f"Columns {key.name!r} and {x!r} differ in length.")
        if key.dtype == pl.Object:
            raise InputTypeError(f"Column {key.name!r} holds Python objects, which make no groups.")

    groups, labels = group(series, threads)
    with reporting(progress, "Correlating") as report:
        values, counts = measure.by_key(pair, groups, threads, report)
    columns = [*labels, pl.Series(counts), pl.Series(values)]
    if any(map(is_text, labels)):
        order = order_of(labels)
        columns = [gather(column, order) for column in columns]
    return pl.DataFrame(dict(zip(unique_names([*keys, "n", "corr"]), columns, strict=True)))


def _named_columns(data: Table, needed: Needed) -> dict[str, Any]:
    """The columns of a table, each still in the type that the user gave it."""
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        return dict(zip(unique_names(data.keys()), (v for _, v in data.items()), strict=True))
    return as_frame(data, needed).to_dict()


def _array_matrix(data: Any, measure: Measure, threads: int, report: Report | None) -> Floats:
    array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.ndim != 2:
        raise InputError(
            f"Expected rows of equal length, one variable a column; the shape is {array.shape}."
        )
    width, kind = array.shape[1], array.dtype.kind
    plain = (kind == "f" and array.itemsize <= 8) or (kind in "biu" and fits_floats(array))
    if plain and not array.flags.f_contiguous and not isinstance(array, np.ma.MaskedArray):
        flat = measure.matrix_of_rows(contiguous(array).ravel(), width, threads, report)
    else:
        numbers = [as_numbers(column, str(place)) for place, column in enumerate(array.T)]
        flat = measure.matrix(numbers, threads, report)
    return flat.reshape(width, width)
