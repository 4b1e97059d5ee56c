"""The search for identities that hold in all the rows of a sample."""

from collections.abc import Iterable

import numpy as np

from ._basis import basis, pivots
from ._evidence import Candidate, candidate
from ._polynomial import (
    Monomial,
    Polynomial,
    columns_of,
    key_of,
    signature_of,
)
from ._proposals import Space, proposals
from ._sample import Rows, Sample
from ._shortening import shortened

MIXED_COLUMNS = 60
"""Up to so many columns, the products and sums of all pairs are features too."""
_MIXED_ROWS = 160
_MOST_TERMS = 128
_PASSES = 6


class Search:
    def __init__(self, sample: Sample, threads: int) -> None:
        self.sample, self.threads = sample, threads
        self.names = list(sample.values)
        self.tried: set[tuple[str, ...]] = set()
        self.candidates: dict[frozenset[Monomial], Candidate] = {}
        self.chosen: list[Candidate] = []

    def run(self) -> None:
        """Fill ``candidates``, and ``chosen`` with the fewest of them that imply the others."""
        sample = self.sample
        leading = sample.leading(sample.everywhere)
        for in_logs in (False, True):
            self._explore(Space.of_columns(sample, self.names, in_logs, _MOST_TERMS), leading)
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
                    self._explore(
                        Space.of_columns(sample, rest, in_logs, _MOST_TERMS), leading, used
                    )
        few = np.unique(leading[np.linspace(0, len(leading) - 1, _MIXED_ROWS).astype(int)])
        pools = [self.names] * (len(self.names) <= MIXED_COLUMNS)
        if (solved := sums | products) and len(self.names) <= MIXED_COLUMNS / 2:
            pools.append([name for name in self.names if name not in solved])
        for names in pools:
            self._explore(Space.sums_of_products(sample, names), few)
            self._explore(Space.products_of_sums(sample, names), few)

    def _explore(self, space: Space, rows: Rows, targets: list[str] | None = None) -> None:
        # A rounded equation can lie within an exact one: a tax within the total that includes it.
        exact = [frozenset(c.equation.columns) for c in self.chosen if c.is_exact]
        found = proposals(self.sample, space, [rows], self.threads, targets, exact)
        changed = self._judge(terms for _, terms in found)
        while changed:
            self.chosen = basis(self.candidates.values(), self.sample)
            changed = self._judge(
                t for c in self.chosen for t in shortened(c, self.chosen, self.sample)
            )

    def _judge(self, proposed: Iterable[Polynomial]) -> bool:
        """Keep the proposals that are identities, and say whether any was new."""
        known = len(self.candidates)
        for terms in proposed:
            if key_of(terms) in self.candidates or signature_of(terms) in self.tried:
                continue
            self.tried.add(signature_of(terms))
            if found := candidate(terms, self.sample, self.sample.everywhere):
                self.candidates.setdefault(key_of(dict(found.equation.terms)), found)
        return len(self.candidates) > known
