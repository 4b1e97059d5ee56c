"""What the search for identities returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from .._runtime import one_interrupt
from .._words import aligned, count, listing, printable
from .._writing import Path
from ..io import as_frame
from ..tables import Table
from ._identity import Identity
from ._storage import Saved, write

_VIOLATIONS = pl.Schema({"row": pl.Int64(), "equation": pl.String(), "residual": pl.Float64()})
_TABLE = pl.Schema(
    {
        "equation": pl.String(),
        "columns": pl.List(pl.String()),
        "n_rows": pl.Int64(),
        "n_broken": pl.Int64(),
        "tolerance": pl.Float64(),
    }
)
_ROWS_SHOWN = 5


@dataclass(frozen=True, repr=False)
class Identities(Saved):
    """The equations that a table obeys. It has a length, and iterates over their texts.
    ``found[0]`` and ``found[:2]`` keep only those equations.

    Attributes
    ----------
    n_rows : int
        The rows of the table.
    columns : tuple of str
        The columns that were searched.
    skipped : dict
        The reason for each other column of numbers.
    notes : tuple of str
        What else a reader should know.
    """

    data: pl.DataFrame | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.identities)

    def __iter__(self) -> Iterator[str]:
        return map(str, self.identities)

    def __getitem__(self, index: int | slice) -> Identities:
        """Some of the equations, to check or save those alone."""
        chosen = self.identities[index]
        return replace(self, identities=chosen if isinstance(chosen, tuple) else (chosen,))

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row an equation: ``equation``, ``columns``, ``n_rows``, ``n_broken``, ``tolerance``."""
        rows = [
            (str(i), list(i.equation.columns), i.n_rows, len(i.rows), i.tolerance)
            for i in self.identities
        ]
        return pl.DataFrame(rows, _TABLE, orient="row")

    @cached_property
    def violations(self) -> pl.DataFrame:
        """A row for each equation that a row breaks: ``row``, ``equation`` and ``residual``."""
        parts = [
            pl.DataFrame([i.rows, [str(i)] * len(i.rows), i.residuals], _VIOLATIONS, orient="col")
            for i in self.identities
        ]
        return pl.concat([_VIOLATIONS.to_frame(), *parts]).sort("row", maintain_order=True)

    def check(self, data: Table) -> pl.DataFrame:
        """The rows of another table that break these equations, in the form of ``violations``.

        Examples
        --------
        >>> import corrmine as cm
        >>> found = cm.identities(cm.datasets.wages())
        >>> found.check({"age": [30, 50], "education": [12, 16], "experience": [12, 20]}).rows()
        [(1, 'age = education + experience + 6', 8.0)]
        """
        return self.on(data).violations

    @one_interrupt()
    def on(self, data: Table) -> Identities:
        """The same equations and tolerances, with the counts and violations of another table."""
        equations = [identity.equation for identity in self.identities]
        needed = [[*e.columns, *(condition.column for condition in e.rule)] for e in equations]
        frame = as_frame(named(data), needed)
        checked = tuple(Identity.of(equation, frame) for equation in equations)
        return replace(self, identities=checked, n_rows=frame.height, data=frame)

    def save(self, path: Path) -> None:
        """Write the equations and their violations as JSON, for :func:`corrmine.load`."""
        write(self, path)

    def to_html(self, path: Path, data: Table = None, *, top: int = 20) -> None:
        """Write a report as one offline file; see :func:`corrmine.report.identities_report`."""
        from ..report import identities_report

        identities_report(self, path, data, top=top)

    @property
    def headline(self) -> str:
        """What was found, in one sentence."""
        size = f"{count(self.n_rows, 'row')} of {count(len(self.columns), 'column')}"
        if not self.identities:
            return f"No identity was found in {size}."
        broken = self.violations["row"].n_unique()
        found = "1 identity" if len(self) == 1 else f"{len(self):,} identities"
        rows = f"{count(broken, 'row')} break{'s' * (broken == 1)}" if broken else "No row breaks"
        which = "it" if len(self) == 1 else "one or more" if broken else "any"
        return f"{found} in {size}. {rows} {which}."

    @property
    def remarks(self) -> list[str]:
        """The skipped columns and the notes, as sentences."""
        reasons = dict.fromkeys(self.skipped.values())
        names = {why: [n for n in self.skipped if self.skipped[n] == why] for why in reasons}
        return [*(f"Skipped as {why}: {_some(names[why])}." for why in reasons), *self.notes]

    def __repr__(self) -> str:
        lines = [self.headline]
        for number, identity in enumerate(self.identities, 1):
            lines += ["", f"{number}. {identity}", f"   {identity.verdict}"]
            worst = identity.worst(_ROWS_SHOWN)
            cells = [[f"row {row:,}" for row, _ in worst], [f"{miss:+.10g}" for _, miss in worst]]
            lines += [f"   {line}" for line in (aligned(cells, [True, False]) if worst else [])]
            if more := len(identity.rows) - len(worst):
                lines.append(f"   and {more:,} more")
        remarks = self.remarks
        return "\n".join(map(printable, [*lines, *[""] * bool(remarks), *remarks]))


def named(data: Table) -> Table:
    """A matrix as a frame, with the names that the clusterers give its columns."""
    if not isinstance(data, np.ndarray) or data.ndim != 2 or data.dtype.kind not in "biuf":
        return data
    return pl.DataFrame(data, [f"x{place + 1}" for place in range(data.shape[1])], orient="row")


def _some(names: list[str]) -> str:
    return listing(names, most=8)
