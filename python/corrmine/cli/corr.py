"""``corrmine corr``."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Annotated, Any

import polars as pl
import polars.selectors as cs

from .._words import aligned
from ..errors import InputError
from ..io import as_frame
from ..measures import METHODS, corr_by, corr_matrix, corr_test
from ..measures._multiple import holm
from ..tables import get_column, unique_names
from ._shared import (
    AdjustOption,
    Data,
    Format,
    FormatOption,
    GroupsOption,
    JobsOption,
    Names,
    TimeOption,
    WeightsOption,
    emit,
    note,
    option,
    writable,
)

_MEASURABLE = cs.numeric() | cs.boolean() | cs.temporal() | cs.enum()


def command(
    data: Data,
    method: Annotated[str, option("NAME", f"One of: {', '.join(METHODS)}.")] = "pearson",
    columns: Annotated[
        Names, option("NAME...", "The columns; default: all that have an order.")
    ] = None,
    by: Annotated[
        Names, option("NAME...", "Correlate two columns within each group of these.")
    ] = None,
    test: Annotated[
        bool, option(None, "List the pairs with p-values and intervals.", "--test")
    ] = False,
    weights: WeightsOption = None,
    adjust: AdjustOption = None,
    groups: GroupsOption = None,
    time: TimeOption = None,
    output: FormatOption = Format.table,
    jobs: JobsOption = None,
) -> None:
    """Correlate every pair of columns.

    Examples:
      corrmine corr houses.csv --method kendall
      corrmine corr houses.csv --columns lotsize price --test
      corrmine corr houses.csv --columns lotsize price --by driveway
    """
    keys = [*(by or []), *(adjust or []), *(groups or []), *filter(None, (weights, time))]
    data = as_frame(data, [columns or None, keys])
    names = list(dict.fromkeys(columns or _usable(data, keys)))
    design: dict[str, Any] = {"weights": weights, "adjust": adjust or None}
    if (groups or time) and not test:
        raise InputError("--groups and --time change p-values and intervals alone: add --test.")
    if len(names) < 2:
        raise InputError(f"A correlation needs two columns of numbers; found {len(names)}.")
    if by:
        if len(names) != 2 or test:
            raise InputError("--by takes exactly two --columns, and no --test.")
        table = corr_by(data, names[0], names[1], by, method, n_jobs=jobs, **design)
    elif test:
        for role, several in (("adjust", adjust), ("groups", groups)):
            design[role] = {name: get_column(data, name) for name in several} if several else None
        for role, name in (("weights", weights), ("time", time)):
            design[role] = get_column(data, name) if name else None
        table = _tests(data, names, method, n_jobs=jobs, **design)
    else:
        table = corr_matrix(data, method, columns=names, n_jobs=jobs, **design)
        table = table.insert_column(0, pl.Series(unique_names([*names, "column"])[-1], names))
    emit(table, _text(table), output)


def _usable(data: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    names = [name for name in data.select(_MEASURABLE).columns if name not in keys]
    if skipped := [name for name in data.select(~_MEASURABLE).columns if name not in keys]:
        note(f"Left out, as they hold neither numbers nor dates: {', '.join(skipped)}")
    return names


def _tests(data: pl.DataFrame, names: list[str], method: str, **options: Any) -> pl.DataFrame:
    pairs = permutations(names, 2) if method in ("somers_d", "xi") else combinations(names, 2)
    rows = []
    for x, y in pairs:
        found = corr_test(get_column(data, x), get_column(data, y), method, **options)
        rows.append((x, y, found.n, found.statistic, *found.ci, found.pvalue))
    header = ["x", "y", "n", "corr", "ci_low", "ci_high", "p_value"]
    table = pl.DataFrame(rows, schema=header, orient="row")
    made = table["p_value"].is_not_nan().arg_true()
    adjusted = table["p_value"].clone().scatter(made, holm(table["p_value"][made].to_list()))
    return table.with_columns(p_adjusted=adjusted)


def _text(table: pl.DataFrame) -> str:
    def cell(name: str, value: object) -> str:
        if isinstance(value, float):
            return format(value, ".3g" if name in ("p_value", "p_adjusted") else ".3f")
        return "null" if value is None else str(value)

    columns = [
        [column.name, *(cell(column.name, value) for value in writable(column))] for column in table
    ]
    left = [not dtype.is_numeric() for dtype in table.dtypes]
    return "\n".join(aligned(columns, left))
