"""Small files with one difficulty each, and the values that a person reads in them."""

import datetime as dt
import gzip
import io
import math
import zipfile

import polars as pl
import pytest

import corrmine as cm
from corrmine.io import ReadWarning, _source
from tests.io.forms import FORMS, workbook

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:.* For decimals",
    "ignore:Left out .* (above the|of comm)",
    "ignore:The file is not Unicode",
)


def read(content, **options):
    return cm.read(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def table(content, **options):
    return read(content, **options).to_dict(as_series=False)


def column(cells, separator=";", **options):
    rows = "".join(f'{index}{separator}"{cell}"\n' for index, cell in enumerate(cells))
    return read(f"id{separator}x\n{rows}", **options)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.5", "1.234"], [1.5, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["950", "1.250"], [950, 1250]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["1,5E-03", ",5"], [0.0015, 0.5]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12,5 %", "3%"], [12.5, 3]),
        (["−2", "3-", "１２"], [-2, -3, 12]),
        (["inf", "-Infinity", "1,5"], [math.inf, -math.inf, 1.5]),
        (["1", "-", "none", "#DIV/0!", "NaN", " "], [1, None, None, None, None, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["$1", "€2"], ["$1", "€2"]),
        (["5%", "0.05"], ["5%", "0.05"]),
        (["1-5", "6-10"], ["1-5", "6-10"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["None", "Some", "N/A"], ["None", "Some", None]),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["N", "N"], ["N", "N"]),
        (["Ja", "nein", "-"], ["yes", "no", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["e\u0301", "é"], ["é", "é"]),
        (["1:05 PM", "12:00:01 am"], [dt.time(13, 5), dt.time(0, 0, 1)]),
        (["13:30", "", " "], [dt.time(13, 30), None, None]),
        (["13:30"] * 60 + ["late"], ["13:30"] * 60 + ["late"]),
        (["50-", "55-"], ["50-", "55-"]),
        (["45:10", "12:30"], ["45:10", "12:30"]),
    ],
)
def test_cells(cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2020/4/3", dt.date(2020, 4, 3)),
        ("03.04.2020", dt.date(2020, 4, 3)),
        ("04/04/2020", dt.date(2020, 4, 4)),
        ("31/12/99", dt.date(1999, 12, 31)),
        ("Friday, April 3rd, 2020", dt.date(2020, 4, 3)),
        ("3 Sept 2020", dt.date(2020, 9, 3)),
        ("4/13/2020 1:05 PM", dt.datetime(2020, 4, 13, 13, 5)),
        ("2020-04-03T01:02:03.25", dt.datetime(2020, 4, 3, 1, 2, 3, 250000)),
        ("2020-04-03T05:30:00+05:30", dt.datetime(2020, 4, 3, tzinfo=dt.UTC)),
        ("2020-04-03 23:00-0100", dt.datetime(2020, 4, 4, tzinfo=dt.UTC)),
    ],
)
def test_dates(cell, expected):
    assert column([cell, ""]) == [expected, None]


def test_an_ambiguous_column_follows_its_neighbours():
    assert table("a;b\n1.234;0,5\n") == {"a": [1234], "b": [0.5]}
    assert table("a;b\n1.234;0.5\n") == {"a": [1.234], "b": [0.5]}
    assert table('a,b\n42.000,"0,5"\n') == {"a": [42000], "b": [0.5]}
    assert table('a,b\n42.000,"1.234,5"\n') == {"a": [42000], "b": [1234.5]}
    assert table('a,b,c\n1.234,"1,2",0.5\n') == {"a": [1.234], "b": ["1,2"], "c": [0.5]}
    assert table("a\tb\n1.234\t1\n")["a"] == [1.234]
    assert table("a,b\n03/04/2020,03/14/2020\n")["a"] == [dt.date(2020, 3, 4)]


def test_options_settle_what_is_ambiguous():
    assert column(["1,234"], decimal=",") == [1.234]
    assert column(["1,234"], decimal=".") == [1234]
    assert column(["1.234"], ",", decimal=",") == [1234]
    assert column(["03/04/05"], date_order="dmy") == [dt.date(2005, 4, 3)]
    assert column(["03/04/05"], date_order="mdy") == [dt.date(2005, 3, 4)]
    assert column(["03/04/05"], date_order="ymd") == [dt.date(2003, 4, 5)]
    assert column(["007", "NA", ""], text_columns="x") == ["007", "NA", None]
    assert table("a,b\nŁ,1\n".encode("cp1250"), encoding="cp1250")["a"] == ["Ł"]
    assert table("p,q\na:b\n1:2\n", separator=":", skip_rows=1) == {"a": [1], "b": [2]}
    assert table("n,400\nx,2\n", header=True) == {"n": ["x"], "400": [2]}
    assert table("a,b\n", header=False) == {"column_1": ["a"], "column_2": ["b"]}


