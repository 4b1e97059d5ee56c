"""The report of a table's identities."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from .._checks import whole
from .._words import count, listing
from .._writing import Path, check_writable
from ..audit import Identities
from ..audit._identity import Identity, residuals_in
from ..errors import InputTypeError
from ..plots._canvas import OTHER, OWN, dots, label, sample
from ..plots._overview import MAX_FINDINGS
from ..tables import Table, far_dates
from ._filters import breaking
from ._page import Finding, Page, picture

_ROWS_SHOWN = 20
_GLOSSARY = {
    "Identity": "An equation that holds in all but a few rows, up to the rounding of its columns.",
    "Residual": "The left side less the right side. Rows are counted from 0.",
    "Tolerance": "The largest residual that rounding accounts for, in a typical row.",
}


def identities_report(found: Identities, path: Path, data: Table = None, *, top: int = 20) -> None:
    """Write each equation with its worst rows, a plot of its residuals, and their filters.

    Parameters
    ----------
    found : Identities
    path : str or path
    data : table or path, optional
        Other rows to check. A loaded result needs them for plots and for the rows' values.
    top : int
        The most equations to include, up to 200. Those with broken rows come first.
    """
    if not isinstance(found, Identities):
        raise InputTypeError(f"Expected the result of identities; got {type(found).__name__}.")
    whole("top", top, 1, MAX_FINDINGS)
    check_writable(path)
    found = found if data is None else found.on(data)
    shown = sorted(enumerate(found.identities, 1), key=lambda pair: not pair[1].rows)[:top]
    findings = [_finding(number, identity, found.data) for number, identity in shown]
    notes = [f"These are {top} of {len(found):,} identities."] * (len(found) > top)
    notes += [f"Sought among {listing(list(found.columns))}."] * (0 < len(found.columns) <= 50)
    glossary = _GLOSSARY if found else {}
    title = "The equations that this table obeys"
    Page(title, found.headline, findings, [], notes + found.remarks, glossary).write(path)


def _finding(number: int, identity: Identity, frame: pl.DataFrame | None) -> Finding:
    broken, worst = len(identity.rows), identity.worst(_ROWS_SHOWN)
    facts = [("Rows checked", f"{identity.n_rows:,}"), ("Broken", f"{broken:,}")]
    facts.append(("Tolerance", f"{identity.tolerance:g}"))
    names = identity.equation.columns if frame is not None else ()
    rows = [("Row", "Residual", *names)] * bool(worst)
    for row, miss in worst:
        cells = [_cell(frame[name].slice(row, 1)) for name in names if frame is not None]
        rows.append((f"{row:,}", f"{miss:+.10g}", *cells))
    pictures = []
    if frame is not None and identity.n_rows and (broken or identity.tolerance):
        draw = partial(_draw, identity=identity, frame=frame)
        pictures.append(picture(draw, "The residual of each row", (6.4, 2.8)))
    code, sql = breaking(identity.equation) or (
        f'data[found[{number - 1}].check(data)["row"]]',
        None,
    )
    sentence = identity.verdict
    sentence += f" The {len(worst)} largest residuals are listed." * (broken > len(worst))
    return Finding(
        number,
        str(identity),
        sentence,
        facts,
        badge=f"{count(broken, 'broken row')}" if broken else "holds",
        strong=bool(broken),
        pictures=pictures,
        remark="The filter selects the rows that break the equation.",
        code=code,
        sql=sql,
        rows=rows,
    )


def _cell(value: pl.Series) -> str:
    value = value.alias("")
    if value.dtype.is_temporal():
        form = "polars" if value.dtype == pl.Duration else "iso"
        return "infinite" if far_dates(value) is not None else str(value.dt.to_string(form).item())
    return str(value.cast(pl.String).item()).removesuffix(".0")


def _draw(ax: Axes, identity: Identity, frame: pl.DataFrame) -> None:
    """Residuals by row, so that a run of errors shows, on an axis that is logarithmic far out."""
    found = residuals_in(identity.equation, frame)
    misses = found.misses if identity.tolerance else np.where(found.broken, found.misses, 0)
    for mask, colour in ((found.checked & ~found.broken, OTHER), (found.broken, OWN)):
        rows = np.flatnonzero(mask)
        rows = rows[sample(len(rows))]
        ax.scatter(rows, misses[rows], color=colour, **dots(len(rows)))
    sizes = np.abs(identity.residuals)
    if len(sizes) and sizes.max() > 100 * (least := identity.tolerance or sizes.min()):
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(max(least, sizes.max() / 1e5))))
        ax.yaxis.set_major_formatter("{x:,.10g}")
    label(ax, "Row", "Residual")
