"""``corrmine corr``."""

from collections.abc import Sequence
from typing import Annotated, Any

import polars as pl

from .._words import aligned
from ..errors import InputError
from ..io import as_frame
from ..measures import METHODS, corr_by, corr_matrix, corr_table
from ..measures._methods import takes_labels
from ..measures._pairs import suits
from ..tables import unique_names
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


def command(
    data: Data,
    method: Annotated[str, option("NAME", f"One of: {', '.join(METHODS)}.")] = "pearson",
    columns: Annotated[
        Names, option("NAME...", "The columns; default: all that suit the method.")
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
    names = list(dict.fromkeys(columns or _usable(data, keys, method)))
    design: dict[str, Any] = {"weights": weights, "adjust": adjust or None}
    if (groups or time) and not test:
        raise InputError("--groups and --time change p-values and intervals alone: add --test.")
    if len(names) < 2:
        raise InputError(f"A correlation needs two columns that suit {method}; found {len(names)}.")
    if by:
        if len(names) != 2 or test:
            raise InputError("--by takes exactly two --columns, and no --test.")
        table = corr_by(data, names[0], names[1], by, method, n_jobs=jobs, **design)
    elif test or method == "eta":  # Most of its matrix would take measurements for labels.
        design |= {"groups": groups or None, "time": time}
        table = corr_table(data, method, columns=columns or None, n_jobs=jobs, **design)
    else:
        table = corr_matrix(data, method, columns=names, n_jobs=jobs, **design)
        table = table.insert_column(0, pl.Series(unique_names([*names, "column"])[-1], names))
    emit(table, _text(table), output)


def _usable(data: pl.DataFrame, keys: Sequence[str], method: str) -> list[str]:
    free = [column for column in data if column.name not in keys]
    names = [column.name for column in free if suits(method, column)]
    if skipped := [column.name for column in free if column.name not in names]:
        why = "hold neither numbers nor dates"
        why = "hold too many different values" if takes_labels(method, 0) else why
        note(f"Left out, as they {why}: {', '.join(skipped)}")
    return names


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
