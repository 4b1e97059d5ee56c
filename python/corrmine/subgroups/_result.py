"""What a search returns."""

# Keeps `inspect.signature` from evaluating the names that only type checkers import.
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from .._checks import choice
from .._runtime import ProgressOption, one_interrupt, reporting
from .._words import printable
from .._writing import Path
from ..errors import InputError
from ..models._columns import FLAG, as_table
from ..rules import OwnCondition, OwnConditions
from ..streaming import Streaming, opened, refuse
from ..tables import Table, to_pandas
from . import _display, _driver_table, _storage
from ._driver_table import LazyDrivers
from ._findings import Findings, columns_in
from ._significance import replication
from ._streamed import Stream
from ._subgroup import refit, scan_fields, stands_out, weaken

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..audit import Identities


@dataclass(frozen=True, repr=False)
class Result(Findings):
    """The subgroups that a search found, claims first. It has a length and iterates, and a
    slice such as ``result[:3]`` is a result too.

    Attributes
    ----------
    targets : tuple of str
        The targets; for a scan, all columns that were paired.
    n_rows, n_dropped : int
        The rows searched, and those left out for a missing target. A scan drops rows pair by pair,
        and counts none here.
    n_evaluated : int
        The candidates that were scored.
    correction : {"shuffles", "bound", "holdout"}
        Where ``p_adjusted`` comes from.
    n_permutations : int
        The shuffled searches that were run.
    n_pairs : int or None
        For a scan, the pairs of columns that ``p_adjusted`` accounts for.
    skipped : dict
        The reason for each column that could not describe.
    dependence : str or None
        What was found of dependence between the rows, what it cost, and how to state it.
    notes : tuple of str
        What else a reader should know.
    has_kinds : bool
        Whether the table has a ``kind``. The plain list has none, nor has a file of release 0.1.0.
    """

    lazy_drivers: LazyDrivers = field(default_factory=LazyDrivers, compare=False)

    @property
    def drivers(self) -> pl.DataFrame:
        """Which columns the relation depends on: a row for each descriptor, strongest first.

        A driver has a ``p_adjusted`` below 0.05, and the ``kind`` ``"relation"`` or ``"trend"``.
        Any other is a ``"proxy"`` for a driver, a ``"range"``, a ``"shift"``, or null. ``low``
        and ``high`` are the least and the greatest estimate along the column. The table is made on
        first use, and is the same for every slice of a result.

        Examples
        --------
        >>> import corrmine as cm
        >>> found = cm.mine(cm.datasets.housing(), ("stories", "price"))
        >>> found.drivers.row(0)[:2]
        ('fullbase', 'relation')
        """
        if found := self.lazy_drivers.get():
            return as_table(found.columns, _driver_table.COLUMNS)
        if self.n_pairs is not None:
            raise InputError("Drivers belong to one set of targets: pass a scan's pair to mine.")
        raise InputError(
            "This result has no drivers. They need a model with influence values, which "
            "bayes_net, hyperplane and functions lack, and files of release 0.1.0 hold none."
        )

    @one_interrupt()
    def validate(
        self,
        data: Table,
        *,
        streaming: Streaming = "auto",
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> pl.DataFrame:
        """The same descriptions, tested on fresh rows. The options are those of :func:`mine`.

        Returns
        -------
        polars.DataFrame
            The columns of ``table`` for ``data``, in the same order of rows. No search took place
            there, so ``p_adjusted`` corrects for the length of the list alone (Holm). The column
            ``replicated`` says whether that is below 0.05, with the difference on the same side.
            A subgroup that did not stand out in the search must also differ outside the claims.

        Examples
        --------
        >>> import corrmine as cm
        >>> houses = cm.datasets.housing()
        >>> found = cm.mine(houses[::2], ("lotsize", "price"), top=3)
        >>> found.validate(houses[1::2]).height
        3
        """
        frame, source = opened(data, [[s.expr for s in self], self.spec.roles.columns], streaming)
        threads, is_scan, fits = self.spec.threads(n_jobs), self.n_pairs is not None, None
        if source and self:
            own = [c for s in self for c in s.conditions if isinstance(c, OwnCondition)]
            refuse(source, self.spec, [], [(c.label, c.expr) for c in own])
            with reporting(progress, "Streaming") as report:
                stream = Stream(source, self.spec, self.settings.seed, threads, report)
                frame, rules = stream.sample.frame, [(s.targets, s.conditions) for s in self]
                fits = stream.refit(rules, is_scan)[0] if stream.rate < 1 else None
        is_streamed = fits is not None
        if fits and self.claims and not all(map(stands_out, self)):
            # Whether a rule only echoes a claim is judged on the sample.
            sampled = refit(self, frame, self.settings, threads)
            for subgroup, fit, other in zip(self, fits, sampled, strict=True):
                if not stands_out(subgroup):
                    weaken(fit, other["p_value"])
        fits = fits or refit(self, frame, self.settings, threads)
        tests = replication(self, fits, frame)
        fresh = [
            replace(subgroup, fields=subgroup.fields | fit | test)
            for subgroup, fit, test in zip(self, fits, tests, strict=True)
        ]
        if fresh and is_scan and not is_streamed:
            names = list(dict.fromkeys(name for subgroup in self for name in subgroup.targets))
            fresh = scan_fields(fresh, self.spec.read(frame, names), threads)
        return as_table([s.fields for s in fresh], columns_in(self) | {"replicated": FLAG})

    def to_pandas(self) -> pandas.DataFrame:
        """``table`` as a pandas frame, with NaN for a missing number."""
        return to_pandas(self.table)

    def plot(self, *, view: str = "findings", top: int = 20, ax: Axes | None = None) -> Figure:
        """Draw the ``"findings"`` with their intervals, or the ``"drivers"`` with their ranges; see
        :func:`corrmine.plots.overview` and :func:`corrmine.plots.drivers`."""
        from .. import plots

        draw = {"findings": plots.overview, "drivers": plots.drivers}
        return draw[choice("view", view, tuple(draw))](self, top=top, ax=ax)

    def to_html(self, path: Path, data: Table = None, *, top: int = 20) -> None:
        """Write a report as one offline file; see :func:`corrmine.report.subgroups_report`."""
        from ..report import subgroups_report

        subgroups_report(self, path, data, top=top)

    def save(self, path: Path) -> None:
        """Write the result as JSON, for :func:`corrmine.load`. The table's rows are not saved."""
        _storage.write(self, self.lazy_drivers, path)

    def __repr__(self) -> str:
        return "\n".join(
            [_display.findings_text(self), "", *map(printable, _display.remarks(self))]
        )

    def _repr_html_(self) -> str:
        return _display.result_html(self)


def load(
    path: Path,
    *,
    conditions: OwnConditions = None,
    model: Callable[[Any, Any], float] | None = None,
) -> Result | Identities:
    """Open a result that ``save`` wrote. Loading never runs code from the file.

    Parameters
    ----------
    path : str or path
    conditions : dict or list of Polars expressions, optional
        Your own conditions, as they were given to :func:`mine`. Only those that the file could not
        hold, such as one with ``map_batches``, are needed, and only for ``expr`` and ``validate``.
    model : function, optional
        The score, if the model was a Python function. Only ``validate`` needs it.

    Returns
    -------
    Result or Identities
        It has no rows: pass the table as ``data`` to plot a subgroup.

    Examples
    --------
    >>> import corrmine as cm, pathlib, tempfile
    >>> found = cm.mine(cm.datasets.housing(), ("lotsize", "price"), depth=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     found.save(pathlib.Path(folder, "result.json"))
    ...     cm.load(pathlib.Path(folder, "result.json")).table.equals(found.table)
    True
    """
    from ._loading import document_at, read, read_identities  # It loads pydantic.

    document = document_at(path)
    if document["format"] != _storage.FORMAT:
        return read_identities(document, path)
    result, drivers = read(Result, document, path, conditions, model)
    return replace(result, lazy_drivers=LazyDrivers(drivers))
