"""From the components of a mixture to clusters.

A mixture describes a density, and spends several Gaussians on any shape that is skewed, unevenly
filled or cut into levels. So components on one flat are joined, and a group stays a cluster only if
it stands out: from the table, or from the larger flat that it lies in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..tables import Floats
from ._curves import chains_among
from ._density import FLOOR, Density
from ._dimension import Axes
from ._flat import SAME_FLAT, Flat
from ._input import Indices
from ._moments import Moments, thinned
from ._population import Population

_BROAD = 0.6
"""A cloud is background if in no direction it is narrower than this share of the table."""

_APART = 1.5
"""Sets of rows are apart if their centres are this many times their summed spreads apart."""

_NESTED = 4.0
"""A flat within one that is this many times thicker is a cluster of its own, unless it has this
many times the rows too. Of two Gaussians fitted to heavy-tailed noise, the wider has few rows or is
less than three times as wide."""

_NESTED_CLEARLY = 2.5
"""The same with three or more relations, where distances tell the two apart better, if the thick
flat has a third of the rows. Student's t with two degrees gives it a quarter."""

_SEARCHED = 4.0
"""The standard errors by which a flat must stand out, as the best of many that were tried."""

_SPIKE = 0.04
"""A peak in a column is an equation by itself below this share of the column's spread. The bumps of
real columns are wider: 0.1 for the shallow earthquakes off Fiji."""


class Evidence(IntEnum):
    """What speaks for a set of rows being a cluster."""

    NONE = 0
    IF_MIXED = 1
    """It is regular, and more than unrelated columns give. That is enough once another cluster has
    shown that the table is not one population, since a copula then mimics the thick flats."""
    TABLE = 2
    """Most rows lie tightly on it: it is the population's own law. A loose one is only the
    population's correlation, whatever its tails."""
    CLUSTER = 3
    """One population does not explain it."""


@dataclass(eq=False)
class Group:
    """Components on one flat: their numbers and their own flats."""

    components: list[int]
    parts: list[Flat]
    flat: Flat
    chain: int | None = None
    """The number of the curve that it is a piece of."""
    is_on_curve: bool = False
    """Whether that curve stands out as a whole."""
    host: Group | None = None
    """The thinnest other flat that it lies in."""

    @property
    def claims_rows(self) -> bool:
        """Whether a row on its flat is a member, wherever the mixture puts that row."""
        return bool(self.flat.relations) and (
            self.flat.is_exact or (not self.parts and self.flat.is_tight())
        )


