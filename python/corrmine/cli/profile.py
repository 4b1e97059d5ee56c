"""``corrmine profile``."""

from typing import Annotated

from ..models._model import MODELS
from ..models._option import DEFAULT_MODEL
from ..subgroups._profile import profile, profile_remarks, profile_text
from ._search import ControlOption, IndependentOption, PositiveOption, TreatedOption, with_settings
from ._shared import (
    AdjustOption,
    Data,
    Format,
    FormatOption,
    GroupsOption,
    JobsOption,
    ReportOption,
    TimeOption,
    WeightsOption,
    emit,
    note,
    option,
)

_MODELS = ", ".join(name for name, model in MODELS.items() if model.statistic)


def command(
    data: Data,
    targets: Annotated[list[str], option("NAME...", "The columns whose relation is followed.")],
    by: Annotated[str, option("NAME", "The column to follow it along.")],
    window: Annotated[
        str | None, option("ROWS|DURATION", "Roll a window, such as 250 or 90d, to every value.")
    ] = None,
    center: Annotated[bool, option(None, "Put the window around each value.", "--center")] = False,
    points: Annotated[int | None, option("N", "The most windows.")] = None,
    n_jobs: JobsOption = None,
    model: Annotated[str, option("NAME", f"One of {_MODELS}.", panel="Model")] = DEFAULT_MODEL,
    positive: PositiveOption = None,
    treated: TreatedOption = None,
    control: ControlOption = None,
    groups: GroupsOption = None,
    time: TimeOption = None,
    adjust: AdjustOption = None,
    weights: WeightsOption = None,
    independent: IndependentOption = False,
    output: FormatOption = Format.table,
    report: ReportOption = None,
) -> None:
    """Show how the targets' relation changes along one column.

    Examples:
      corrmine profile wages.csv --targets education wage --by age
      corrmine profile wages.csv --targets education wage --by occupation --report out.html
      corrmine profile prices.csv --targets gold oil --by date --window 90d --format csv
    """
    curve = profile(
        data,
        targets,
        by,
        with_settings(model, positive=positive, treated=treated, control=control),
        window=int(window) if window and window.removeprefix("-").isdecimal() else window,
        center=center,
        points=points,
        groups=groups,
        time=time,
        adjust=adjust,
        weights=weights,
        independent=independent,
        n_jobs=n_jobs,
    )
    if report:
        curve.to_html(report)
    emit(curve.table, profile_text(curve), output)
    note("\n".join(profile_remarks(curve)))
