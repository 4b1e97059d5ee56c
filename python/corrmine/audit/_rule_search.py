"""The search for identities that hold only under a rule."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ._basis import Span, connected, pivots
from ._equation import Equation, Mask
from ._evidence import Candidate, candidate
from ._fitting import fit
from ._parts import PART_ROWS, parts
from ._polynomial import (
    Monomial,
    Polynomial,
    Values,
    columns_of,
    evaluate,
    key_of,
    product,
    signature_of,
)
from ._proposals import Space, proposals
from ._rules import FEWEST_ROWS, descriptors, rule_for, selected, sides
from ._sample import Rows, middle, unusual
from ._search import Search
from ._shortening import shortened

_TERMS_IN_RULE = 8
_WORK = 2e6
"""The most parts times columns squared: about five seconds of one core."""
_MOST_STRETCHES = 64
"""The most parts that are a stretch of a column of numbers: few tables have tiers."""
_LOOSE = 0.015
"""With residuals past this share of the spread, several fitted numbers would fail the evidence."""
_TRIES = 3
"""An equation that so many parts have proposed will not be found by one more."""
_FAILURES = 12
"""The same for terms that have led to no rule, whatever their coefficients."""


class RuleSearch:
    """It starts from a finished search of all the sample's rows."""

    def __init__(self, whole: Search) -> None:
        self.whole, self.sample = whole, whole.sample
        self.columns = descriptors(self.sample.frame, self.sample.frame.columns)
        self.most_parts = int(_WORK / len(whole.names) ** 2)

    @property
    def has_all_levels(self) -> bool:
        """Whether every level of every label gets a search of its own."""
        levels = sum(len(c.levels) for c in self.columns if c.is_label and c.levels is not None)
        return levels <= self.most_parts

    def run(self) -> list[Equation]:
        """The whole table's equations, with a rule if they have one, and then those of parts."""
        known = [self._restricted(c.equation) or c.equation for c in self.whole.chosen]
        accepted = [(e, selected(e.rule, self.sample.frame)) for e in known]
        for own, inside in sorted(self._candidates(known), key=lambda pair: pair[0].rank):
            wider = [e for e, mask in accepted if mask[inside].mean() >= 0.9]
            if not self._is_implied(own.equation, np.flatnonzero(inside), wider):
                accepted.append((own.equation, inside))
        return [equation for equation, _ in accepted]

    def _candidates(self, known: list[Equation]) -> Iterator[tuple[Candidate, Mask]]:
        """The identities that the parts lead to, each with the rows of its rule."""
        sample = self.sample
        stretches = min(self.most_parts // 25, _MOST_STRETCHES)
        large = (rows for rows in parts(self.columns, stretches) if len(rows) >= FEWEST_ROWS)
        blocks = [rows[-4 * PART_ROWS :] for rows in islice(large, self.most_parts)]
        short = [rows[-PART_ROWS:] for rows in blocks]
        bits = math.log2(len(blocks) or 1)
        unruled = [equation for equation in known if not equation.rule]
        seen = {key_of(dict(e.terms)): [e] for e in known}
        span = Span(sample, sample.everywhere, self.whole.names, in_rule=False)
        span.add(*unruled)
        failures = Counter[frozenset[Monomial]]()
        tries = Counter[tuple[str, ...]]()
        for block, terms in self._proposals(short, unruled):
            # Codes and their dummies obey some equation in any part of a table.
            if sample.counts.issuperset(columns_of(terms)):
                continue
            tries[signature := signature_of(terms)] += 1
            if failures[key_of(terms)] >= _FAILURES:
                continue
            if tries[signature] > _TRIES or span.about_implies(terms, short[block]):
                continue
            earlier = seen.setdefault(key_of(terms), [])
            if any(_mostly_holds(e, sample.at(short[block], e.columns)) for e in earlier):
                continue
            rough = self._fitted(terms, blocks[block])
            earlier += filter(None, [rough])
            if not rough or not (ruled := self._restricted(rough)):
                failures[key_of(terms)] += 1
                continue
            inside = selected(ruled.rule, sample.frame)
            if not self._is_implied(ruled, np.flatnonzero(inside), unruled):
                yield from ((own, inside) for own in self._forms(ruled, inside, bits))

    def _proposals(
        self, blocks: list[Rows], unruled: list[Equation]
    ) -> Iterator[tuple[int, Polynomial]]:
        """Rough sums and products in each block, but none that the whole table has already."""
        whole, sample = self.whole, self.sample
        implied = [c.equation for c in whole.candidates.values() if c not in whole.chosen]
        settled = {frozenset(equation.columns) for equation in (*unruled, *implied)}
        for in_logs in (False, True):
            solved = pivots([candidate.equation for candidate in whole.chosen], in_logs)
            rest = [name for name in whole.names if name not in solved]
            for names, targets in [(rest, rest)] + [(whole.names, list(solved))] * bool(solved):
                space = Space.of_columns(sample, names, in_logs, _TERMS_IN_RULE)
                yield from proposals(sample, space, blocks, whole.threads, targets, settled)

    def _restricted(self, equation: Equation) -> Equation | None:
        """``equation`` with the rule that says where it holds, if there is one."""
        obeying, breaking = sides(equation, self.sample.values)
        if min(obeying.sum(), breaking.sum()) < FEWEST_ROWS:
            return None
        # A line that touches a curve fits a stretch of it, and then fails little by little.
        misses, tolerances = equation.residuals(self.sample.values)
        near = np.count_nonzero(breaking & (np.abs(misses) < 3 * tolerances))
        if near > 2 + 0.1 * obeying.sum() + 0.02 * breaking.sum():
            return None
        # In a nearly true equation, the rows that break it are those with its own wild values.
        mostly = breaking.sum() < obeying.sum() / 9
        own = {name for name in equation.columns if mostly or name in self.sample.counts}
        columns = [column for column in self.columns if column.series.name not in own]
        columns = [c for c in columns if not mostly or c.names_a_kind]
        rule = rule_for(obeying, breaking, columns, self.sample.frame, equation.columns)
        return replace(equation, rule=rule) if rule else None

    def _fitted(self, terms: Polynomial, rows: Rows) -> Equation | None:
        """The equation of a part's proposal, if enough different rows bear on it."""
        values = self.sample.at(self.sample.leading(rows, names := columns_of(terms)), names)
        varied = np.logical_or.reduce([unusual(column) for column in values.values()])
        distinct = set(zip(*(column[varied].tolist() for column in values.values()), strict=True))
        if len(distinct) < max(FEWEST_ROWS - 2, 3 * len(terms)):
            return None
        if len({f"{abs(c):.1g}" for c in terms.values()}) > 2:
            gaps = evaluate(terms, values)
            spread = max(abs(c) * np.std(product(m, values)) for m, c in terms.items())
            if middle(np.abs(gaps - middle(gaps))) > _LOOSE * spread:
                return None
        return fit(terms, self.sample, values)

    def _forms(self, ruled: Equation, inside: Mask, bits: float) -> Iterator[Candidate]:
        """The equation if it is an identity in its rule's rows, and the shorter ones that it makes
        with those of the whole table."""
        rows = np.flatnonzero(inside)
        if own := candidate(dict(ruled.terms), self.sample, rows, bits):
            forms = shortened(own, self.whole.chosen, self.sample)
            others = [candidate(terms, self.sample, rows, bits) for terms in forms]
            for form in filter(None, [own, *others]):
                # Some line with fitted numbers suits some range of its own columns.
                tested = {condition.column for condition in ruled.rule}
                if not form.equation.doubt or tested.isdisjoint(form.equation.columns):
                    yield replace(form, equation=replace(form.equation, rule=ruled.rule))

    def _is_implied(self, equation: Equation, rows: Rows, others: list[Equation]) -> bool:
        """Whether it follows from the others, given what is constant in these rows."""
        related = connected(equation, others)
        names = columns_of(e.columns for e in (equation, *related))
        if not related:
            return False
        span = Span(self.sample, rows, self.sample.ordered(names), in_rule=True)
        span.add(*related)
        return span.implies(equation)


def _mostly_holds(equation: Equation, values: Values) -> bool:
    obeying, breaking = sides(equation, values)
    return bool(obeying.sum() >= 2 * breaking.sum())
