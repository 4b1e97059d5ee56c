import io
import json

import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from corrmine.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cm.datasets.housing().write_csv("houses.csv")

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return ended.value.code, *capsys.readouterr()

    return run


def test_demo_prints_the_housing_subgroups(run):
    code, out, err = run("demo")
    assert code == 0
    houses = cm.datasets.housing()
    sides = (houses.filter(fullbase=answer).select("stories", "price") for answer in ("yes", "no"))
    own, rest = (f"{stats.spearmanr(side).statistic:.3f}" for side in sides)
    assert "out from chance (p_adjusted < 0.05)" in out.splitlines()[1]
    assert out.splitlines()[4].split()[3:] == [own, rest, "relation", "fullbase", "=", "yes"]
    assert "546 rows" in err


def test_csv_and_json_hold_the_result_table(run):
    line = "mine houses.csv --targets lotsize price --model kendall --permutations 30 --top 4"
    line += " --exclude garage aircon --min-size 0.05 --corr-range -1 0.9 --no-diverse"
    options = {"permutations": 30, "top": 4, "exclude": ["garage", "aircon"], "min_size": 0.05}
    expected = cm.mine(
        "houses.csv",
        ("lotsize", "price"),
        "kendall",
        diverse=False,
        corr_range=(-1, 0.9),
        **options,
    ).table
    assert pl.read_csv(io.StringIO(run(f"{line} --format csv")[1])).equals(expected)
    assert json.loads(run(f"{line} --format json")[1]) == expected.to_dicts()


def test_a_mistake_is_one_message_and_an_exit_code(run):
    code, out, err = run("mine houses.csv --targets lotsize prize")
    assert (code, out) == (1, "")
    assert "Did you mean 'price'" in err
    assert "Traceback" not in err
