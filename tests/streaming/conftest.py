import pytest

from corrmine.streaming import _opening, _samples


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Tables of some 100,000 rows then take the paths of those of many millions."""
    monkeypatch.setattr(_opening, "SAMPLE_ROWS", 12_000)
    monkeypatch.setattr(_samples, "_RESERVOIR_ROWS", 40_000)
