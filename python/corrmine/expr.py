"""The correlation measures as Polars expressions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from ._runtime import thread_count
from .errors import InputError, InputTypeError
from .measures._methods import measure_of
from .tables import as_numbers, col

__all__ = ["corr"]


def corr(
    x: str | pl.Expr,
    y: str | pl.Expr,
    method: str = "pearson",
    *,
    n_jobs: int | None = None,
    **options: Any,
) -> pl.Expr:
    """The correlation of two columns, for ``select``, ``group_by().agg`` and ``over``.

    Parameters
    ----------
    x, y : str or polars.Expr
        The result is named after x, as with ``pl.corr``.
    method, n_jobs, **options
        As in :func:`corrmine.corr`.

    Examples
    --------
    >>> import corrmine as cm
    >>> import polars as pl
    >>> sales = pl.DataFrame({"store": list("aaabbb"), "x": [1, 2, 3] * 2, "y": [2, 4, 9, 5, 3, 1]})
    >>> sales.group_by("store").agg(tau=cm.expr.corr("x", "y", "kendall")).sort("store").rows()
    [('a', 1.0), ('b', -1.0)]
    """
    # Bad settings should fail here, not when the query runs.
    measure_of(method, options)
    thread_count(n_jobs)
    # With each group as one list, Polars hands over all groups in one call, not one call for each.
    return pl.map_batches(
        [_expression(x).implode(), _expression(y).implode()],
        partial(_of_lists, method=method, n_jobs=n_jobs, options=options),
        return_dtype=pl.Float64,
        is_elementwise=True,
    )


def _expression(column: object) -> pl.Expr:
    if not isinstance(column, str | pl.Expr):
        raise InputTypeError(f"Expected a column name or expression; got {type(column).__name__}.")
    return col(column) if isinstance(column, str) else column


def _of_lists(
    lists: Sequence[pl.Series], *, method: str, n_jobs: int | None, options: dict[str, Any]
) -> pl.Series:
    (x, sizes), (y, y_sizes) = map(_flatten, lists)
    if len(sizes) != len(y_sizes) or (sizes != y_sizes).any():
        raise InputError("The two expressions must have the same length in every group.")
    pair = as_numbers(x, x.name or "x"), as_numbers(y, y.name or "y")
    values, _ = measure_of(method, options).by_group(pair, sizes, thread_count(n_jobs), None)
    return pl.Series(x.name, values)


def _flatten(lists: pl.Series) -> tuple[pl.Series, Any]:
    """The items of all lists in one column, and the length of each list."""
    plain = lists.alias("")
    sizes = plain.list.len().fill_null(0).cast(pl.UInt32).to_numpy()
    return plain.explode(empty_as_null=False, keep_nulls=False).alias(lists.name), sizes
