"""The page that every report fills in."""

import base64
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jinja2
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .._core import __version__
from .._writing import Path, write_text
from ..plots._canvas import PANEL
from ._svg import POINTS_PER_INCH, svg_of

# Text stays text in the SVG, so the browser supplies the letters that matplotlib's font lacks.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "corrmine"}
_DRAWING = threading.RLock()
"""matplotlib's settings and Python's warning filters are process-wide, so threads take turns."""
_PIXELS = 100
"""The width on the page of one inch of a figure."""


@dataclass(frozen=True)
class Picture:
    source: str
    width: int
    height: int
    alt: str


@dataclass(frozen=True)
class Finding:
    number: int
    heading: str
    sentence: str
    facts: Sequence[tuple[str, str]] = ()
    badge: str = ""
    strong: bool = True
    pictures: Sequence[Picture] = ()
    remark: str = ""
    code: str | None = None
    sql: str | None = None
    rows: Sequence[Sequence[str]] = ()
    """A table, with its header first."""


@dataclass(frozen=True)
class Section:
    heading: str
    lead: str = ""
    items: Sequence[tuple[str, str]] = ()
    """Each is a name in bold, and the rest of its sentence."""
    pictures: Sequence[Picture] = ()
    remark: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    findings: Sequence[Finding]
    pictures: Sequence[Picture]
    notes: Sequence[str]
    glossary: dict[str, str]
    numbering: str = "{}."
    asides: Sequence[Finding] = ()
    """Findings that get one sentence, after the others."""
    asides_lead: str = ""
    cautions: Sequence[str] = ()
    """They stand beside the verdict."""
    sections: Sequence[Section] = ()
    """They stand before the findings."""
    findings_heading: str = ""

    def write(self, path: Path) -> None:
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        write_text(path, pages.get_template("page.html").render(page=self, version=__version__))


def picture(
    draw: Callable[[Axes], object],
    alt: str,
    size: tuple[float, float] = PANEL,
    projection: str | None = None,
) -> Picture:
    """What ``draw`` draws, as an image inside the page. pyplot's state is not touched."""
    with _DRAWING, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        layout = ConstrainedLayoutEngine()
        figure = FigureCanvasSVG(Figure(figsize=size, dpi=POINTS_PER_INCH, layout=layout)).figure
        draw(figure.add_subplot(projection=projection))
        layout.execute(figure)
        figure.set_layout_engine(None)
        svg = svg_of(figure)
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Picture(source, round(size[0] * _PIXELS), round(size[1] * _PIXELS), alt)
