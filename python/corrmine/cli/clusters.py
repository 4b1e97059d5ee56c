"""``corrmine clusters``."""

import json
from enum import StrEnum
from typing import Annotated, Any

import polars as pl

from .._words import listing
from ..errors import InputError, unknown
from ..io import as_frame
from ..tables import get_column, require_numeric, stray_word, unique_names
from ._shared import (
    OUTPUT,
    Data,
    Format,
    FormatOption,
    JobsOption,
    Names,
    ReportOption,
    emit,
    note,
    option,
)


class Method(StrEnum):
    auto = "auto"
    four_c = "4c"
    copac = "copac"
    eric = "eric"
    orclus = "orclus"
    lmclus = "lmclus"


def command(
    data: Data,
    columns: Annotated[Names, option("NAME...", "The columns; default: all numbers.")] = None,
    method: Annotated[Method, option("NAME", f"One of: {', '.join(Method)}.")] = Method.auto,
    settings: Annotated[
        Names, option("NAME=VALUE...", "The method's settings, as in Python.", "--set")
    ] = None,
    seed: Annotated[int, option("N", "The seed of the random draws.")] = 0,
    jobs: JobsOption = None,
    output: FormatOption = Format.table,
    labels: Annotated[
        bool, option(None, "Print the rows, each with its cluster.", "--labels", panel=OUTPUT)
    ] = False,
    report: ReportOption = None,
) -> None:
    """Find groups of rows that lie on a line or plane, and state their equations.

    Examples:
      corrmine clusters wages.csv --columns education experience wage age
      corrmine clusters wages.csv --method copac --set eps=0.01 scale=true
      corrmine clusters wages.csv --labels --report wages.html > labelled.csv
    """
    clusterer = _clusterer(method, settings or [], seed).set_params(n_jobs=jobs)
    data = as_frame(data, columns if columns and not labels else None)
    numbers = _numbers(data, columns)
    numbers = numbers if columns else _without_sparse(numbers)
    complete = _complete(numbers)
    rows = numbers.filter(complete)
    if rows.height < 2:
        raise InputError(f"Too few rows: {rows.height} of {data.height:,} are complete.")
    clusterer.fit(rows)
    if report:
        clusterer.to_html(report, rows)
    if labels:
        name = unique_names([*data.columns, "cluster"])[-1]
        column = pl.repeat(None, data.height, dtype=pl.Int64, eager=True).alias(name)
        labelled = data.with_columns(column.scatter(complete.arg_true(), clusterer.labels_))
        emit(labelled, "", Format.csv if output is Format.table else output)
    else:
        emit(clusterer.table_, str(clusterer), output)


def _clusterer(method: Method, settings: list[str], seed: int) -> Any:
    from .. import clusters

    clusterer = {
        Method.auto: clusters.CorrelationClustering,
        Method.four_c: clusters.FourC,
        Method.copac: clusters.COPAC,
        Method.eric: clusters.ERiC,
        Method.orclus: clusters.ORCLUS,
        Method.lmclus: clusters.LMCLUS,
    }[method]()
    known = clusterer.get_params()
    if "random_state" in known:
        clusterer.set_params(random_state=seed)
    for setting in settings:
        name, _, text = setting.partition("=")
        if name not in known:
            raise unknown(f"{method} setting", name, known)
        try:
            # JSON wants a digit before the point.
            value = json.loads(f"0{text}" if text.startswith(".") else text.lower())
        except ValueError:
            raise InputError(f"Write {name}=NUMBER or {name}=true; got {setting!r}.") from None
        clusterer.set_params(**{name: value})
    return clusterer


def _without_sparse(numbers: pl.DataFrame) -> pl.DataFrame:
    """``numbers`` without the columns that would each cost most rows, if two others are left."""
    sparse = [c.name for c in numbers if 2 * c.is_finite().sum() < numbers.height]
    if not sparse or numbers.width - len(sparse) < 2:
        return numbers
    note(f"Skipped columns that are mostly missing: {', '.join(sparse)}. --columns can name them.")
    return numbers.drop(sparse)


def _complete(numbers: pl.DataFrame) -> pl.Series:
    """Which rows have a finite value in every column, with a note on the others."""
    finite = numbers.select(pl.all().is_finite().fill_null(False))
    complete = finite.select(pl.all_horizontal(pl.all())).to_series()
    if left_out := len(complete) - int(complete.sum()):
        gaps = {
            name: len(complete) - kept for name, kept in finite.sum().row(0, named=True).items()
        }
        worst = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])[:3]
        note(
            f"Left out {left_out:,} of {len(complete):,} rows for a missing or infinite value, "
            f"most in {listing([f'{name} ({gaps[name]:,})' for name in worst])}."
        )
    return complete


def _numbers(data: pl.DataFrame, names: list[str] | None) -> pl.DataFrame:
    """The named columns, or else all that hold numbers, as floats."""
    if names:
        chosen = [get_column(data, name) for name in dict.fromkeys(names)]
    else:
        # Numbers with a stray word among them are refused below, not skipped in silence.
        chosen = [c for c in data if (c.dtype.is_numeric() and c.count()) or stray_word(c)]
    for column in chosen:
        require_numeric(column)
    if len(chosen) < 2:
        raise InputError(f"Equations need at least two numeric columns; got {len(chosen)}.")
    numbers = pl.DataFrame(chosen).cast(pl.Float64)
    if not names and (skipped := [name for name in data.columns if name not in numbers.schema]):
        note(f"Skipped columns without numbers: {', '.join(skipped)}.")
    return numbers
