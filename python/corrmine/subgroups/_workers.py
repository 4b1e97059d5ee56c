"""Where the pieces of a search run: in this process, or on the cluster that joblib points to."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from .._runtime import Report
from ._search import Search

_BAR_UNITS = 10_000


class Workers:
    """Runs methods of one :class:`Search`, which each worker receives once."""

    def __init__(self, search: Search, threads: int, report: Report | None) -> None:
        self.search, self.threads, self._report = search, threads, report
        # Without joblib loaded, nobody can have chosen a backend.
        joblib = sys.modules.get("joblib")
        self._client = joblib and getattr(joblib.parallel.get_active_backend()[0], "client", None)
        self._remote: Any = None

    @property
    def distributed(self) -> bool:
        return self._client is not None

    def run(
        self,
        method: Callable[..., Any],
        pieces: Sequence[tuple[Any, ...]],
        stage: tuple[float, float],
    ) -> list[Any]:
        """``method(search, *piece, threads, report)`` for each piece, while the progress bar moves
        from the first share in ``stage`` to the second."""
        start, step = stage[0], (stage[1] - stage[0]) / len(pieces)
        if not self.distributed or len(pieces) == 1:
            return [
                method(self.search, *piece, self.threads, self._part(start + place * step, step))
                for place, piece in enumerate(pieces)
            ]
        from joblib import Parallel, delayed

        if self._remote is None:
            assert self._client is not None
            # A copy on every worker, so that the loss of one loses nothing.
            [self._remote] = self._client.scatter([self.search], broadcast=True, hash=False)
        # Dask runs a task on each core already, and joblib's thread limits do not reach Rust.
        tasks = (delayed(method)(self._remote, *piece, 1, None) for piece in pieces)
        results = []
        report = self._part(start, stage[1] - stage[0])
        for result in Parallel(n_jobs=-1, batch_size=1, return_as="generator")(tasks):
            results.append(result)
            if report:
                report(len(results), len(pieces))
        return results

    def _part(self, start: float, share: float) -> Report | None:
        report = self._report
        if report is None:
            return None
        return lambda done, total: report(
            int(_BAR_UNITS * (start + share * done / max(total, 1))), _BAR_UNITS
        )
