"""``corrmine corr``."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Annotated

import polars as pl
import polars.selectors as cs

from .._words import aligned
from ..errors import InputError
from ..io import as_frame
from ..measures import METHODS, corr_by, corr_matrix, corr_test
from ..tables import get_column, unique_names
from ._shared import Data, Format, FormatOption, JobsOption, Names, emit, note, option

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
    output: FormatOption = Format.table,
    jobs: JobsOption = None,
) -> None:
    """Correlate every pair of columns.

    Examples:
      corrmine corr houses.csv --method kendall
      corrmine corr houses.csv --columns lotsize price --test
      corrmine corr houses.csv --columns lotsize price --by driveway
    """
    data = as_frame(data, [columns or None, by or []])
    names = list(dict.fromkeys(columns or _usable(data, by or [])))
    if len(names) < 2:
        raise InputError(f"A correlation needs two columns of numbers; found {len(names)}.")
    if by:
        if len(names) != 2 or test:
            raise InputError("--by takes exactly two --columns, and no --test.")
        table = corr_by(data, names[0], names[1], by, method, n_jobs=jobs)
    elif test:
        table = _tests(data, names, method, jobs)
    else:
        table = corr_matrix(data, method, columns=names, n_jobs=jobs)
        table = table.insert_column(0, pl.Series(unique_names([*names, "column"])[-1], names))
    emit(table, _text(table), output)


def _usable(data: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    names = [name for name in data.select(_MEASURABLE).columns if name not in keys]
    if skipped := [name for name in data.select(~_MEASURABLE).columns if name not in keys]:
        note(f"Left out, as they hold neither numbers nor dates: {', '.join(skipped)}")
    return names


def _tests(data: pl.DataFrame, names: list[str], method: str, jobs: int | None) -> pl.DataFrame:
    pairs = permutations(names, 2) if method in ("somers_d", "xi") else combinations(names, 2)
    rows = []
    for x, y in pairs:
        found = corr_test(get_column(data, x), get_column(data, y), method, n_jobs=jobs)
        rows.append((x, y, found.n, found.statistic, *found.ci, found.pvalue))
    header = ["x", "y", "n", "corr", "ci_low", "ci_high", "p_value"]
    return pl.DataFrame(rows, schema=header, orient="row")


def _text(table: pl.DataFrame) -> str:
    def cell(name: str, value: object) -> str:
        if isinstance(value, float):
            return format(value, ".3g" if name == "p_value" else ".3f")
        return "null" if value is None else str(value)

    columns = [[column.name, *(cell(column.name, value) for value in column)] for column in table]
    left = [not dtype.is_numeric() for dtype in table.dtypes]
    return "\n".join(aligned(columns, left))
