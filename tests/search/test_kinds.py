"""A narrower range and shifted means are no claims, are explained, and hide nothing."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import corrmine as cm
from benches.search.false_alarms import jaccard, table
from benches.search.tables import TARGETS
from tests.output.tools import Report
from tests.search.naive import MEASURES

X, Y, Z, E = map(pl.col, ("x", "y", "z", "e"))
GROUP = pl.col("c0") == "a"
ARTEFACTS = {
    "common cause": (X + 1.2 * Z, Y - 0.8 * Z),
    "shifted group": (X + 2 * GROUP, Y - 1.5 * GROUP),
    "narrow group": (narrow := X * (1 - 0.7 * GROUP), narrow + 0.7 * E),
}


def made(seed, x, y, rows=6000, rho=lambda t: 0.45):
    z, e = np.random.default_rng([1, seed]).normal(size=(2, rows))
    return table(seed, rows, rho).with_columns(z=z, e=e).with_columns(x=x, y=y).drop("e")


@pytest.mark.parametrize("model", MEASURES)
@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_an_artefact_is_no_claim_and_names_no_idle_column(model, artefact):
    results = [cm.mine(made(seed, *ARTEFACTS[artefact]), TARGETS, model) for seed in range(8)]
    named = [{c.column for s in r.significant for c in s.conditions} for r in results]
    # At 5%, three or more of eight tables have a chance of 0.6%.
    assert sum(bool(result.claims) for result in results) <= 2
    assert sum(not columns <= {"z", "c0"} for columns in named) <= 2


@pytest.mark.parametrize("model", MEASURES)
@pytest.mark.parametrize("artefact", ["common cause", "shifted group"])
def test_an_artefact_hides_no_effect_and_comes_after_it(model, artefact):
    frame = made(0, *ARTEFACTS[artefact], 12_000, lambda t: np.where(t["n1"] < 0.3, -0.1, 0.5))
    [best] = cm.mine(frame, TARGETS, model, top=1)
    assert best.kind == "relation"
    assert jaccard(frame, best, frame["n1"] < 0.3) >= 0.9


@pytest.mark.parametrize(
    ("model", "names", "x", "y"),
    [
        ("mean", "y", X, Y * (1 + 5 * (pl.col("n0") < 0.1))),
        ("slope", TARGETS, X + 2 * GROUP, X + E - 3 * GROUP),
        ("distance", TARGETS, *ARTEFACTS["shifted group"]),
        ("xi", TARGETS, *ARTEFACTS["shifted group"]),
    ],
    ids=["noisier group", "parallel lines", "distance", "xi"],
)
def test_other_models_claim_no_artefact(model, names, x, y):
    frames = (made(seed, x, y, 2000).drop("x" * (names == "y"), strict=False) for seed in range(8))
    assert sum(bool(cm.mine(frame, names, model).claims) for frame in frames) <= 2


def test_a_range_is_explained():
    [found] = cm.mine(made(0, *ARTEFACTS["narrow group"]), TARGETS, "pearson").significant
    assert (found.kind, found.description) == ("range", "c0 = a")
    assert found.sentence.endswith("these rows only span less of x.")


def test_simpsons_paradox_is_named():
    frame = made(0, X + 5 * GROUP, Y - 5 * GROUP)
    result = cm.mine(frame, TARGETS, "pearson")
    assert cm.corr(frame["x"], frame["y"]) < 0
    assert (len(result.claims), result[0].kind) == (0, "shift")
    assert "Simpson's paradox" in result[0].sentence
    assert repr(result).splitlines()[1].startswith("Nothing stands out but")


@pytest.fixture(scope="module")
def mixed():
    """One claim, one shift, and findings that do not stand out."""
    frame = made(0, *ARTEFACTS["shifted group"], 8000, lambda t: np.where(t["n1"] < 0.3, 0, 0.5))
    result = cm.mine(frame, TARGETS)
    assert [s.kind for s in result.significant] == ["relation", "shift"]
    assert len(result) > 2
    return result


def test_every_output_has_claims_then_artefacts_then_a_count(mixed, tmp_path):
    claim, shift, *chance = mixed
    mixed.to_html(tmp_path / "report.html")
    report = Report(tmp_path / "report.html")
    for text in repr(mixed), mixed._repr_html_().replace("&lt;", "<"), report.text:
        lead = "It depends on" if text is report.text else "1 claim stands out"
        parts = lead, claim.description, "shift with c0", f"shown: {len(chance)} "
        places = [text.index(part) for part in parts]
        assert places == sorted(places)
    assert not any(f"{s.description}\n" in repr(mixed) for s in chance)
    assert len(report.filters["sql"]) == 1
    mixed.plot(ax=(ax := Figure().subplots()))
    assert [t.get_text() for t in ax.get_yticklabels()] == [claim.description, shift.description]
    assert all("could be chance" in s.sentence for s in chance)
    assert list(mixed.claims) == [claim]


def test_kinds_and_their_sentences_are_saved(mixed, tmp_path):
    mixed.save(tmp_path / "saved.json")
    loaded = cm.load(tmp_path / "saved.json")
    assert loaded == mixed
    assert loaded.table.equals(mixed.table)
    assert repr(loaded) == repr(mixed)


def test_the_plain_list_has_no_kinds_and_is_printed_whole():
    result = cm.mine(table(0, 500), TARGETS, diverse=False)
    assert "kind" not in result.table.columns
    assert (len(result), len(result.significant)) == (10, 0)
    assert all(subgroup.description in repr(result) for subgroup in result)
