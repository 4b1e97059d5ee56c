"""Where the pieces of a search run: in this process, or on the cluster that joblib points to."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from .._cluster import cluster_cores
from .._runtime import Report, active_client, share_of
from ._search import Search


class Workers:
    """Runs methods of one :class:`Search`, which each worker keeps until the ``with`` ends."""

    def __init__(self, search: Search, threads: int, report: Report | None) -> None:
        self.search, self.threads, self._report = search, threads, report
        self._client = active_client()
        self._shared: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shared and self._client.status == "running":
            self._client.unregister_worker_plugin(self._shared)

    @property
    def distributed(self) -> bool:
        return self._client is not None

    @property
    def cores(self) -> int:
        return cluster_cores(self._client) if self.distributed else self.threads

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
                method(
                    self.search,
                    *piece,
                    self.threads,
                    share_of(self._report, start + place * step, step),
                )
                for place, piece in enumerate(pieces)
            ]
        from ._dask import SharedSearch, run_pieces

        if self._shared is None:
            plugin = SharedSearch(self.search)
            self._client.register_plugin(plugin)
            self._shared = plugin.name
        report = share_of(self._report, start, stage[1] - stage[0])
        return run_pieces(self._client, self._shared, method, pieces, report)