class Judge:
    """Decides which sets of a table's rows are clusters."""

    def __init__(self, rows: Floats, table: Moments) -> None:
        self.rows, self.table = rows, table
        self.population = Population(rows[thinned(np.arange(len(rows)))], len(rows), table.unit)

    def flat(self, *members: Indices) -> Flat:
        """The flat of all these rows."""
        return Flat(self.rows, np.concatenate(members), self.table)

    def clusters(self, components: dict[int, Indices]) -> list[Group]:
        """The clusters that the components, given by their rows, make up."""
        groups = self._joined({key: self.flat(members) for key, members in components.items()})
        for number, chain in enumerate(chains_among([group.flat for group in groups])):
            stands_out = self._is_curve([groups[place] for place in chain])
            for place in chain:
                groups[place].chain, groups[place].is_on_curve = number, stands_out
        kept = self._whole(groups)
        doubtful, is_mixed = [], False
        # A flat comes before the thinner ones that it may hold.
        for group in sorted(groups, key=lambda group: (group.flat.relations, -group.flat.size)):
            group.host = _host(group.flat, kept)
            others = [other.flat for other in groups if other is not group]
            host = group.host.flat if group.host else None
            evidence = self.evidence(group.flat, group.parts, host, others)
            is_mixed |= evidence is Evidence.CLUSTER
            if group.is_on_curve or evidence >= Evidence.TABLE:
                kept.append(group)
            else:
                doubtful.append((group, evidence))
        for group, evidence in doubtful:
            if is_mixed and evidence is Evidence.IF_MIXED:
                kept.append(group)
            elif group.host:
                group.host.components += group.components
        return kept

    def evidence(
        self, flat: Flat, parts: list[Flat], host: Flat | None = None, others: Sequence[Flat] = ()
    ) -> Evidence:
        """Whether ``flat`` is more than its ``host``, or else than one population, accounts for.
        It may be a piece of the same population as any of ``others`` that it runs into."""
        tested, relations = flat.varies.copy(), flat.relations
        if host and host.is_tight() and not host.is_thicker_than(flat):
            if flat.relations <= host.relations:
                return Evidence.NONE
            tested[host.fixed_columns(flat.varies)] = False
            relations -= host.relations
        if (
            (flat.levels.any() and not flat.is_tight())
            or (not relations and _is_broad(flat.moments, self.table))
            or (flat.size < len(self.rows) and flat.has_few_points())
        ):
            return Evidence.NONE
        # A copula would mimic flats that rise end to end, as tax brackets do.
        is_large = flat.size >= max(50, len(self.rows) / 20)
        if is_large and relations == flat.relations and flat.is_law():
            return Evidence.CLUSTER
        population, own = self._population(flat, tested), flat.sample[:, tested]
        pieces = [(part.sample[:, tested], part.size) for part in parts]

        def exceeds(null: Floats, margin: float) -> bool:
            return population.exceeds(null, pieces, margin) and (
                not relations or population.exceeds_across(null, own, flat.size, relations, margin)
            )

        if exceeds(population.copula, _SEARCHED):
            return Evidence.CLUSTER
        if (is_mode := population.has_mode_at(own)) and (
            not relations or _narrowest(flat) < _SPIKE or exceeds(population.shuffled, _SEARCHED)
        ):
            return Evidence.CLUSTER
        is_dominant = host is None and 2 * flat.size > len(self.rows)
        if is_dominant and flat.is_tight() and exceeds(population.shuffled, 1):
            return Evidence.TABLE
        if (
            (flat.is_even() or not relations)
            and (_is_symmetric(own) or not (relations or any(_overlap(flat, o) for o in others)))
            and (is_mode or population.exceeds(population.shuffled, pieces, 1))
        ):
            return Evidence.IF_MIXED
        return Evidence.NONE

    def _population(self, flat: Flat, tested: NDArray[np.bool]) -> Population:
        """The ``tested`` columns of the rows that share the levels of ``flat``."""
        if tested.all():
            return self.population
        sample, unit = self.population.sample, self.table.unit
        alike = (np.abs(sample - flat.moments.mean) <= FLOOR * unit)[:, flat.levels].all(axis=1)
        count = max(len(self.rows) * float(alike.mean()), flat.size)
        chosen = sample[alike] if alike.sum() > 1 else flat.sample
        return Population(chosen[:, tested], count, unit[tested])

    def _joined(self, parts: dict[int, Flat]) -> list[Group]:
        """Each part, largest first, joins the first group on its flat."""
        joined: list[tuple[list[int], Moments]] = []
        for key, part in sorted(parts.items(), key=lambda item: -item[1].size):
            for place, (keys, moments) in enumerate(joined):
                if _belongs(part, [parts[other] for other in keys], moments):
                    joined[place] = [*keys, key], moments + part.moments
                    break
            else:
                joined.append(([key], part.moments))
        groups = []
        for keys, _ in joined:
            own = [parts[key] for key in keys]
            flat = self.flat(*(part.members for part in own)) if len(own) > 1 else own[0]
            groups.append(Group(keys, own, flat))
        return groups

    def _whole(self, groups: list[Group]) -> list[Group]:
        """The flat that the whole table lies on, as a group without components, if there is one."""
        if len(groups) == 1 and groups[0].flat.size == len(self.rows):
            return []
        # Without the noise, whose few wrong rows would hide it; unless they are most rows.
        members = [group.flat.members for group in groups]
        flat = Flat(self.population.sample, np.arange(len(self.population.sample)), self.table)
        flat.size = len(self.rows)
        if not flat.relations and len(groups) > 1 and sum(map(len, members)) > 0.95 * flat.size:
            flat = self.flat(*members)
        if not flat.is_exact and any(
            group.flat.relations >= flat.relations
            if group.is_on_curve
            else group.flat.relations == flat.relations and _is_most(group.flat.size, flat.size)
            for group in groups
        ):
            return []
        return (
            [Group([], [], flat)]
            if flat.relations and self.evidence(flat, [flat]) >= Evidence.TABLE
            else []
        )

    def _is_curve(self, pieces: list[Group]) -> bool:
        """Whether the pieces stand out together. A rising curve is a copula, so one that holds
        most rows need only be thin."""
        population, flats = self.population, [piece.flat for piece in pieces]
        sizes = [flat.size for flat in flats]
        thickness = np.average([flat.thickness for flat in flats], weights=sizes)
        # The slices of a skewed column adjoin too, but relate no columns.
        if 3 * sum(flat.size for flat in flats if flat.ties_columns()) < sum(sizes):
            return False
        if 2 * sum(sizes) > len(self.rows) and thickness < 0.1:
            return True
        parts = [(flat.sample, flat.size) for flat in flats]
        return population.exceeds(population.copula, parts, _SEARCHED)


