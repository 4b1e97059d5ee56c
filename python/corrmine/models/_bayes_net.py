"""An unusual Bayesian network of nominal targets."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

from .._core.search import Fit
from ._columns import NUMBER, TEXT, Columns, Fields
from ._model import Model, Views, register
from ._sample import Reading, Sample, Targets


@dataclass(frozen=True)
class BayesNet(Model):
    name = "bayes_net"
    subject = "the dependence structure of {all}"
    needs = "two or more nominal targets"
    target_counts = (2, 10)
    references = ("all",)
    honours = ("groups", "time")

    def reading(self, last: bool) -> Reading:
        return "class"

    def fitted(self) -> Columns:
        return {"distance": NUMBER, "edges": TEXT.listed(), "edges_all": TEXT.listed().unprinted()}

    def values(self, fit: Fit, inside: Callable[[], Sample]) -> list[Any]:
        edges = [f"{start} -> {end}" for start, end in product(inside().names, repeat=2)]
        matrices = (side[-len(edges) :] for side in (fit.own, fit.reference))
        return [fit.own[0], *(list(compress(edges, matrix)) for matrix in matrices)]

    def agrees(self, found: Fields, fresh: Fields, inside: Callable[[], Sample]) -> bool:
        """Whether some link is gained in both, or lost in both."""

        def changes(fields: Fields) -> set[tuple[frozenset[str], bool]]:
            sides = self.both(fields, "edges")
            own, other = ({frozenset(edge.split(" -> ")) for edge in side} for side in sides)
            return {(link, link in own) for link in own ^ other}

        return bool(changes(found) & changes(fresh)) or changes(found) == changes(fresh)

    def sentence(self, targets: Targets, fields: Fields) -> str:
        own, other = (", ".join(edges) or "none" for edges in self.both(fields, "edges"))
        return f"the dependencies are: {own}. In {self.others} they are: {other}."

    def views(self, count: int) -> Views:
        return {"network": {}}


register(BayesNet())
