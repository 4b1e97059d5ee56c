"""The frame around every command, tried on a small command of its own."""

import csv
import io
import json
import re
import signal
import subprocess
import sys
from typing import Annotated

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from corrmine.cli import corr, main
from corrmine.cli._app import build
from corrmine.cli._shared import Data, Format, FormatOption, emit, spreadsheet_csv
from corrmine.io import as_frame
from corrmine.tables import get_column


def show(
    data: Data,
    columns: Annotated[list[str] | None, typer.Option()] = None,
    output: FormatOption = Format.json,
):
    """Print a table.

    Examples:
      corrmine show a.csv
      corrmine show b.csv
    """
    data = as_frame(data, columns)
    table = pl.DataFrame([get_column(data, name) for name in columns or data.columns])
    emit(table, " ".join(table.columns), output)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("a,b,c\n1,-999,x\n2,5,y\n")
    return lambda line, **more: CliRunner().invoke(build({"show": show}), line, **more)


@pytest.mark.parametrize(
    "line",
    [
        "show t.csv --columns b a",
        "show --columns b a t.csv",
        "show --columns=b a --format json t.csv",
        "show t.csv --columns b --columns a",
        "show --columns b a -- t.csv",
    ],
)
def test_a_list_option_takes_several_values(run, line):
    assert json.loads(run(line).stdout) == [{"b": -999, "a": 1}, {"b": 5, "a": 2}]


def test_help_keeps_the_lines_of_its_examples(run):
    text = run("show --help").stdout
    assert "show [OPTIONS] FILE\n" in text
    assert "corrmine show a.csv\n" in text
    assert "--na-values" in text
    assert "Exit codes" in run("--help").stdout


def help_of(command, capsys):
    """Each panel of a command's help, with the options in it as they are shown."""
    with pytest.raises(SystemExit):
        main([command, "--help"])
    panels = re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", capsys.readouterr().out, re.M)
    return {title: re.findall(r"^  (\S.*?)(?:  |$)", body, re.M) for title, body in panels}


@pytest.mark.parametrize("command", ["mine", "scan", "clusters", "corr", "demo"])
def test_help_names_values_in_short_panels(command, capsys):
    panels = help_of(command, capsys)
    assert "--format table|csv|json" in panels["Output"]
    assert max(map(len, panels.values())) <= 10
    for shown in (option for options in panels.values() for option in options):
        assert not re.search(r"[<\[]|TEXT|INTEGER|FLOAT", shown)


def test_help_groups_the_options_of_a_search(capsys):
    panels = help_of("mine", capsys)
    assert "--targets NAME..." in panels["Options"]
    assert "--depth N" in panels["Search"]
    assert "--corr-range LOW HIGH" in panels["Limits on results"]
    assert "--na-values VALUE..." in panels["Reading the file"]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("show t.csv --columns aa", 1, "Did you mean 'a'"),
        ("show nowhere.csv", 1, "nowhere.csv"),
        ("show t.csv --colour", 2, "No such option"),
        ("show", 2, "FILE"),
    ],
)
def test_a_mistake_gives_a_message_and_a_code(run, line, code, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr


def test_text_stays_text_in_a_spreadsheet():
    texts = ["=1+1", "+x", "-x", "@x", " =x", "a=b"]
    table = pl.DataFrame({"=h": texts, "^a.*$": [-1.5] * 6, "*": [[text, "z"] for text in texts]})
    table = table.with_columns(e=pl.col("=h").cast(pl.Categorical))
    header, *rows = csv.reader(io.StringIO(spreadsheet_csv(table)))
    assert header == ["'=h", "^a.*$", "*", "e"]
    safe = ["'=1+1", "'+x", "'-x", "'@x", "' =x", "a=b"]
    assert rows == [[text, "-1.5", f"{text}; z", text] for text in safe]


def test_a_cell_cannot_drive_the_terminal(capsys):
    emit(pl.DataFrame(), "a\x1b[2Jb\nc", Format.table)
    assert capsys.readouterr().out == "a\\x1b[2Jb\nc\n"


def endless():
    script = (
        "from corrmine.cli._app import build\n"
        "def go():\n"
        "    while True: print('row')\n"
        "build({'go': go})(['go'])"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", script], **pipes)
    assert process.stdout.readline().strip() == b"row"
    return process


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes")
def test_a_closed_pipe_is_quiet():
    with endless() as process:
        process.stdout.close()
        assert (process.wait(10), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_is_quiet():
    with endless() as process:
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=10)[1], process.returncode) == (b"", 130)


def test_the_readers_options_reach_the_reader(run):
    result = run("show t.csv --na-values -999 y --text-columns a")
    rows = [{"a": "1", "b": None, "c": "x"}, {"a": "2", "b": 5, "c": None}]
    assert json.loads(result.stdout) == rows


def test_standard_input_with_a_note(run):
    result = run("show - --format csv", input="1;2\n3;4\n")
    assert result.stdout == "column_1,column_2\n1,2\n3,4\n"
    assert result.stderr.startswith("Note: The first row looks like data")


@pytest.mark.parametrize(("columns", "kind"), [("x y", "Error: "), ("x z", "Note: ")])
def test_a_word_among_numbers_is_told_once(columns, kind):
    rows = "".join(f"{i},{'oops' if i == 7 else i},{i % 5}\n" for i in range(30))
    app = build({"corr": corr.command})
    result = CliRunner().invoke(app, f"corr - --columns {columns}", input="x,y,z\n" + rows)
    [line] = result.stderr.splitlines()
    assert line.startswith(kind)
    assert "Data row 8 has 'oops'" in line
