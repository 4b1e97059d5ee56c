"""Subgroups of a table that is streamed: its sample, and the values of any rule on all its rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

from .._runtime import Report, share_of
from ..errors import InputError
from ..models._columns import Fields
from ..models._model import Model
from ..models._sample import Targets
from ..rules import Rule, text_of
from ..streaming import Source
from ..streaming._batch import Batch
from ..streaming._fits import Measure, Measured, Summary, Whole
from ..streaming._opening import sample_rows
from ..streaming._ranks import ERROR
from ..streaming._relation import Relation
from ..streaming._samples import Sampling
from ..streaming._tallies import Sums, Tally
from . import _dependence
from ._caution import Caution
from ._fitting import fit_masks
from ._settings import Settings
from ._subgroup import Subgroup


@dataclass
class Stream:
    """A source under one model. Each pass takes its share of the progress bar."""

    source: Source
    model: Model
    seed: int
    threads: int
    report: Report | None = None
    _done: float = 0.0
    _relations: dict[Targets, Relation] = field(default_factory=dict)

    def stage(self, share: float) -> Report | None:
        """The report function for this share of the work that is left."""
        start, self._done = self._done, self._done + share * (1 - self._done)
        return share_of(self.report, start, self._done - start)

    def tally(self, tallies: Sequence[Tally], share: float) -> dict[Tally, Sums]:
        """One pass, unless there is nothing to tally."""
        if not tallies:
            return {}
        sums = self.source.tally(tallies, self.seed, self.threads, self.stage(share))
        return dict(zip(tallies, sums, strict=True))

    @property
    def rate(self) -> float:
        return min(1.0, sample_rows(self.source) / max(self.source.rows, 1))

    @cached_property
    def sample(self) -> Batch:
        """Each row is drawn with the same chance, wherever it lies."""
        if not self.source.rows:
            raise InputError("The table has no rows.")
        sampling = Sampling(list(self.source.schema), [((), self.rate)])
        return Batch.joined(self.tally([sampling], 0.25)[sampling]["batches"])

    @contextmanager
    def in_sample(self) -> Iterator[None]:
        """Says that what goes wrong is of the sample: a target may be constant there alone."""
        rows = self.sample.frame.height
        try:
            yield
        except InputError as error:
            lead = f"In a sample of {rows:,} of the {self.source.rows:,} rows that are streamed"
            raise type(error)(f"{lead}: {error}") from None

    def relation(self, targets: Targets) -> Relation:
        if targets not in self._relations:
            with self.in_sample():
                self.model.check_values(self.model.read(self.sample.frame, targets).complete())
            self._relations[targets] = Relation.of(self.model, targets, self.sample)
        return self._relations[targets]

    def measure(self, targets: Targets, rule: Rule, **design: Any) -> Measure:
        return Measure.of(self.relation(targets), rule, self.sample, self.source.rows, **design)

    def measured(
        self, target_sets: Sequence[Targets], measures: Sequence[Measure], *more: Tally
    ) -> tuple[list[Measured], dict[Targets, Summary], dict[Tally, Sums]]:
        """The last pass: each of ``measures``, all rows of each set of targets, and the sums of
        any ``more`` tallies."""
        wholes = {t: Whole.of(self.relation(t), self.sample, self.rate) for t in target_sets}
        sums = self.tally([*wholes.values(), *measures, *more], 0.95)
        final = [measure.again(sums[measure]) or measure for measure in measures]
        sums |= self.tally([measure for measure in final if measure not in sums], 1)
        summaries = {t: whole.summary(sums[whole]) for t, whole in wholes.items()}
        found = [m.measured(sums[m], summaries[m.relation.names]) for m in final]
        return found, summaries, sums

    def fields(self, measured: Measured) -> Fields:
        """As :meth:`Model.fields`. Only stated units are counted."""
        plain = self.model.under(replace(self.model.roles, has_units=False))
        known = plain.fields(measured.fit, _no_rows, None) | {"units": measured.units}
        return {name: known[name] for name in self.model.columns()}

    def refit(
        self, rules: Sequence[tuple[Targets, Rule]], scan: bool = False
    ) -> tuple[list[Fields], dict[Targets, Summary], str | None]:
        """What the model gives for each rule on all rows, each set of targets on all rows, and a
        sentence on any dependence in the sample."""
        model, frame, records, sentence = self.model, self.sample.frame, [], None
        measures = [self.measure(targets, rule) for targets, rule in rules]
        found, wholes, _ = self.measured([targets for targets, _ in rules], measures)
        for (targets, rule), measured in zip(rules, found, strict=True):
            fields, whole = self.fields(measured), wholes[targets]
            fields |= model.beside_whole(whole.estimate.value, whole.rows, fields) if scan else {}
            sample = model.read(frame, targets, self.threads)
            sample, own = _dependence.along([rule], frame, sample, model, self.threads)
            if own:
                masks, sentence = [self.sample.mask(rule)], f"{of_sample(own)} {DEPENDENT}"
                [sampled] = fit_masks(model, sample, masks, Settings(), self.threads)
                fields = no_sharper(fields, sampled)
            records.append(fields)
        return records, wholes, sentence

    def evaluate(self, targets: Targets, rule: Rule) -> tuple[Subgroup, int]:
        """One subgroup, and the rows that have its targets."""
        [fields], wholes, dependence = self.refit([(targets, rule)])
        fields, frame = {"description": text_of(rule)} | fields, self.sample.frame
        presence, note = tuple(self.model.presence(frame, targets)), f"Streamed. {self.note}"
        found = Subgroup(rule, targets, fields, self.model, presence, frame, None, dependence, note)
        return found, wholes[targets].rows

    @property
    def note(self) -> str:
        """What is exact."""
        ranked = self.model.reading(last=False) == "rank"
        return (
            f"Sizes are exact. Rank correlations are not: they are within {ERROR:g}."
            if ranked
            else "Sizes and values are exact."
        )


def _no_rows() -> NoReturn:
    raise AssertionError("No model that streams asks for a subgroup's rows.")


DEPENDENT = Caution(
    "The sample shows dependence that was not stated, so tests and intervals are only as sharp as "
    "the sample's. They use all rows once groups= accounts for it; time= cannot be streamed."
)


def of_sample(dependence: str) -> Caution:
    """The units that it counts, and how far it widens variances, are the sample's."""
    return Caution(f"In the sample: {dependence}", getattr(dependence, "brief", ""))


def no_sharper(fields: Fields, sampled: Fields) -> Fields:
    """``fields`` with a test and an interval no sharper than those of the ``sampled`` rows. The
    interval spans both, so it holds 0 wherever the test finds no difference."""
    fields = dict(fields)
    for name in ("p_value", "p_adjusted"):
        if fields[name] is not None:
            fields[name] = max(fields[name], 1.0 if sampled[name] is None else sampled[name])
    for name, outer in (("ci_low", min), ("ci_high", max)):
        ends = fields[name], sampled[name]
        fields[name] = None if None in ends else outer(ends)
    return fields
