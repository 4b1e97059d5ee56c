"""Shorter forms of an equation, made by combining it with another."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ._basis import length_of, powers_of
from ._evidence import Candidate
from ._polynomial import Polynomial, added, columns_of, key_of, multiplied
from ._proposals import multiplied_out
from ._sample import Sample, middle


def shortened(own: Candidate, others: Sequence[Candidate], sample: Sample) -> Iterator[Polynomial]:
    """Proposals, which are yet to be judged."""
    yield from _shorter_sums(own, others)
    yield from _shorter_factors(own, others, sample)
    for powers in _shorter_products(own, others):
        factors = [({monomial: 1.0}, power) for monomial, power in powers.items()]
        yield from filter(None, [multiplied_out(factors, sample, sample.everywhere)])


def _shorter_factors(
    equation: Candidate, others: Iterable[Candidate], sample: Sample
) -> Iterator[Polynomial]:
    """Its forms with a shorter sum for one that multiplies a column: where ``t = a + b``, the
    share ``a / (a + b)`` is ``a / t``."""
    own = dict(equation.equation.terms)
    sums = [dict(other.equation.terms) for other in others if other.equation.is_linear]
    for name in columns_of(monomial for monomial in own if len(monomial) > 1):
        for terms in sums:
            yield from _cancelled(own, multiplied(terms, {(name,): 1.0}, sample.ordered))


def _cancelled(own: Polynomial, other: Polynomial) -> Iterator[Polynomial]:
    """The sums of ``own`` and a multiple of ``other`` that have fewer or plainer terms."""
    for factor in sorted({-own[m] / other[m] for m in own if m and m in other}):
        if sum(length_of(combined := added(own, other, factor))) < sum(length_of(own)):
            yield combined


def _shorter_products(equation: Candidate, others: Iterable[Candidate]) -> Iterator[Polynomial]:
    """The powers of its products with a power of one other equation that have fewer columns."""
    own = powers_of(equation.equation)
    for powers in (powers_of(other.equation) for other in others if other is not equation):
        for factor in sorted({-own[m] / powers[m] for m in own if m in powers}):
            if 1 < len(combined := added(own, powers, factor)) < len(own):
                yield combined


def _shorter_sums(equation: Candidate, others: Iterable[Candidate]) -> Iterator[Polynomial]:
    """Its sums with a multiple of one other equation that have fewer or plainer terms."""
    own = dict(equation.equation.terms)
    for other in others:
        terms = dict(other.equation.terms)
        if other is equation or key_of(own).isdisjoint(terms):
            continue
        yield from _cancelled(own, terms)
        # A rounded equation can stand in for an exact one, whose coefficients are all 1.
        if not equation.is_exact and not other.is_exact:
            usual = middle(np.abs([c for m, c in own.items() if m and m not in terms] or [1.0]))
            for new in (m for m in terms if m and m not in own):
                for sign in (1, -1):
                    combined = added(own, terms, sign * usual / terms[new])
                    if np.allclose([abs(c) for m, c in combined.items() if m], usual, 0.01, 0):
                        yield {m: np.sign(c) for m, c in combined.items() if m}
