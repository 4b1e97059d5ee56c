"""The report of a search or a scan."""

from functools import partial

from .._words import count, listing
from .._writing import Path, check_writable
from ..io import as_frame
from ..models._columns import P_VALUE, SCORE
from ..plots import _drivers, _matrices, _overview, _subgroup
from ..plots._sides import Sides
from ..rules import text_of
from ..subgroups import Result, Subgroup, _display
from ..subgroups._driver_table import Drivers, is_driver
from ..subgroups._findings import shown_in
from ..subgroups._subgroup import is_explained, stands_out
from ..tables import Table
from . import _answer
from ._page import Finding, Page, Picture, Section, picture

_MOST_VIEWS = 2
_FEWEST_COLUMNS, _MOST_COLUMNS = 10, 25
_CORRELATION = {
    "Correlation": "How closely two columns go together: 0 is not at all, and 1 perfectly. "
    "Below 0, one falls as the other rises."
}
_GLOSSARY = {
    "p_adjusted": "At most how often a search like this one would find so strong a subgroup in a "
    "table with nothing to find. Below 0.05, a finding stands out from chance.",
    "Driver": "A column that the relation depends on, beyond chance and beyond what the other "
    "drivers account for.",
    "Claim": "A finding that stands out from chance, and that neither a narrower range of a target "
    "nor a shift of the targets' means explains.",
    "Score": "The strength of the evidence. It grows with the difference and with the number of "
    "rows.",
    "What a finding means": "It describes these rows, and shows no cause. A search picks the "
    "largest differences, so expect smaller ones in fresh data.",
}


def subgroups_report(result: Result, path: Path, data: Table = None, *, top: int = 20) -> None:
    """Write the answer in a few sentences with any cautions, then the drivers, then the findings.

    Each claim has a plain sentence, its plots, and its Polars and SQL filter. Range and shift
    findings get a sentence, and those that do not stand out a count.

    Parameters
    ----------
    result : Result
        From :func:`corrmine.mine`, :func:`corrmine.scan` or :func:`corrmine.load`.
    path : str or path
    data : table or path, optional
        The rows to draw; by default those that were searched. A loaded result has none, and without
        them its findings get no plots.
    top : int
        The most findings to include, up to 200.
    """
    _overview.check(result, top)
    check_writable(path)
    shown = shown_in(result)[:top]
    frame = None if data is None else as_frame(data, [None, result.spec.roles.columns])
    findings, asides = [], []
    for number, subgroup in enumerate(shown, 1):
        if is_explained(subgroup):
            # Only a picture makes a paradox believable.
            pictures = _pictures(number, subgroup, frame, int(_answer.is_paradox(subgroup)))
            asides.append(
                Finding(number, "", subgroup.sentence, (), subgroup.kind, False, pictures)
            )
        else:
            findings.append(_finding(number, subgroup, result, frame))
    notes, total = _display.counted(result) + _display.remarks(result), len(shown_in(result))
    if len(shown) < total:
        notes.insert(0, f"These are the first {len(shown)} of {total:,} findings.")
    if findings and not findings[0].pictures:
        notes.append("The findings have no plots, as this result was saved without its rows.")
    elif findings and frame is not None and frame is not shown[0].data:
        notes.append(
            f"The findings' plots and legends show a table of {frame.height:,} rows that was "
            "supplied for this report. All other numbers are from the search."
        )
    # The plain list claims nothing, so its report stays a list.
    drivers = result.lazy_drivers.get() if result.has_kinds else None
    cautions = _answer.cautions(result)
    Page(
        _display.subject(result),
        _answer.answer(result, drivers),
        findings,
        _summary(result, len(shown) if result.n_pairs else max([0, *(f.number for f in findings)])),
        [note for note in notes if note not in cautions],
        (_CORRELATION if result.spec.is_correlation else {}) | _GLOSSARY
        if shown or drivers
        else {},
        asides=asides,
        asides_lead="Differences with a plain cause",
        cautions=cautions,
        sections=[_drivers_section(result, drivers)] if drivers else [],
        findings_heading="Where it differs" if len(findings) > 1 else "",
    ).write(path)


def _drivers_section(result: Result, drivers: Drivers) -> Section:
    found = sum(map(is_driver, drivers.columns))
    records = drivers.columns[: min(max(found + 3, _FEWEST_COLUMNS), _MOST_COLUMNS)]
    draw = partial(_drivers.draw, result=result, records=records)
    plot = picture(draw, "The range along each column", _drivers.size_for(len(records), 5))
    tested = count(len(drivers.columns), "column")
    lead = f"Of the {tested} tested, {found:,} {'matters' if found == 1 else 'matter'}:"
    return Section(
        "What it depends on",
        lead if found else "No column clearly changes it.",
        _answer.driver_lines(result, drivers)[:_MOST_COLUMNS],
        [plot],
        _answer.other_columns(drivers),
    )


def _summary(result: Result, rows: int) -> list[Picture]:
    if rows < 2:
        return []
    numbers = [str(number + 1) for number in range(rows)]
    draw = partial(_overview.draw, result=result, names=numbers)
    pictures = [picture(draw, "All findings, by their numbers", (4.8, 1.6 + 0.24 * rows))]
    if result.n_pairs is not None:
        alt = "The pairs of columns that the findings concern"
        pictures.append(picture(lambda ax: _matrices.scan(result, ax=ax), alt, (4.6, 3.9)))
    return pictures


def _pictures(number: int, subgroup: Subgroup, frame: Table, most: int) -> list[Picture]:
    if not most or (frame is None and subgroup.data is None):
        return []
    sides = Sides.of(subgroup, frame)
    return [
        picture(partial(_subgroup.draw, sides=sides, view=view), f"Finding {number}: {view}")
        for view in _subgroup.views(subgroup)[:most]
    ]


def _finding(number: int, subgroup: Subgroup, result: Result, frame: Table) -> Finding:
    fields, strong = subgroup.fields, stands_out(subgroup)
    facts = [
        ("Rows", f"{subgroup.size:,} of {result.n_rows:,}"),
        ("Score", SCORE.text(subgroup.score)),
        ("p_adjusted", P_VALUE.text(subgroup.p_adjusted)),
    ]
    if fields.get("units") is not None:
        facts.insert(1, ("Units", f"{subgroup.units:,}"))
    if subgroup.spec.has_interval:
        low, high = subgroup.spec.contrast(fields["ci_low"], fields["ci_high"])
        facts.append(("95% interval of the difference", f"{low} to {high}"))
    pair = "" if result.n_pairs is None else f"{listing(list(subgroup.targets))}, where "
    own = "The description holds a custom Polars expression, so there is no filter in SQL"
    return Finding(
        number,
        pair + text_of(subgroup.conditions, brief=True),
        subgroup.sentence,
        facts,
        "could be chance" if not strong else "" if result.has_kinds else "stands out from chance",
        strong,
        _pictures(number, subgroup, frame, _MOST_VIEWS),
        "" if subgroup.sql else own + ("." if subgroup.code else " or in Python source."),
        subgroup.code,
        subgroup.sql,
    )
