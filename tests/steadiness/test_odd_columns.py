"""Columns and tables that are valid, but seldom seen."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest

import corrmine as cm
from corrmine.cli import main
from tests.output.tools import by_duckdb, by_polars, by_source, planted

DATA = planted("x", "y", "g", "a").drop("ab")
INSIDE = DATA["g"] == "a"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us"), pl.Datetime("ms", "Asia/Tokyo")])
def test_an_infinite_date(dtype, sign, tmp_path, capsys):
    far = sign * (2**31 - 1 if dtype == pl.Date else 2**63 - 1)
    until = pl.Series(np.where(INSIDE, far, 19_000 + np.arange(200) % 3)).cast(dtype)
    data = DATA.drop("g").with_columns(until=until)
    found = cm.mine(data, ("x", "y"), permutations=0, depth=1)
    rows = by_polars(data, found[0].expr)
    assert rows in (INSIDE.arg_true().to_list(), (~INSIDE).arg_true().to_list())
    assert by_source(data, found[0].code) == rows
    assert dtype != pl.Date or by_duckdb(data, found[0].sql) == rows
    assert found.validate(data)["size"][0] == len(rows)
    found.to_html(tmp_path / "report.html")
    data.write_ipc(path := tmp_path / "t")
    for options in ("clusters --labels", "corr --columns x y --by until"):
        with pytest.raises(SystemExit, match="0"):
            main([*options.split()[:1], str(path), *options.split()[1:]])
        assert "infinity" in capsys.readouterr().out


def test_the_clusterers_take_every_kind_of_table():
    numbers = DATA.select("x", "y")
    expected = cm.CorrelationModel().fit(numbers).equations_
    tables = [
        numbers.to_numpy(structured=True),
        numbers.to_arrow().to_reader(),
        duckdb.from_arrow(numbers.to_arrow()),
        numbers.to_pandas().astype(object),
        numbers.to_pandas().convert_dtypes(),
    ]
    for table in tables:
        assert cm.CorrelationModel().fit(table).equations_ == expected
    for names, known in ((["a", "a"], ["a", "a_2"]), (["a", 1], ["a", "1"])):
        model = cm.CorrelationModel().fit(pd.DataFrame(numbers.to_numpy(), columns=names))
        assert list(model.feature_names_in_) == known


@pytest.mark.parametrize("method", [cm.COPAC, cm.ERiC])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_identical_rows_stay_together(method, offset):
    points = np.random.default_rng(0).random((5, 3)) + offset
    labels = method().fit_predict(points.repeat(400, axis=0)).reshape(5, 400)
    assert sorted(map(set, labels), key=min) == [{label} for label in range(5)]


def test_printing_passes_no_terminal_escape():
    name = "\x1b[2Jx"
    data = planted(name, "y", "\x1b[1mg", "\x1b[0ma").drop("ab")
    found, line = cm.mine(data, (name, "y"), permutations=0), {name: range(50), "y": range(50)}
    fitted = [cm.CorrelationModel().fit(line), cm.CorrelationClustering().fit(line)]
    fitted.append(cm.CorrelationClassifier().fit(line, [name, "b"] * 25))
    for shown in (found, found[0], *fitted):
        assert "\\x1b" in str(shown)
        assert "\x1b" not in str(shown) + repr(shown)


def test_reports_from_several_threads_leave_the_settings_alone(tmp_path):
    found = cm.mine(DATA, ("x", "y"), permutations=0, top=1)

    def write(number):
        found.to_html(path := tmp_path / f"{number}.html")
        return path.read_bytes()

    with matplotlib.rc_context({"font.size": 17}), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(write, range(3))) == {write(3)}
        assert matplotlib.rcParams["font.size"] == 17
