"""No command destroys its input or one of its own outputs."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

import corrmine as cm
from corrmine.cli import main
from corrmine.cli._shared import Format, emit

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and /dev/stdout")
MINE = "--targets lotsize price --depth 1 --top 1 --permutations 0"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cm.datasets.housing().write_csv("h.csv")
    before = (tmp_path / "h.csv").read_bytes()
    yield
    assert (tmp_path / "h.csv").read_bytes() == before


def command(line, **streams):
    arguments = [sys.executable, "-m", "corrmine", *line.split()]
    return subprocess.run(arguments, stderr=subprocess.PIPE, text=True, **streams)


@posix
@pytest.mark.parametrize(
    ("line", "role"),
    [
        (f"mine h.csv {MINE} --report h.csv", "the input"),
        (f"mine h.csv {MINE} --save ./soft", "the input"),
        ("scan hard --save h.csv", "the input"),
        ("clusters h.csv --report h.csv", "the input"),
        (f"mine h.csv {MINE} --save out --report ./out", "the file of --save"),
    ],
)
def test_an_output_that_is_another_file_is_refused(line, role, capsys):
    os.symlink("h.csv", "soft")
    os.link("h.csv", "hard")
    with pytest.raises(SystemExit, match="1"):
        main(line.split())
    assert f"it is also {role}" in capsys.readouterr().err
    assert not os.path.exists("out")


def test_redirected_streams_count_as_files():
    with open("h.csv") as source, open("h.csv", "a") as appended, open("out", "w") as out:
        assert "also the input" in command(f"mine - {MINE} --save h.csv", stdin=source).stderr
        assert "goes to the input" in command("corr h.csv", stdout=appended).stderr
        assert "standard output" in command("demo --report out", stdout=out).stderr


@posix
@pytest.mark.parametrize(("mode", "kept"), [("a", "earlier\n"), ("w", "")])
def test_saving_to_standard_output_adds_to_it(mode, kept, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open("log", mode) as log:
        assert command(f"mine h.csv {MINE} --save /dev/stdout", stdout=log).returncode == 0
    text = (tmp_path / "log").read_text()
    saved, end = json.JSONDecoder().raw_decode(text, len(kept))
    assert text.startswith(kept)
    assert saved["format"] == "corrmine-result"
    assert text[end:].strip()


@posix
def test_a_closed_pipe_loses_no_file():
    reader, writer = os.pipe()
    os.close(reader)
    done = command(f"mine h.csv {MINE} --format csv --save r.json", stdout=writer)
    os.close(writer)
    assert (done.returncode, cm.load("r.json").targets) == (141, ("lotsize", "price"))


def test_nested_and_binary_columns_are_printed(capsys):
    table = pl.DataFrame({"s": [{"a": b"z"}, None], "b": [b"\xff", None], "l": [[[1], [2]], None]})
    emit(table, "", Format.csv)
    assert capsys.readouterr().out == 's,b,l\n"{""a"":""7a""}",ff,"[[1],[2]]"\n,,\n'
    emit(table, "", Format.json)
    assert json.loads(capsys.readouterr().out)[0] == {"s": {"a": "7a"}, "b": "ff", "l": [[1], [2]]}
