"""The correlation measures as Polars expressions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ._runtime import thread_count
from .errors import InputError, InputTypeError
from .measures._methods import design_of, measure_of, pair_for, require_variance
from .tables import col, group, unique_names

__all__ = ["corr"]


def corr(
    x: str | pl.Expr,
    y: str | pl.Expr,
    method: str = "pearson",
    *,
    weights: str | pl.Expr | None = None,
    adjust: str | pl.Expr | Sequence[str | pl.Expr] = (),
    bends: bool = True,
    n_jobs: int | None = None,
    **options: Any,
) -> pl.Expr:
    """The correlation of two columns, for ``select``, ``group_by().agg`` and ``over``.

    Parameters
    ----------
    x, y : str or polars.Expr
        The result is named after x, as with ``pl.corr``.
    weights, adjust : names or expressions, optional
        Sampling weights, and columns to hold fixed within each group.
    method, bends, n_jobs, **options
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
    if weights is not None:
        require_variance(method, "weights")
    columns = [x, y, *([] if weights is None else [weights])]
    columns += [adjust] if isinstance(adjust, str | pl.Expr) else adjust
    # With each group as one list, Polars hands over all groups in one call, not one call for each.
    return pl.map_batches(
        [_expression(column).implode() for column in columns],
        partial(
            _of_lists,
            weighted=weights is not None,
            bends=bends,
            method=method,
            n_jobs=n_jobs,
            options=options,
        ),
        return_dtype=pl.Float64,
        is_elementwise=True,
    )


def _expression(column: object) -> pl.Expr:
    if not isinstance(column, str | pl.Expr):
        raise InputTypeError(f"Expected a column name or expression; got {type(column).__name__}.")
    return col(column) if isinstance(column, str) else column


def _of_lists(
    lists: Sequence[pl.Series],
    *,
    weighted: bool,
    bends: bool,
    method: str,
    n_jobs: int | None,
    options: dict[str, Any],
) -> pl.Series:
    (x, sizes), *others = map(_flatten, lists)
    if not all(np.array_equal(sizes, own) for _, own in others):
        raise InputError("The expressions must have the same length in every group.")
    y, *further = (column for column, _ in others)
    measure, threads = measure_of(method, options), thread_count(n_jobs)
    pair = pair_for(method, x, y, (x.name or "x", y.name or "y"), threads)
    if not further:
        return pl.Series(x.name, measure.by_group(pair, sizes, threads, None)[0])
    named = list(zip(unique_names(column.name for column in further), further, strict=True))
    design = design_of(
        method, x.len(), dict(named[:weighted]), dict(named[weighted:]), bends, threads
    )
    groups, _ = group([pl.Series(np.repeat(np.arange(len(sizes)), sizes))], threads)
    values = np.full(len(sizes), np.nan)
    values[sizes > 0] = measure.designed(pair, [(0, 1)], groups, design, threads, None)[0]
    return pl.Series(x.name, values)


def _flatten(lists: pl.Series) -> tuple[pl.Series, Any]:
    """The items of all lists in one column, and the length of each list."""
    plain = lists.alias("")
    sizes = plain.list.len().fill_null(0).cast(pl.UInt32).to_numpy()
    return plain.explode(empty_as_null=False, keep_nulls=False).alias(lists.name), sizes