def test_na_values():
    assert column(["-999.0", "1.5", "ask"], na_values=[-999, "ask"]) == [None, 1.5, None]
    assert column(["-999,0", "1,5"], na_values="-999") == [None, 1.5]
    assert column(["9999-12-31", "2020-01-01"], na_values="9999-12-31")[0] is None
    assert column(["Yes", "dk", "no"], na_values="dk") == ["yes", None, "no"]
    assert table("a,b\n0,0\n", na_values={"b": 0}) == {"a": [0], "b": [None]}
    parquet = io.BytesIO()
    pl.DataFrame({"a": pl.Series([-9.9, 1], dtype=pl.Float32)}).write_parquet(parquet)
    assert table(parquet.getvalue(), na_values=-9.9) == {"a": [None, 1]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,a,\n1,2,3\n", {"a": [1], "a_2": [2], "column_3": [3]}),
        ("*,^a.*$,ab\n1,No,\n,,\n", {"*": [1], "^a.*$": ["no"], "ab": [None]}),
        ("n,2019,2020\nx,1,2\n", {"n": ["x"], "2019": [1], "2020": [2]}),
        ("0,1\n5.5,6\n", {"0": [5.5], "1": [6]}),
        ("# x y\n1 2\n# more\n3\t4\n", {"x": [1, 3], "y": [2, 4]}),
        ("# of rooms,b\n1,2\n", {"# of rooms": [1], "b": [2]}),
        ("#,b\n1,2\n", {"#": [1], "b": [2]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"a": [5, 7], "b": [6, 8]}),
        ("Rows,2\n\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("g,g\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("id,tags\n1,a;b;c;d\n2,e;f;g;h\n", {"id": [1, 2], "tags": ["a;b;c;d", "e;f;g;h"]}),
        ("a, m;b, m\n1,5;2,5\n", {"a, m": [1.5], "b, m": [2.5]}),
        ('"a\nb",c\n"x\ny",2\n', {"a b": ["x\ny"], "c": [2]}),
        ('a,"b\n(1,000)"\n1,2\n', {"a": [1], "b (1,000)": [2]}),
        ('a,b\nAda,"Main St\nRye, NY"\n', {"a": ["Ada"], "b": ["Main St\nRye, NY"]}),
        ('a,b\n5" disk,1\nx,2\n', {"a": ['5" disk', "x"], "b": [1, 2]}),
        ("a,b,c\n1,2\n3,4,5,\n", {"a": [1, 3], "b": [2, 4], "c": [None, 5]}),
        ('a,b\n0.5,"1,2"\n1,3\n', {"a": [0.5, 1], "b": ["1,2", "3"]}),
        ("c\n#D9D9D9\n#FF8080\n", {"c": ["#D9D9D9", "#FF8080"]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("full name\nAda B\nCy D\n", {"full name": ["Ada B", "Cy D"]}),
        ("k,v\nsum,1\nmean,2\n", {"k": ["sum", "mean"], "v": [1, 2]}),
        ('```json\n// x\n{"a": 1}\n```\n', {"a": [1]}),
        ('{"a": NaN, "b": 1}\n{"a": 1.5}\n', {"a": [None, 1.5], "b": [1, None]}),
        (
            "@relation r\n@attribute a {1,2}\n@attribute b string\n@data\n1,'x\\'s, y' % z\n?,'?'",
            {"a": ["1", None], "b": ["x's, y", "?"]},
        ),
    ],
)
def test_layouts(content, expected):
    assert table(content) == expected


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("id,tags", "1,a;b;c;d", {"id": 1, "tags": "a;b;c;d"}),
        ("id\tcodes", "1\ta,b,c,d", {"id": 1, "codes": "a,b,c,d"}),
        ("Sales, 2024\n\nname;age", "Li, Wei;40", {"name": "Li, Wei", "age": 40}),
        ("Sales; 2024\n\nx,y,z", "1,2,3", {"x": 1, "y": 2, "z": 3}),
        ("mass, kg;age, y", "1,5;2,5", {"mass, kg": 1.5, "age, y": 2.5}),
        ("a,b\0;c", "1,5;2", {"a,b": 1.5, "c": 2}),
    ],
)
def test_files_that_hold_two_separators(header, row, expected):
    assert read(f"{header}\n" + f"{row}\n" * 40).to_dicts() == [expected] * 40


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("label", ["12 € net", "£5 each", "1½", "×", "Ñandú"])
@pytest.mark.parametrize("form", ["cr.csv", "arff.arff"])
def test_a_symbol_in_every_row(form, label, encoding):
    frame = cm.datasets.housing().head(40).with_columns(label=pl.lit(label))
    assert read(FORMS[form](frame).decode().encode(encoding)).equals(frame)


