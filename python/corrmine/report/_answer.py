"""What a reader with one minute needs of a search: the answer, the cautions and the drivers."""

from .._words import count, listing
from ..models._columns import Fields
from ..rules import text_of
from ..subgroups import Result, Subgroup, _display
from ..subgroups._driver_table import Drivers, is_driver
from ..subgroups._drivers import name_of
from ..subgroups._findings import cautions_in, is_part

_MOST_NAMES = 5
_WEAK = 0.1
"""A weaker correlation is none to a reader, whatever its sign."""
_NOTABLE_SHARE = 0.01
"""Fewer rows than this that were left out are told only at the end."""
_FEW_ROWS = 300
"""With fewer, even halves of a table must differ by 0.45 in a correlation to stand out."""


def answer(result: Result, drivers: Drivers | None) -> str:
    """A few sentences: how it is in all rows, what it depends on, and the clearest case."""
    if drivers is None:
        return f"{_display.verdict(result)} {_clearest(result, named=True)}".rstrip()
    sentences, subject = [], result.spec.phrase(result.targets)
    if drivers.overall is not None:
        sentences, subject = (
            [_overall(result, drivers.overall, drivers.rows), *_paradoxes(result)],
            "it",
        )
    if names := [record["column"] for record in _driving(drivers)]:
        sentences.append(f"{subject[0].upper()}{subject[1:]} depends on {_some(names)}.")
        if not result.claims and not is_part(result):
            sentences.append("No single group of rows stands out from chance, though.")
    elif result.claims:
        sentences.append(_display.verdict(result))
    else:
        tested = count(len(drivers.columns), "column")
        beyond = ", beyond their effect on the targets' levels and spreads" * bool(_movers(drivers))
        sentences.append(f"There is no sign that {subject} depends on the {tested} tested{beyond}.")
    return " ".join([*sentences, _clearest(result, named=False)]).rstrip()


def _clearest(result: Result, named: bool) -> str:
    """The first claim, with the targets ``named`` unless an earlier sentence has done so."""
    if not result.claims:
        return ""
    best, model = result.claims[0], result.spec
    text = (
        f"The clearest case is where {text_of(best.conditions, True)} ({count(best.size, 'row')})"
    )
    what = model.phrase(best.targets) if named else "it"
    if not model.statistic:
        return f"{text}{f', for {what}' * named}."
    own, other = model.contrast(*model.both(best.fields, model.statistic))
    return f"{text}: there {what} is {own}, against {other} in {model.others}."


def is_paradox(subgroup: Subgroup) -> bool:
    return subgroup.cause is not None and subgroup.cause.paradox


def _paradoxes(result: Result) -> list[str]:
    """They belong to the answer, as its first sentence would mislead without them."""
    model = result.spec
    return [
        f"That misleads (Simpson's paradox): among rows of like {name_of(s.conditions[0])} it has "
        f"the other sign, such as {model.amount(s.fields[model.statistic])} where "
        f"{text_of(s.conditions, True)}."
        for s in filter(is_paradox, result)
    ]


def _overall(result: Result, value: float, size: int) -> str:
    which = "Across all" if size == result.n_rows else f"In a sample of {size:,} of the"
    model, rows = result.spec, f"{which} {result.n_rows:,} rows"
    if not (model.is_correlation and model.screened_by):
        return f"{rows}, {model.phrase(result.targets)} is {model.amount(value)}."
    how = "tend to rise together" if value > 0 else "tend to move in opposite directions"
    how = "hardly go together" if abs(value) < _WEAK else how
    measure = model.subject.removesuffix(" of {all}") + model.roles.phrase
    return f"{rows}, {listing(list(result.targets))} {how}: {measure} is {model.amount(value)}."


def cautions(result: Result) -> list[str]:
    """What about the data could mislead a reader of the answer."""
    lines = list(dict.fromkeys(cautions_in(result).values()))
    if (share := result.n_dropped / (result.n_rows + result.n_dropped)) >= _NOTABLE_SHARE:
        rows = count(result.n_dropped, "row")
        lines.append(f"Left out: {rows} ({share:.0%}) with {result.spec.left_out}.")
    if result.n_rows < _FEW_ROWS:
        lines.append(f"With {result.n_rows} rows, only a large difference can stand out.")
    return lines


def driver_lines(result: Result, drivers: Drivers) -> list[tuple[str, str]]:
    """For each driver its name, and the rest of a sentence on how far the estimate ranges."""
    lines = []
    for record in _driving(drivers):
        text = "(a gradual change)" if record["kind"] == "trend" else ""
        if record["low"] is not None:
            low, high = result.spec.contrast(record["low"], record["high"])
            text = (
                f"takes it {'gradually ' * bool(text)}from {low} where {record['low_where']}, to "
                f"{high} where {record['high_where']}."
            )
        lines.append((record["column"], text))
    return lines


def other_columns(drivers: Drivers) -> str:
    """The columns that a simpler look would take for drivers, and why they are none."""
    proxies: dict[str, list[str]] = {}
    for record in drivers.columns:
        if record["proxy_for"] is not None:
            proxies.setdefault(record["proxy_for"], []).append(record["column"])
    sentences = []
    if proxies:
        (driver, names), *others = proxies.items()
        sentences.append(_no_more_than(names, f"{driver} accounts"))
        if others:
            pairs = "; ".join(f"{_some(names)} beside {driver}" for driver, names in others)
            sentences.append(f"The same holds for {pairs}.")
    if movers := _movers(drivers):
        sentences.append(_no_more_than(movers, "the targets' levels and spreads account"))
    return " ".join(sentences)


def _no_more_than(names: list[str], cause: str) -> str:
    return f"The differences along {_some(names)} are no more than what {cause} for."


def _movers(drivers: Drivers) -> list[str]:
    return [record["column"] for record in drivers.columns if record["kind"] in ("range", "shift")]


def _driving(drivers: Drivers) -> list[Fields]:
    return list(filter(is_driver, drivers.columns))


def _some(names: list[str]) -> str:
    return listing(names, _MOST_NAMES, "more columns")
