"""What ``mine``, ``scan`` and ``demo`` share: the options of a search, and its output."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from ..errors import InputError
from ..models._model import MODELS, Model
from ..subgroups import Result, _display, mine
from ._shared import (
    DESIGN,
    OUTPUT,
    AdjustOption,
    Data,
    Format,
    FormatOption,
    GroupsOption,
    JobsOption,
    Names,
    ReportOption,
    TimeOption,
    WeightsOption,
    emit,
    note,
    option,
)

_model = partial(option, panel="Model")
_search = partial(option, panel="Search")
_limit = partial(option, panel="Limits on results")
_test = partial(option, panel="Significance")


def _taking(setting: str) -> list[str]:
    return [name for name, model in MODELS.items() if setting in model.options]


_WITH_CLASS = " or ".join(_taking("positive"))
PositiveOption = Annotated[str | None, _model("VALUE", f"The class, for {_WITH_CLASS}.")]
TreatedOption = Annotated[str | None, _model("VALUE", "The treated arm, for effect.")]
ControlOption = Annotated[str | None, _model("VALUE", "The control arm, for effect.")]
IndependentOption = Annotated[
    bool, option(None, "Do not look for dependence between rows.", "--independent", panel=DESIGN)
]


def with_settings(model: str, **settings: Any) -> Model | str:
    """The model of this name, with those of its settings that were given."""
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given:
        if model not in _taking(name):
            raise InputError(f"--{name} goes with --model {' or '.join(_taking(name))}.")
    return replace(MODELS[model], **given) if given else model


def _options(
    *,
    n_jobs: JobsOption = None,
    model: Annotated[str, _model("NAME", f"One of {', '.join(MODELS)}.")],
    positive: PositiveOption = None,
    treated: TreatedOption = None,
    control: ControlOption = None,
    reference: Annotated[str | None, _model("rest|all", "The rows to compare with.")],
    groups: GroupsOption,
    time: TimeOption,
    adjust: AdjustOption,
    weights: WeightsOption,
    independent: IndependentOption,
    descriptors: Annotated[Names, _search("NAME...", "Use only these columns in conditions.")],
    exclude: Annotated[Names, _search("NAME...", "Keep these columns out of conditions.")] = None,
    depth: Annotated[int, _search("N", "The most conditions in a description.")],
    beam_width: Annotated[int, _search("N", "Subgroups refined at each step.")],
    bins: Annotated[int, _search("N", "Bins, where thresholds are not fitted.")],
    strategy: Annotated[str, _search("beam|exhaustive", "Refine the best, or all.")],
    diverse: Annotated[bool, _search(None, "Fitted, distinct rules; or the plain list.")],
    sets: Annotated[bool | None, _search(None, "Try sets of levels.", "--sets/--no-sets")],
    top: Annotated[int, _limit("N", "The most subgroups.")],
    min_size: Annotated[
        float | None,
        _limit("SIZE", "Rows or a fraction, on each side; default: 20, or a quarter."),
    ],
    max_size: Annotated[float | None, _limit("SIZE", "Rows or a fraction.")],
    min_conditions: Annotated[int, _limit("N", "The shortest description.")],
    max_conditions: Annotated[int | None, _limit("N", "The longest description.")],
    min_quality: Annotated[float | None, _limit("NUMBER", "The least quality.")],
    corr_range: Annotated[
        tuple[float, float] | None, _limit("LOW HIGH", "The subgroup's own correlation.")
    ],
    direction: Annotated[str, _limit("SIDE", "both, higher or lower than the rest.")],
    permutations: Annotated[str, _test("N|auto", "Shuffled searches.")],
    holdout: Annotated[float | None, _test("SHARE", "Test on this share of the rows.")],
    seed: Annotated[int, _test("N", "For shuffles and the holdout.")],
    streaming: Annotated[
        bool | None,
        _search(
            None,
            "Read Parquet in passes; default: if it would not fit in memory.",
            "--streaming/--no-streaming",
        ),
    ] = None,
    output: FormatOption = Format.table,
    report: ReportOption = None,
    save: Annotated[
        str | None, option("PATH", "Also save the result, for cm.load.", panel=OUTPUT)
    ] = None,
) -> None:
    """Only its signature is used. An option without a default here has that of ``mine``."""


def with_search_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show every option of a search in place of the command's ``**options``."""
    *own, _ = inspect.signature(command).parameters.values()
    usual = inspect.signature(mine).parameters
    shared = [
        p.replace(default=usual[name].default) if p.default is p.empty else p
        for name, p in inspect.signature(_options).parameters.items()
    ]
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    del command.__annotations__["options"]
    command.__annotations__ |= _options.__annotations__
    return command


def run(search: Callable[..., Result], data: Data, columns: Names, **options: Any) -> None:
    """Run ``mine`` or ``scan`` with the command line's options, and put out the result."""
    output, report, save = map(options.pop, ("output", "report", "save"))
    settings = {name: options.pop(name) for name in ("positive", "treated", "control")}
    options["model"] = with_settings(options["model"], **settings)
    if options["permutations"].removeprefix("-").isdecimal():
        options["permutations"] = int(options["permutations"])
    options["streaming"] = "auto" if options["streaming"] is None else options["streaming"]
    options["descriptors"] = options["descriptors"] or None
    show(search(data, columns or None, **options), output, report, save)


def show(result: Result, output: Format, report: str | None, save: str | None = None) -> None:
    if save:
        result.save(save)
    if report:
        result.to_html(report)
    emit(result.table, _display.findings_text(result), output)
    verdict = [] if output is Format.table else [_display.verdict(result)]
    note("\n".join(verdict + _display.remarks(result)))