DAYS = pl.date_range(dt.date(2020, 1, 1), dt.date(2024, 12, 31), eager=True).to_list()


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%Y"])
@pytest.mark.parametrize(
    ("late", "expected"), [("", None), ("NA", None), ("02/02/21", dt.date(2021, 2, 2))]
)
def test_long_columns_of_dates(pattern, late, expected):
    cells = [day.strftime(pattern) for day in DAYS * 2]
    assert column([*cells, late]) == [*DAYS * 2, expected]


def test_long_columns_of_dates_follow_the_rules_of_short_ones():
    rows = "".join(f"{day:%m/%d/%Y},03/04/2020\n" for day in DAYS)
    assert read(f"a,b\n{rows}").row(0) == (dt.date(2020, 1, 1), dt.date(2020, 3, 4))
    assert read(f"a,b\n{rows}", na_values="01/01/2020")["a"][0] is None
    assert read(f"a,b\n{rows}", text_columns=["a", "b"])["a"][0] == "01/01/2020"
    assert column(["03/04/2020"] * 2000, date_order="dmy")[0] == dt.date(2020, 4, 3)
    with pytest.raises(cm.InputError, match="two ways"):
        column(["03/04/2020"] * 2000)


@pytest.mark.parametrize(
    ("late", "expected"),
    [("1.5,x", (1.5, "x")), ("NA,x", (None, "x")), ("1,é", (1, "é")), ('1,5"', (1, '5"'))],
)
def test_a_surprise_far_down(late, expected):
    frame = read(("a,b\n" + "1,x\n" * 100_000 + late).encode("cp1252"))
    assert (frame.height, frame.row(-1)) == (100_001, expected)


@pytest.mark.parametrize(
    ("usual", "late"), [("10:00:00Z", "10:00:00"), ("10:00:00", "10:00:00+02:00")]
)
def test_times_with_and_without_a_zone_are_not_mixed(usual, late):
    with pytest.warns(ReadWarning, match="not a date like the others"):
        frame = read("t\n" + f"2020-01-01T{usual}\n" * 300 + f"2020-01-01T{late}\n")
    assert frame.dtypes == [pl.String]


def test_a_late_thousand_among_decimal_commas():
    assert read("a;b\n" + "1,5;x\n" * 100_000 + "1.234;x")["a"][-1] == 1234


@pytest.mark.parametrize(
    "form", ["clean.csv", "excel.xlsx", "parquet.parquet", "arff.arff", "json-lines.jsonl"]
)
def test_names_that_look_like_patterns_or_code(form):
    names = ["^a.*$", "^b$", "*", "=1+1", "<script>"]
    frame = pl.DataFrame([["x", 1.5, 1, 2, "y"], ["z", -9.0, 3, 4, "w"]], names, orient="row")
    content = FORMS[form](frame)
    result = read(content, na_values={"^b$": -9})
    assert result.columns == names
    assert result.rows() == [("x", 1.5, 1, 2, "y"), ("z", None, 3, 4, "w")]


@pytest.mark.parametrize(
    ("content", "message", "shape"),
    [
        ("a,b\n1,1\n2,2\nask,3\n4,4\n", r"'a'.*row 3 has 'ask'.*na_values", (4, 2)),
        ("d\n" + "2020-01-01\n" * 4 + "2020-02-30\n", r"'d'.*row 5 has '2020-02-30'", (5, 1)),
        ("a,b\nkg,m\n1,2\n3,4\n5,6\n", "under the header", (3, 2)),
        ("k,v\nx,1\ny,2\nTotal,3\n", "under the table", (2, 2)),
        ("1.5,2\n3,4\n", "header=True", (2, 2)),
        ("a,b\nMale,1\nmale,2\n", "'Male' and 'male'", (2, 2)),
    ],
)
def test_notes(content, message, shape):
    with pytest.warns(ReadWarning, match=message):
        assert read(content).shape == shape


ARFF = "@relation r\n@attribute a real\n@data\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("d,x\n01/01/2020,1\n03/04/2020,2\n", {}, r"'d', data row 2.*03/04/2020.*--date-order"),
        ("d,x\n24-01-31,1\n", {}, "date_order='ymd'"),
        ("a;b\n1;5\n2;1,234\n", {}, r"'b', data row 2.*'1,234'.*--decimal"),
        ("a,b\n1,2\n3,4\n5,6,7\n", {}, "Line 4 has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,y\n', {}, "line 3 opens a quote"),
        ('a,b\n"1","0.5"\n"2","', {}, "line 3 opens a quote"),
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n", {"skip_rows": 9}, "no rows"),
        (b"a,b\n\x81,1\n", {}, "Line 2 .*--encoding"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", {}, "not CSV"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], {}, "ended before"),
        (b"(\xb5/\xfd and no more", {}, "Cannot read"),
        (b"PAR1\x15 and no more", {}, "damaged"),
        ('{"a": 1}\n{"a": \n', {}, "Line 2 is not JSON"),
        (ARFF + "1\n2,3\n", {}, "Line 5 has 2 values"),
        (ARFF + "1\nx\n", {}, "'a' has 'x' in data row 2"),
        (ARFF + "{3 1}\n", {}, "Line 4"),
        ("a\n1\n", {"text_columns": "A"}, "Did you mean 'a'"),
        ("a\n1\n", {"separator": "::"}, "one character"),
        ("a\n1\n", {"encoding": "klingon"}, "Unknown encoding"),
        ("a\n1\n", {"sheet": 1}, "not a workbook"),
    ],
)
def test_refusals(content, options, message):
    with pytest.raises(cm.InputError, match=message):
        read(content, **options)


