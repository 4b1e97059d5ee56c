"""A class that only its own file knows works everywhere, and searching loads no heavy library."""

import subprocess
import sys
from dataclasses import dataclass

import pytest

import corrmine as cm
from corrmine.models._model import MODELS, Model
from tests.output.tools import Report


@dataclass(frozen=True)
class Level(Model):
    """The core's mean, under other names."""

    name = statistic = quantity = "level"
    subject = "the usual level of {all}"
    target_counts = (1, 1)
    has_interval = True

    def spec(self, targets):
        return {"name": "mean", "against_all": False}


def test_a_new_class_needs_no_other_file(monkeypatch, tmp_path, capsys):
    from matplotlib.figure import Figure

    from corrmine.cli import main

    monkeypatch.setitem(MODELS, "level", Level())
    monkeypatch.chdir(tmp_path)
    houses = cm.datasets.housing()
    found = cm.mine(houses, "price", "level", depth=1, top=2, permutations=0)
    best = found[0]
    assert best.level == pytest.approx(houses.filter(best.expr)["price"].mean())
    assert (
        cm.evaluate(houses, "price", best.expr, "level").level_complement == best.level_complement
    )
    assert repr(found).startswith("Usual level of price")
    assert "the usual level of price is" in best.sentence
    found.plot(ax=(ax := Figure().subplots()))
    assert ax.get_xlabel().startswith("level")
    found.to_html("report.html")
    assert best.sentence in Report(tmp_path / "report.html").text

    houses.write_csv("houses.csv")
    line = "mine houses.csv --targets price --model level --depth 1 --top 2 --permutations 0"
    with pytest.raises(SystemExit, match="0"):
        main([*line.split(), "--save", "saved.json"])
    assert "level_rest" in capsys.readouterr().out
    assert cm.load("saved.json") == found


def test_a_search_loads_no_heavy_library():
    script = (
        "import sys, corrmine as cm\n"
        "print(cm.mine(cm.datasets.housing(), ('lotsize', 'price'), depth=1))\n"
        "assert not {'matplotlib', 'scipy', 'sklearn', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
