import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from benches.models import cases

PENGUINS = cm.datasets.penguins()


def test_the_bills_of_penguins_reverse_within_a_species():
    found = cm.scan(PENGUINS)
    table = found.table
    bills = table.filter(x="bill_length_mm", y="bill_depth_mm", description="species = Chinstrap")
    [row] = bills.iter_rows(named=True)

    def rho(frame):
        return stats.spearmanr(frame.select(row["x"], row["y"]).drop_nulls()).statistic

    assert row["reversal"]
    assert row["p_adjusted"] < 0.001
    assert row["corr_all"] == pytest.approx(rho(PENGUINS))
    assert row["corr"] == pytest.approx(rho(PENGUINS.filter(species="Chinstrap")))
    assert row["corr_all"] < 0 < row["corr"]
    assert row["kind"] == "shift"
    assert "Simpson's paradox" in found[table.rows().index(bills.row(0))].sentence
    assert list(found.claims) == list(found[: len(found.claims)])
    assert found.claims.table["score"].is_sorted(descending=True)
    assert table["kind"].is_in(["range", "shift"]).sum() <= 3
    assert table.group_by("x", "y").len()["len"].max() <= 2


@pytest.mark.parametrize("model", ["pearson", "kendall", "hyperplane"])
def test_a_scan_merges_the_searches_of_its_pairs(model):
    options = {"model": model, "diverse": False, "depth": 2, "permutations": 0}
    frame = PENGUINS.with_columns(pl.col("body_mass_g").shift(30))
    found = cm.scan(frame, top=100, per_pair=3, **options)
    assert (found.n_pairs, len(found)) == (10, 30)
    for pair, rows in found.table.group_by("x", "y"):
        alone = cm.mine(frame, pair, top=3, **options).table
        assert rows["score"].to_list() == pytest.approx(alone["score"].to_list())
        assert (rows["p_adjusted"] >= alone["p_adjusted"]).all()
    assert all(frame.filter(subgroup.expr).height == subgroup.size for subgroup in found)


def test_both_orders_are_tried_where_order_matters():
    frame, _, inside = cases.planted("xi", 1000, 0)
    found = cm.scan(frame, ["y", "x"], "xi", depth=2)
    assert (found.n_pairs, found[0].x, found[0].y) == (2, "x", "y")
    assert cases.overlap(frame, found[0], inside) > 0.7


@pytest.mark.parametrize("permutations", [0, 40])
def test_p_adjusted_accounts_for_all_pairs(permutations):
    alarms = 0
    for seed in range(20):
        frame = pl.DataFrame(cases.descriptors(np.random.default_rng(seed), 150, 6, 1))
        found = cm.scan(frame, model="pearson", depth=1, permutations=permutations)
        alarms += bool(found.significant)
    assert alarms <= 3


def test_pairs_that_cannot_be_searched_are_named():
    frame = PENGUINS.with_columns(
        body_mass_kg=pl.col("body_mass_g") / 1000,
        sparse=pl.when(pl.int_range(pl.len()) < 10).then(pl.int_range(pl.len()) % 4),
    )
    found = cm.scan(frame, depth=1, permutations=0)
    assert "body_mass_g and body_mass_kg are in an exact monotone relation" in found.notes[0]
    assert any("sparse: Too few rows" in note for note in found.notes)
    assert found


def test_holdout_and_validate():
    found = cm.scan(PENGUINS, holdout=0.3)
    assert found.correction == "holdout"
    assert found.validate(PENGUINS)["size"].equals(found.table["size"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "mean"}, "A scan pairs columns"),
        ({"columns": ["year"]}, "two or more"),
        ({"columns": ["year", "species"]}, "species"),
        ({"per_pair": 0}, "per_pair must be at least 1"),
        ({"against": "yaer"}, "Did you mean 'year'"),
        ({"against": []}, "against"),
        ({"max_hours": 0}, "max_hours must be above 0"),
        ({"dept": 2}, "Did you mean 'depth'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cm.CorrmineError, match=message):
        cm.scan(PENGUINS, **options)


def test_command(tmp_path):
    PENGUINS.write_csv(path := tmp_path / "penguins.csv")
    command = [sys.executable, "-m", "corrmine", "scan", path, "--per-pair", "1", "--format", "csv"]
    table = pl.read_csv(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    assert table["description"].equals(cm.scan(PENGUINS, per_pair=1).table["description"])
    assert table.select("x", "y").is_unique().all()