def test_paths(tmp_path):
    (tmp_path / "sales [1].csv").write_text("a\n1\n")
    assert cm.read(tmp_path / "sales [1].csv").item() == 1
    with pytest.raises(cm.InputError, match=r"Did you mean 'sales \[1\].csv'"):
        cm.read(tmp_path / "sales [2].csv")
    with pytest.raises(cm.InputError, match="Cannot read"):
        cm.read(tmp_path)


def test_a_workbook_keeps_every_digit():
    values = [0.1234567890123456, 1e-12, 1e22, 1.234]
    book = workbook({"s": [["x", "y"], *([value, "1,5"] for value in values), ["n/a", 2.125]]})
    expected = {"x": [*values, None], "y": [1.5] * 4 + [2.125]}
    assert table(book) == expected
    assert table(book, decimal=",") == expected


def test_thousands_typed_as_text_in_a_workbook():
    book = workbook({"s": [["x", "y"], ["6.000", "2.125"], ["1.234,5", "1.001"]]})
    assert table(book) == table(book, decimal=",") == {"x": [6000, 1234.5], "y": [2125, 1001]}


@pytest.mark.parametrize("form", ["excel-97.xls", "open-document.ods"])
def test_other_workbooks_keep_digits_booleans_and_times(form):
    row = (0.1234567890123456, 1e-12, True, dt.datetime(2020, 1, 2, 3, 4, 5))
    frame = pl.DataFrame([row] * 12, list("abcd"), orient="row")
    assert read(FORMS[form](frame)).equals(frame)


@pytest.mark.parametrize("form", ["parquet.parquet", "arrow.arrow", "arrow-stream.arrows"])
def test_a_columnar_file_that_is_cut_short(form):
    content = FORMS[form](cm.datasets.wages().head(20))
    for size in range(16, len(content) - 16, 97):
        with pytest.raises(cm.InputError, match=r"damaged|no rows"):
            read(content[:size])


def test_a_workbook_with_a_stray_cell_or_no_cells():
    book = workbook({"s": [["a", "b"], [1, 2], [3, 4], [5, 6, *[None] * 1000, 0.1234567890123]]})
    assert read(book).rows() == [(1, 2, None), (3, 4, None), (5, 6, 0.1234567890123)]
    with pytest.raises(cm.InputError, match="no rows"):
        read(workbook({"s": []}))


def test_a_workbook_with_a_damaged_directory():
    book = workbook({"s": [["a"], [1]]})
    with pytest.raises(cm.InputError, match="damaged"):
        read(book[:-4] + b"\x7e" + book[-3:])


def test_times_and_booleans_in_a_workbook():
    row = [dt.time(3, 4), dt.datetime(2020, 1, 2, 3), True, 1]
    assert read(workbook({"s": [list("abcd"), row]})).row(0) == tuple(row)


def test_sheets():
    book = workbook({"first": [["a"], [1]], "2024": [["b"], [2]]})
    assert table(book, sheet="2024") == table(book, sheet=2) == {"b": [2]}
    with pytest.warns(ReadWarning, match="Sheet 'first'"):
        assert table(book) == {"a": [1]}
    with pytest.raises(cm.InputError, match="Did you mean 'first'"):
        read(book, sheet="frist")


def test_small_files_that_stand_for_vast_ones(monkeypatch):
    out = io.BytesIO()
    small = io.BytesIO(workbook({"s": [["a"], [1]]}))
    with zipfile.ZipFile(small) as book, zipfile.ZipFile(out, "w") as vast:
        for name in book.namelist():
            vast.writestr(name, book.read(name).replace(b'A2"', b'XFD1048576"'))
    with pytest.raises(cm.LimitError, match="stray cells"):
        read(out.getvalue())
    monkeypatch.setattr(_source, "MAX_UNPACKED", 1000)
    with pytest.raises(cm.LimitError, match="unpacks"):
        read(gzip.compress(b"1\n" * 1000))
