"""The refusal of a scan that would take hours."""

from .._core import search as core
from ..errors import LimitError
from . import _screen
from ._pairs import Pairs
from ._study import Study
from ._workers import Workers

# The default search of one statistic, as measured on noise with one core of a Zen 5. Columns that
# move each other's means take several times as long.
_NANOS_PER_CELL = 15.0
_NANOS_PER_ROW = 500.0
_NANOS_PER_DESCRIPTOR = 1.3e5


def refuse_hours(study: Study, pairs: Pairs, screened: bool, max_hours: float) -> None:
    """Raise if the estimated time, which never depends on a clock, is above ``max_hours``."""
    search, threads = study.search, study.threads
    settings, rows, descriptors = search.settings, search.sample.rows, len(search.columns)
    targets, work = study.first_workload(pairs)
    statistics = core.count_estimands(search.built(targets, threads), threads)
    fitted = rows * (_NANOS_PER_ROW + _NANOS_PER_CELL * descriptors)
    fitted += _NANOS_PER_DESCRIPTOR * descriptors
    each = statistics * fitted if statistics and settings.diverse else work.nanos
    shuffles = 0 if settings.permutations == "auto" else settings.permutations
    searches = _screen.wave_size(search, pairs) if screened else len(pairs) * (1 + shuffles)
    nanos = searches * each / Workers(search, threads, None).cores
    hours = (nanos + (_screen.nanos(search, pairs) / threads if screened else 0)) / 3600e9
    if hours > max_hours:
        advice = (
            ""
            if screened
            else " Here every pair is searched: only a correlation with a sign is screened first, "
            "and only in the default search without adjust, weights or permutations."
        )
        raise LimitError(
            f"A scan of {len(pairs):,} pairs with {descriptors:,} descriptors and {rows:,} rows "
            f"would take about {hours:,.{2 if hours < 10 else 0}f} hours, and max_hours is "
            f"{max_hours:g}. Pair fewer columns, pair them all with a few (against), name the "
            f"descriptors, take a sample of the rows, or raise max_hours.{advice}"
        )