def _is_most(size: int, total: int) -> bool:
    """Whether the other rows are so few that they may be the tails of these."""
    return size > _NESTED * (total - size)


def _host(flat: Flat, groups: list[Group]) -> Group | None:
    """The thinnest of ``groups`` that ``flat`` lies in."""
    hosts = [
        group
        for group in groups
        if group.flat.relations and not group.is_on_curve and group.flat.holds(flat)
    ]
    return max(hosts, key=lambda host: host.flat.relations, default=None)


def _narrowest(flat: Flat) -> float:
    """The least share of a column's spread in the table that is left in ``flat``, levels aside."""
    return float((flat.moments.spread / flat.unit)[flat.varies].min())


def _is_symmetric(rows: Floats) -> bool:
    """Whether no column is skewed, as they are in a piece of a skewed population. The skewness of
    a half-normal variable is 1."""
    offsets = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    return bool(np.abs(np.mean(offsets * offsets * offsets, axis=0)).max() < 0.6)


def _belongs(part: Flat, others: list[Flat], theirs: Moments) -> bool:
    """Whether ``part`` continues the flat or cloud of ``others``, whose moments are ``theirs``."""
    first = others[0]
    if part.relations != first.relations:
        return False
    if not part.relations:
        return any(
            np.array_equal(part.levels, other.levels) and _overlap(part, other) for other in others
        )
    union = theirs + part.moments
    varying = np.count_nonzero(union.spread)
    normals = Axes.of(union, part.unit).vectors[varying - part.relations : varying]

    def lies_on_it(flat: Flat) -> bool:
        moments = flat.moments
        offsets = np.vstack([moments.root, moments.mean - union.mean]) @ (normals / flat.unit).T
        # Two levels of two columns lie on some line, which says nothing of the other columns.
        real = np.linalg.svd(normals[:, flat.varies], compute_uv=False)[-1] > 1e-3
        widths = np.linalg.svd(offsets, compute_uv=False)
        return bool(real and (widths <= SAME_FLAT * flat.scatter).all())

    def is_nested(other: Flat) -> bool:
        thin, thick = sorted([part, other], key=lambda flat: flat.thickness)
        is_clear = thick.relations >= 3 and 2 * thick.size > thin.size
        return (
            thick.thickness > (_NESTED_CLEARLY if is_clear else _NESTED) * thin.thickness
            and not _is_most(thin.size, thin.size + thick.size)
            and not thick.is_exact
            and _overlap(part, other)
        )

    return lies_on_it(part) and lies_on_it(first) and not all(map(is_nested, others))


def _overlap(one: Flat, other: Flat) -> bool:
    """Whether two sets of rows run into each other even along Fisher's discriminant."""
    first, second = one.moments, other.moments
    whitening = Density.round(first + second, one.unit).whitening
    direction = whitening @ ((second.mean - first.mean) @ whitening)
    widths = np.linalg.norm(first.root @ direction) + np.linalg.norm(second.root @ direction)
    return bool((second.mean - first.mean) @ direction <= _APART * widths)


def _is_broad(cloud: Moments, table: Moments) -> bool:
    """Whether a cloud is just noise that does not happen to fill a box."""
    widths = np.linalg.svd(
        cloud.root @ Density.round(table, table.unit).whitening, compute_uv=False
    )
    return bool(widths[np.count_nonzero(table.spread) - 1] > _BROAD)
