"""The search for identities in a sample: first in all its rows, then under rules."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from ._basis import Span, basis, connected, pivots, shorter_products, shorter_sums
from ._equation import Equation, Mask
from ._evidence import Candidate, candidate
from ._fitting import fit
from ._polynomial import (
    Monomial,
    Polynomial,
    Values,
    columns_of,
    evaluate,
    key_of,
    product,
)
from ._proposals import Space, multiplied_out, proposals
from ._rules import FEWEST_ROWS, SEED_ROWS, descriptors, rule_for, seeds, selected
from ._sample import Rows, Sample, middle, unusual
from ._tolerance import telling

MIXED_COLUMNS = 60
"""Up to so many columns, the products and sums of all pairs are features too."""
_MIXED_ROWS = 160
_MOST_TERMS = 128
_TERMS_IN_RULE = 8
_SEED_WORK = 2e6
"""The most seeds times columns squared: about five seconds of one core."""
_STRETCHES = 64
"""The most seeds that are a stretch of a column of numbers: few tables have tiers."""
_LOOSE = 0.015
"""With residuals past this share of the spread, several fitted numbers would fail the evidence."""
_PASSES = 6
_TRIES = 3
"""An equation that so many seeds have proposed will not be found by one more."""
_FAILURES = 12
"""The same for terms that have led to no rule, whatever their coefficients."""


class Search:
    def __init__(self, sample: Sample, threads: int) -> None:
        self.sample, self.threads = sample, threads
        self.names = list(sample.values)
        self.tried: set[tuple[str, ...]] = set()
        self.candidates: dict[frozenset[Monomial], Candidate] = {}
        self.chosen: list[Candidate] = []
        self.columns = descriptors(sample.frame, sample.frame.columns)
        self.has_all_levels = True

    def run(self) -> list[Equation]:
        sample = self.sample
        core = sample.core(sample.everywhere)
        self._explore(Space.sums(self.names, _MOST_TERMS), core)
        self._explore(Space.products(sample, self.names, _MOST_TERMS), core)
        # An equation hides if each of its columns has another, or a near stand-in. So those columns
        # are explained again, without one column of each known equation.
        explored: list[tuple[bool, set[str]]] = []
        for _ in range(_PASSES):
            equations = [candidate.equation for candidate in self.chosen]
            sums, products = pivots(equations, False), pivots(equations, True)
            for in_logs, solved in [(False, sums), (True, products), (True, sums | products)]:
                if solved and (in_logs, solved) not in explored:
                    explored.append((in_logs, solved))
                    rest = [name for name in self.names if name not in solved]
                    used = columns_of(equation.columns for equation in equations)
                    self._explore(self._space(rest, in_logs, _MOST_TERMS), core, used)
        few = np.unique(core[np.linspace(0, len(core) - 1, _MIXED_ROWS).astype(int)])
        pools = [self.names] * (len(self.names) <= MIXED_COLUMNS)
        if (solved := sums | products) and len(self.names) <= MIXED_COLUMNS / 2:
            pools.append([name for name in self.names if name not in solved])
        for names in pools:
            self._explore(Space.sums_of_products(sample, names), few)
            self._explore(Space.products_of_sums(sample, names), few)
        equations = [self._restricted(c.equation) or c.equation for c in self.chosen]
        return equations + self._under_rules(equations)

    def _space(self, names: list[str], in_logs: bool, most_terms: int) -> Space:
        if in_logs:
            return Space.products(self.sample, names, most_terms)
        return Space.sums(names, most_terms)

    def _explore(self, space: Space, rows: Rows, targets: list[str] | None = None) -> None:
        # A rounded equation can lie within an exact one: a tax within the total that includes it.
        exact = [frozenset(c.equation.columns) for c in self.chosen if c.is_exact]
        found = proposals(self.sample, space, [rows], self.threads, targets, exact)
        changed = self._judge(terms for _, terms in found)
        while changed:
            self.chosen = basis(self.candidates.values(), self.sample)
            changed = self._judge(t for c in self.chosen for t in self._shortened(c))

    def _shortened(self, own: Candidate) -> Iterator[Polynomial]:
        yield from shorter_sums(own, self.chosen)
        for powers in shorter_products(own, self.chosen):
            factors = [({monomial: 1.0}, power) for monomial, power in powers.items()]
            yield from filter(None, [multiplied_out(factors, self.sample, self.sample.everywhere)])

    def _judge(self, proposed: Iterable[Polynomial]) -> bool:
        """Keep the proposals that are identities, and say whether any was new."""
        known = len(self.candidates)
        for terms in proposed:
            if key_of(terms) in self.candidates or _look(terms) in self.tried:
                continue
            self.tried.add(_look(terms))
            if found := candidate(terms, self.sample, self.sample.everywhere):
                self.candidates.setdefault(key_of(dict(found.equation.terms)), found)
        return len(self.candidates) > known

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

    def _under_rules(self, known: list[Equation]) -> list[Equation]:
        sample = self.sample
        most = int(_SEED_WORK / len(self.names) ** 2)
        parts = seeds(self.columns, min(most // 25, _STRETCHES))
        parts = (rows for rows in parts if len(rows) >= FEWEST_ROWS)
        blocks = [rows[-4 * SEED_ROWS :] for rows in islice(parts, most)]
        levels = sum(len(c.levels) for c in self.columns if c.is_label and c.levels is not None)
        self.has_all_levels = levels <= most
        short = [rows[-SEED_ROWS:] for rows in blocks]
        equations = [candidate.equation for candidate in self.chosen]
        spaces = []
        for in_logs in (False, True):
            solved = pivots(equations, in_logs)
            rest = [name for name in self.names if name not in solved]
            spaces.append((self._space(rest, in_logs, _TERMS_IN_RULE), rest))
            if solved:
                spaces.append((self._space(self.names, in_logs, _TERMS_IN_RULE), list(solved)))
        bits = math.log2(len(blocks) or 1)
        unruled = [equation for equation in known if not equation.rule]
        settled = {frozenset(equation.columns) for equation in unruled}
        settled |= {
            frozenset(c.equation.columns) for c in self.candidates.values() if c not in self.chosen
        }
        seen = {key_of(dict(e.terms)): [e] for e in known}
        span = Span(sample, sample.everywhere, self.names, in_rule=False)
        span.add(*unruled)
        failures = Counter[frozenset[Monomial]]()
        tries = Counter[tuple[str, ...]]()
        found: list[tuple[Candidate, Mask]] = []
        for space, targets in spaces:
            for block, terms in proposals(sample, space, short, self.threads, targets, settled):
                # Codes and their dummies obey some equation in any part of a table.
                if sample.counts.issuperset(columns_of(terms)):
                    continue
                tries[look := _look(terms)] += 1
                if failures[key_of(terms)] >= _FAILURES:
                    continue
                if tries[look] > _TRIES or span.about_implies(terms, short[block]):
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
                    found += [(own, inside) for own in self._forms(ruled, inside, bits)]
        accepted = [(e, selected(e.rule, sample.frame)) for e in known]
        for own, inside in sorted(found, key=lambda pair: pair[0].rank):
            wider = [e for e, mask in accepted if mask[inside].mean() >= 0.9]
            if not self._is_implied(own.equation, np.flatnonzero(inside), wider):
                accepted.append((own.equation, inside))
        return [equation for equation, _ in accepted[len(known) :]]

    def _fitted(self, terms: Polynomial, rows: Rows) -> Equation | None:
        """The equation of a seed's proposal, if enough different rows bear on it."""
        values = self.sample.at(self.sample.core(rows, names := columns_of(terms)), names)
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
            others = [candidate(t, self.sample, rows, bits) for t in self._shortened(own)]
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


def sides(equation: Equation, values: Values) -> tuple[Mask, Mask]:
    """The rows that obey an equation and say something by it, and the rows that break it."""
    residuals = equation.residuals(values)
    broken = residuals.broken
    nonzero = np.logical_or.reduce([values[name] != 0 for name in equation.columns])
    return residuals.checked & ~broken & nonzero & telling(equation, values), broken


def with_exact_rule(equation: Equation, values: Values, frame: pl.DataFrame) -> Equation:
    """``equation`` with its rule's thresholds and levels fitted to every row of the table."""
    columns = descriptors(frame, dict.fromkeys(condition.column for condition in equation.rule))
    return replace(
        equation, rule=rule_for(*sides(equation, values), columns, frame) or equation.rule
    )


def _look(terms: Polynomial) -> tuple[str, ...]:
    """What proposals of one equation share: the terms, with three digits of each coefficient."""
    monomials = sorted(key_of(terms))
    return tuple(f"{m} {terms[m] / terms[monomials[0]]:.3g}" for m in monomials)


def _mostly_holds(equation: Equation, values: Values) -> bool:
    obeying, breaking = sides(equation, values)
    return bool(obeying.sum() >= 2 * breaking.sum())
