"""What ``mine``, ``scan`` and ``demo`` share: the options of a search, and its output."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import polars as pl

from .._writing import check_writable
from ..errors import InputError
from ..models._model import MODELS
from ..models._option import DEFAULT_MODEL
from ..subgroups import Result, _display
from ..subgroups._settings import Settings
from ._shared import (
    OUTPUT,
    Format,
    FormatOption,
    JobsOption,
    Names,
    ReportOption,
    emit,
    note,
    option,
)

_CLASSES = {name: model for name, model in MODELS.items() if "positive" in model.options}
_WITH_CLASS = " or ".join(_CLASSES)
_model = partial(option, panel="Model")
_search = partial(option, panel="Search")
_limit = partial(option, panel="Limits on results")
_test = partial(option, panel="Significance")


def _options(
    *,
    n_jobs: JobsOption = None,
    model: Annotated[str, _model("NAME", f"One of {', '.join(MODELS)}.")] = DEFAULT_MODEL,
    positive: Annotated[str | None, _model("VALUE", f"The class, for {_WITH_CLASS}.")] = None,
    reference: Annotated[str | None, _model("rest|all", "The rows to compare with.")] = None,
    descriptors: Annotated[
        Names, _search("NAME...", "Use only these columns in conditions.")
    ] = None,
    exclude: Annotated[Names, _search("NAME...", "Keep these columns out of conditions.")] = None,
    depth: Annotated[int, _search("N", "Refinements of a description.")] = Settings.depth,
    beam_width: Annotated[
        int, _search("N", "Subgroups refined at each step.")
    ] = Settings.beam_width,
    bins: Annotated[int, _search("N", "Bins of an ordered column.")] = Settings.bins,
    strategy: Annotated[
        str, _search("beam|exhaustive", "Refine the best, or all.")
    ] = Settings.strategy,
    diverse: Annotated[bool, _search(None, "Leave out variants of a finding.")] = Settings.diverse,
    sets: Annotated[
        bool | None, _search(None, "Try sets of levels.", "--sets/--no-sets")
    ] = Settings.sets,
    top: Annotated[int, _limit("N", "The most subgroups.")] = Settings.top,
    min_size: Annotated[
        float, _limit("SIZE", "Rows or a fraction, on each side.")
    ] = Settings.min_size,
    max_size: Annotated[float | None, _limit("SIZE", "Rows or a fraction.")] = Settings.max_size,
    min_conditions: Annotated[
        int, _limit("N", "The shortest description.")
    ] = Settings.min_conditions,
    max_conditions: Annotated[
        int | None, _limit("N", "The longest description.")
    ] = Settings.max_conditions,
    min_quality: Annotated[
        float | None, _limit("NUMBER", "The least quality.")
    ] = Settings.min_quality,
    corr_range: Annotated[
        tuple[float, float] | None, _limit("LOW HIGH", "The subgroup's own correlation.")
    ] = Settings.corr_range,
    direction: Annotated[
        str, _limit("SIDE", "both, higher or lower than the rest.")
    ] = Settings.direction,
    permutations: Annotated[str, _test("N|auto", "Shuffled searches.")] = str(
        Settings.permutations
    ),
    holdout: Annotated[
        float | None, _test("SHARE", "Test on this share of the rows.")
    ] = Settings.holdout,
    seed: Annotated[int, _test("N", "For shuffles and the holdout.")] = Settings.seed,
    output: FormatOption = Format.table,
    report: ReportOption = None,
    save: Annotated[
        str | None, option("PATH", "Also save the result, for cm.load.", panel=OUTPUT)
    ] = None,
) -> None:
    """Only its signature is used."""


def with_search_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show every option of a search in place of the command's ``**options``."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(_options).parameters.values()
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    del command.__annotations__["options"]
    command.__annotations__ |= _options.__annotations__
    return command


def run(search: Callable[..., Result], data: pl.DataFrame, columns: Names, **options: Any) -> None:
    """Run ``mine`` or ``scan`` with the command line's options, and put out the result."""
    output, report, save, positive = map(options.pop, ("output", "report", "save", "positive"))
    for path in filter(None, (report, save)):
        check_writable(path)
    if positive is not None:
        if options["model"] not in _CLASSES:
            raise InputError(f"--positive goes with --model {_WITH_CLASS}.")
        options["model"] = replace(_CLASSES[options["model"]], **{"positive": positive})
    if options["permutations"].removeprefix("-").isdecimal():
        options["permutations"] = int(options["permutations"])
    options["descriptors"] = options["descriptors"] or None
    show(search(data, columns or None, **options), output, report, save)


def show(result: Result, output: Format, report: str | None, save: str | None = None) -> None:
    emit(result.table, _display.findings_text(result), output)
    verdict = [] if output is Format.table else [_display.verdict(result)]
    note("\n".join(verdict + _display.remarks(result)))
    if save:
        result.save(save)
    if report:
        result.to_html(report)
