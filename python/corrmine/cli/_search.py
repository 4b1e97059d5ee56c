"""What ``mine``, ``scan`` and ``demo`` share: the options of a search, and its output."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
from typer import Option

from .._writing import check_writable
from ..errors import InputError
from ._shared import Format, FormatOption, JobsOption, emit, note

if TYPE_CHECKING:
    from ..subgroups import Result

Names = list[str] | None
_COLUMNS, _SEARCH, _LIMITS, _TESTS = "Columns", "Search", "Limits on results", "Significance"


def _option(text: str, panel: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=panel)


def _options(
    *,
    model: Annotated[
        str,
        Option(
            help="spearman, pearson, kendall or another method of corr; mean, rate, slope, "
            "regression, logistic, bayes_net or hyperplane."
        ),
    ] = "spearman",
    positive: Annotated[str | None, Option(help="The class, for rate and logistic.")] = None,
    reference: Annotated[str | None, Option(help="Compare with the rest, or with all.")] = None,
    output: FormatOption = Format.table,
    report: Annotated[str | None, Option(help="Also write an HTML report here.")] = None,
    save: Annotated[str | None, Option(help="Also save the result here, for cm.load.")] = None,
    n_jobs: JobsOption = None,
    descriptors: Annotated[Names, _option("Use only these in conditions.", _COLUMNS)] = None,
    exclude: Annotated[Names, _option("Keep these out of conditions.", _COLUMNS)] = None,
    depth: Annotated[int, _option("Refinements of a description.", _SEARCH)] = 3,
    beam_width: Annotated[int, _option("Subgroups refined at each step.", _SEARCH)] = 50,
    bins: Annotated[int, _option("Bins of an ordered column.", _SEARCH)] = 8,
    strategy: Annotated[str, _option("beam or exhaustive.", _SEARCH)] = "beam",
    diverse: Annotated[bool, _option("Leave out variants of a finding.", _SEARCH)] = True,
    sets: Annotated[
        bool | None, _option("Try sets of levels.", _SEARCH, "--sets/--no-sets")
    ] = None,
    top: Annotated[int, _option("The most subgroups.", _LIMITS)] = 10,
    min_size: Annotated[float, _option("Rows or a fraction, on each side.", _LIMITS)] = 20,
    max_size: Annotated[float | None, _option("Rows or a fraction.", _LIMITS)] = None,
    min_conditions: Annotated[int, _option("The shortest description.", _LIMITS)] = 1,
    max_conditions: Annotated[int | None, _option("The longest description.", _LIMITS)] = None,
    min_quality: Annotated[float | None, _option("The least quality.", _LIMITS)] = None,
    corr_range: Annotated[
        tuple[float, float] | None, _option("The subgroup's own correlation.", _LIMITS)
    ] = None,
    direction: Annotated[str, _option("both, higher or lower than the rest.", _LIMITS)] = "both",
    permutations: Annotated[str, _option("Shuffled searches: auto or a count.", _TESTS)] = "auto",
    holdout: Annotated[float | None, _option("Test on this share of the rows.", _TESTS)] = None,
    seed: Annotated[int, _option("For shuffles and the holdout.", _TESTS)] = 0,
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


def run(
    search: Callable[..., "Result"], data: pl.DataFrame, columns: Names, **options: Any
) -> None:
    """Run ``mine`` or ``scan`` with the command line's options, and put out the result."""
    from .. import models

    output, report, save, positive = map(options.pop, ("output", "report", "save", "positive"))
    for path in filter(None, (report, save)):
        check_writable(path)
    if positive is not None:
        classes = {"rate": models.Rate, "logistic": models.Logistic}
        if options["model"] not in classes:
            raise InputError("--positive goes with --model rate or logistic.")
        options["model"] = classes[options["model"]](positive)
    if options["permutations"].removeprefix("-").isdecimal():
        options["permutations"] = int(options["permutations"])
    options["descriptors"] = options["descriptors"] or None
    show(search(data, columns or None, **options), output, report, save)


def show(result: "Result", output: Format, report: str | None, save: str | None = None) -> None:
    from ..subgroups import _display

    emit(result.table, _display.findings_text(result), output)
    verdict = [] if output is Format.table else [_display.verdict(result)]
    note("\n".join(verdict + _display.remarks(result)))
    if save:
        result.save(save)
    if report:
        result.to_html(report)
