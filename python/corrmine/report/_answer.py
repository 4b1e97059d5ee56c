"""What a reader with one minute needs of a search: the answer, the cautions and the drivers."""

from .._words import count, listing
from ..models._columns import Fields
from ..rules import text_of
from ..subgroups import Result, _display
from ..subgroups._driver_table import Drivers, is_driver
from ..subgroups._findings import PART
from ..subgroups._subgroup import is_explained

_MOST_NAMES = 5
_WEAK = 0.1
"""A weaker correlation is none to a reader, whatever its sign."""
_FEW_ROWS = 300
"""With fewer, even halves of a table must differ by 0.45 in a correlation to stand out."""


def answer(result: Result, drivers: Drivers | None) -> str:
    """Up to three sentences: how it is in all rows, what it depends on, and the clearest case."""
    claims, sentences = result.claims, []
    if drivers and drivers.overall is not None:
        sentences.append(_overall(result, drivers.overall))
    subject = "It" if sentences else _capital(result.spec.phrase(result.targets)) if drivers else ""
    if names := [record["column"] for record in _driving(drivers)]:
        sentences.append(f"{subject} depends on {_some(names)}.")
        if not claims and PART not in result.notes:
            sentences.append("No single group of rows stands out from chance, though.")
    elif drivers and not claims and PART not in result.notes:
        tested = count(len(drivers.columns), "other column")
        sentences.append(f"There is no sign that it depends on any of the {tested} tested.")
    else:
        sentences.append(_display.verdict(result))
    if claims:
        best, model = claims[0], result.spec
        lead = "The clearest case" if len(claims) > 1 else "The difference"
        where = f"{lead} is where {text_of(best.conditions, True)} ({count(best.size, 'row')})"
        if model.statistic:
            own, other = model.contrast(*model.both(best.fields, model.statistic))
            what = "it" if drivers else model.phrase(best.targets)
            where += f": there {what} is {own}, against {other} in {model.others}"
        sentences.append(f"{where}.")
    return " ".join(sentences)


def _overall(result: Result, value: float) -> str:
    model, rows = result.spec, f"Across all {result.n_rows:,} rows"
    if not (model.is_correlation and model.screened_by):
        return f"{rows}, {model.phrase(result.targets)} is {model.amount(value)}."
    how = "tend to rise together" if value > 0 else "tend to move in opposite directions"
    how = "hardly go together" if abs(value) < _WEAK else how
    measure = model.subject.removesuffix(" of {all}") + model.roles.phrase
    return f"{rows}, {listing(list(result.targets))} {how}: {measure} is {model.amount(value)}."


def cautions(result: Result) -> list[str]:
    """What about the data could mislead a reader of the answer."""
    lines = [s.sentence for s in result if is_explained(s) and s.cause and s.cause.paradox]
    if result.dependence:
        lines.append(f"{result.dependence.partition('. Variances')[0]}. The tests allow for that.")
    if result.n_dropped:
        share = result.n_dropped / (result.n_rows + result.n_dropped)
        part = f"{share:.0%}" if share >= 0.01 else "under 1%"
        rows = count(result.n_dropped, "row")
        lines.append(f"Left out: {rows} ({part}) with {result.spec.left_out}.")
    if result.n_rows < _FEW_ROWS:
        lines.append(f"With {result.n_rows} rows, only a large difference can stand out.")
    return lines + [note for note in result.notes if note != PART]


def driver_lines(result: Result, drivers: Drivers) -> list[tuple[str, str]]:
    """For each driver its name, and the rest of a sentence on how far the estimate ranges."""
    lines = []
    for record in _driving(drivers):
        text = "changes it gradually" if record["kind"] == "trend" else "changes it"
        if record["low"] is not None:
            low, high = result.spec.contrast(record["low"], record["high"])
            text += f": from {low} where {record['low_where']}"
            text += f", to {high} where {record['high_where']}"
        lines.append((record["column"], f"{text}."))
    return lines


def other_columns(drivers: Drivers) -> str:
    """The columns that a simpler look would take for drivers, and why they are none."""
    by_reason: dict[str, list[str]] = {}
    for record in drivers.columns:
        if record["proxy_for"] is not None:
            by_reason.setdefault(f"go with {record['proxy_for']}", []).append(record["column"])
        elif record["kind"] in ("range", "shift"):
            reason = "move the level or the spread of a target"
            by_reason.setdefault(reason, []).append(record["column"])
    return " ".join(
        f"{_some(names)} only {reason if names[1:] else _singular(reason)}."
        for reason, names in by_reason.items()
    )


def _singular(reason: str) -> str:
    verb, _, rest = reason.partition(" ")
    return f"{verb.removesuffix('e')}es {rest}"


def _driving(drivers: Drivers | None) -> list[Fields]:
    return list(filter(is_driver, drivers.columns)) if drivers else []


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES + 1
    return listing([*names[: _MOST_NAMES - 1], f"{more:,} more columns"] if more > 1 else names)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
