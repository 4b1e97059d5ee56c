"""The reader's three promises, over seeded tables saved in many forms."""

import datetime as dt
import io
import random
import warnings
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from odf import number, opendocument, style
from odf import table as ods

import corrmine as cm
from tests.io.forms import text, workbook

SAVERS = {
    "commas": text,
    "semicolons": lambda rows: text(rows, ";", "\r\n", "cp1252"),
    "tabs": lambda rows: text(rows, "\t", "\r\n", "utf-16"),
    "pipes": lambda rows: text(rows, "|", "\r\r\n"),
    "workbook": lambda rows: workbook({"s": rows}),
}
seeds = pytest.mark.parametrize("seed", range(12))
forms = pytest.mark.parametrize("form", SAVERS)


def read(content, **options):
    """The table, and its notes as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = cm.read(io.BytesIO(content), **options)
    return table, "\n".join(str(warning.message) for warning in caught)


# 1. Every line is a row, the header, blank, or named in a note.

HEADER = ["shop", "visits", "sales"]
ABOVE = [[], [["Yearly report"], []], [["Source", "survey"], ["Year", "2024"], []], [["# By hand"]]]
UNDER_HEADER = [[], [], [["-", "people", "euros"]]]
REMARKS = [[], [["Prepared by the finance office"]], [[], ["Exported", "today"], ["Confidential"]]]
TOTALS = [None, "", "Total", "All shops", "Insgesamt", "Total général"]


def shops(rng):
    rows = [
        [f"s{n}", rng.randint(5, 90), rng.randint(9, 999) / 4] for n in range(rng.randint(12, 260))
    ]
    for row in rng.sample(rows, 2) + rows[: rng.randint(0, 1)]:
        row[1:] = rng.choice([["", ""], ["NA", "NA"], ["n.d.", "n.d."]])
    return rows


@forms
@seeds
def test_every_line_is_a_row_or_is_named(seed, form):
    rng = random.Random(seed)
    data = shops(rng)
    above, units, remarks = (rng.choice(kind) for kind in (ABOVE, UNDER_HEADER, REMARKS))
    label = rng.choice(TOTALS)
    sums = [sum(row[c] for row in data if not isinstance(row[c], str)) for c in (1, 2)]
    totals = [] if label is None else [[label, *sums]]
    cut, gap = rng.randint(1, len(data) - 1), rng.choice([[], [[]], [[], HEADER], [HEADER]])
    body = [*data[:cut], *gap, *data[cut:], *[[]] * rng.randint(0, 1), *totals]
    content = SAVERS[form]([*above, HEADER, *units, *body, *remarks])
    table, notes = read(content, na_values="n.d.")
    assert table.columns == HEADER
    assert table.rows() == [(s, *(None if isinstance(v, str) else v for v in r)) for s, *r in data]
    for row in filter(None, above + units + remarks + totals):
        assert repr(str(next(filter(None, row)))).strip("'") in notes


@seeds
def test_a_stray_quote_swallows_no_line(seed):
    rng = random.Random(seed)
    rows = [[str(n), f"part{n}", str(rng.randint(1, 9))] for n in range(rng.choice([40, 400]))]
    first, second = sorted(rng.sample(range(len(rows)), 2))
    rows[first][1] = rng.choice(['"big', '5" wide'])
    rows[second][1] = rng.choice(['12"', "plain", 'a "b" c'])
    content = "\n".join(map(",".join, [["id", "name", "n"], *rows])).encode()
    try:
        outcome = read(content)[0]["name"].to_list()
    except cm.InputError as error:
        outcome = str(error)
    assert outcome == [row[1] for row in rows] or f"line {first + 2} opens a quote" in outcome


@pytest.mark.parametrize("seed", range(60))
def test_no_row_of_a_plain_table_is_taken_for_a_total(seed):
    rng = random.Random(seed)
    draws = [lambda: rng.randint(0, 3), lambda: round(rng.gauss(0, 1), 1), rng.random]
    draws.append(lambda: round(rng.paretovariate(1.5), 2))
    draw = rng.choice(draws)
    rows = sorted([draw(), draw()] for _ in range(rng.randint(8, 60)))
    table, notes = read(text([["a", "b"], *rows]))
    assert (table.height, notes) == (len(rows), "")


def test_subtotals_and_an_average_go_with_their_total():
    block = [[f"s{n}", n + 1, 2 * n] for n in range(9)]
    nested = [*block, ["Nord", 45, 72], *block, ["Süd", 45, 72], ["Alle", 90, 144]]
    for rows in (nested, [*block, *block, ["Mittel", 5, 8], ["Σ", 90, 144]]):
        table, notes = read(text([HEADER, *rows]))
        assert table.rows() == list(map(tuple, block * 2))
        assert all(repr(row[0]) in notes for row in rows if row not in block)


@seeds
def test_subtotals_go_without_a_total_and_on_either_side_of_their_parts(seed):
    rng, rows, data = random.Random(seed), [], []
    for size in [5, *(rng.randint(1, 9) for _ in range(rng.randint(2, 40)))]:
        block = [[f"s{n}", rng.randint(0, 90), rng.randint(9, 999) / 4] for n in range(size)]
        summed = [rng.choice(["Nord", ""]), *(sum(row[c] for row in block) for c in (1, 2))]
        rows += [summed, *block] if seed % 2 else [*block, summed]
        data += block
    table, notes = read(text([HEADER, *rows]))
    assert table.rows() == list(map(tuple, data))
    assert f"Left out {len(rows) - len(data)} rows of totals" in notes


@forms
@pytest.mark.parametrize(("label", "digits"), [("Mittelwert", 2), ("", 15), ("ø", 3)])
def test_a_row_of_means_goes_with_what_follows_it(label, digits, form):
    rng = random.Random(digits)
    data = [[f"s{n}", rng.randint(5, 90), rng.randint(9, 999) / 4] for n in range(37)]
    means = [round(sum(row[c] for row in data) / 37, digits) for c in (1, 2)]
    table, notes = read(SAVERS[form]([HEADER, *data, [label, *means], ["SD", 24.1, 70.3]]))
    assert table.rows() == list(map(tuple, data))
    assert "2 rows of totals or means" in notes


def test_doses_that_add_up_in_every_block_are_no_subtotals():
    rows = [[dose, 10 * dose, 50 + n] for n in range(18) for dose in (0, 0.2, 0.4, 0.6)]
    assert read(text([["dose", "cost", "plot"], *rows]))[0].height == 72


def test_someone_who_ticks_the_middle_throughout_is_no_row_of_means():
    rng = random.Random(0)
    rows = [*([rng.randint(1, 5) for _ in range(15)] for _ in range(200)), [3] * 15]
    assert read(text([list("abcdefghijklmno"), *rows]))[0].height == 201


@pytest.mark.parametrize("footer", [["Confidential"], ["Rows", 30], ["N=30"]])
def test_a_short_footer_goes_and_a_doubtful_one_is_named(footer):
    data = [[f"s{n}", n % 7, n % 5, n % 3, n] for n in range(30)]
    table, notes = read(text([list("abcde"), *data, footer]))
    assert table.rows() == list(map(tuple, data))
    assert repr(footer[0]) in notes
    table, notes = read(text([list("abcde"), *data, footer + [""] * (5 - len(footer))]))
    assert table.height == 31
    assert f"{footer[0]!r}, has few values. If it is a remark, pass skip_footer=1" in notes


@pytest.mark.parametrize("top", ['id,"name,n', '"Report\nid,name,n', 'id,name,"n'])
@pytest.mark.parametrize("closing", [0, 1, 20, None])
def test_a_stray_quote_above_the_data_swallows_no_line(top, closing):
    rows = [f"{n},{'12' + chr(34) if n == closing else 'bolt'},{n % 7}" for n in range(40)]
    with pytest.raises(cm.InputError, match="line 1 opens a quote"):
        read("\n".join([top, *rows]).encode())


@pytest.mark.parametrize("first", [["n.d.", "n.d."], ["<LOD", "ND"]])
def test_a_first_row_of_missing_values_is_no_row_of_units(first):
    assert read(text([["a", "b"], first, *([n, n % 4] for n in range(20))]))[0].height == 21


def test_a_total_at_the_top_and_the_option_that_keeps_it():
    content = text([["area", "n"], ["World", 150], *([f"c{n}", 10] for n in range(15))])
    assert read(content)[0]["n"].to_list() == [10] * 15
    assert read(content, skip_footer=0)[0].height == 16
    assert read(content, skip_footer=2)[0].height == 14


# 2. No conversion loses or changes a value.


def day(rng):
    return dt.date(2021, 1, 1) + dt.timedelta(rng.randint(0, 999))


def same(cell):
    return cell, cell


# Each gives a cell and its meaning: for most rows, and for one odd row anywhere in the column.
KINDS = {
    "three decimals": (lambda r: (f"{(v := r.randint(1000, 9999) / 1000):.3f}", v), ("7", 7)),
    "a code for missing": (
        lambda r: (f"{(v := r.randint(100, 999) / 100):.3f}", v),
        ("-999", -999),
    ),
    "19 digits": (lambda r: (str(v := 1444500102198300820 + r.randint(0, 99)), v), ("7", 7)),
    "20 digits": (lambda r: same(str(r.randint(1, 99))), same("89445001021983040821")),
    "postal codes": (lambda r: same(str(r.randint(1000, 99999))), same("01067")),
    "diagnoses": (lambda r: same(r.choice(["038.1", "250.01", "008.45"])), same("038.10")),
    "sections": (lambda r: same(f"{r.randint(1, 2)}.{r.randint(1, 3)}"), same("1.10")),
    "ticked answers": (lambda r: same(r.choice(["1,2", "1,3", "2,4", "3", "3,5"])), same("2")),
    "a third answer": (lambda r: same(r.choice(["yes", "no"])), same("none")),
    "dates": (lambda r: (str(v := day(r)), v), ("31.01.2024", dt.date(2024, 1, 31))),
}


@forms
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "height"), [(0, 30), (1, 300), (2, 2100)])
def test_a_column_keeps_its_values_wherever_its_odd_cell_is(seed, height, kind, form):
    rng, (usual, odd) = random.Random(seed), KINDS[kind]
    pairs = [usual(rng) for _ in range(height)]
    pairs[rng.randrange(height * 9 // 10, height)] = odd
    rows = [[f"{rng.randint(100, 300) / 10}", cell] for cell, _ in pairs]
    table, _ = read(SAVERS[form]([["t", "x"], *rows]))
    assert table["x"].to_list() == [meaning for _, meaning in pairs]


@forms
@pytest.mark.parametrize("height", [1, 300])
@pytest.mark.parametrize("cell", ["13/02/24", "13-02-24", "13.02.24", "03/04/2024"])
def test_a_date_with_two_readings_is_refused(cell, height, form):
    content = SAVERS[form]([["n", "d"], *([n, "2024-02-01"] for n in range(height)), [0, cell]])
    with pytest.raises(cm.InputError, match=f"row {height + 1}, '{cell}'.*--date-order"):
        read(content)
    assert read(content, date_order="dmy")[0]["d"][-1].year == 2024


def test_nanoseconds_are_kept():
    table, _ = read(b"t\n2020-01-01 00:00:00.000000001\n2020-01-01 00:00:00.000000002\n")
    assert table["t"].dt.nanosecond().to_list() == [1, 2]


# 3. What a format declares is obeyed.

PATTERNS = {"dd/MM/yy": "%d/%m/%y", "yyyyMMdd": "%Y%m%d", "yy-MM-dd'T'HH:mm": "%y-%m-%dT%H:%M"}


@seeds
def test_arff_levels_and_date_patterns(seed):
    rng = random.Random(seed)
    levels = rng.sample(["none", "yes", "Y", "n", "NA", "TRUE", "01", "1", "-"], 2)
    pattern, form = rng.choice(list(PATTERNS.items()))
    rows = [(rng.choice([*levels, None]), day(rng)) for _ in range(5)]
    head = (
        f'@relation r\n@attribute a {{{",".join(levels)}}}\n@attribute d date "{pattern}"\n@data\n'
    )
    body = "".join(f"{level or '?'},{date:{form}}\n" for level, date in rows)
    assert read((head + body).encode())[0].rows() == rows


def as_xlsx(rows, merged):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.add_worksheet("cover")
        sheet = book.add_worksheet()
        styles = [book.add_format({"num_format": code}) for code in ("[h]:mm:ss", "h:mm:ss")]
        sheet.merge_range(0, 1, 0, 4, "A title")
        sheet.write_row(1, 1, ["site", "worked", "start", "code"])
        for index, (site, worked, start, code) in enumerate(rows):
            if index % merged == 0:
                sheet.merge_range(index + 2, 1, index + 1 + merged, 1, site)
            sheet.write_datetime(index + 2, 2, worked, styles[0])
            sheet.write_datetime(index + 2, 3, start, styles[1])
            sheet.write_string(index + 2, 4, code)
    return out.getvalue()


def as_xls(rows, merged):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("s")
    styles = [xlwt.easyxf(num_format_str=code) for code in ("[h]:mm:ss", "h:mm:ss")]
    for place, name in enumerate(["site", "worked", "start", "code"]):
        sheet.write(0, place, name)
    for index, (site, worked, start, code) in enumerate(rows, 1):
        if (index - 1) % merged == 0:
            sheet.write_merge(index, index + merged - 1, 0, 0, site)
        sheet.write(index, 1, worked / dt.timedelta(days=1), styles[0])
        sheet.write(index, 2, start, styles[1])
        sheet.write(index, 3, code)
    book.save(out)
    return out.getvalue()


def as_ods(rows, merged):
    book, sheet, out = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="s"), io.BytesIO()
    book.spreadsheet.addElement(sheet)

    def add(*cells):
        sheet.addElement(row := ods.TableRow())
        for cell in (ods.TableCell(), *cells):
            row.addElement(cell)

    def word(value, **more):
        return ods.TableCell(valuetype="string", stringvalue=value, **more)

    book.automaticstyles.addElement(number.TimeStyle(name="hours", truncateonoverflow="false"))
    span = style.Style(name="span", family="table-cell", datastylename="hours")
    book.automaticstyles.addElement(span)

    def time(seconds, **more):
        value = f"PT{seconds // 3600:02}H{seconds // 60 % 60:02}M{seconds % 60:02}S"
        return ods.TableCell(valuetype="time", timevalue=value, **more)

    sheet.addElement(gap := ods.TableRow(numberrowsrepeated=2))
    gap.addElement(ods.TableCell())
    add(*map(word, ["site", "worked", "start", "code"]))
    for index, (site, worked, start, code) in enumerate(rows):
        first = ods.CoveredTableCell() if index % merged else word(site, numberrowsspanned=merged)
        worked = time(int(worked.total_seconds()), stylename=span)
        add(first, worked, time(start.hour * 3600), word(code))
    book.write(out)
    return out.getvalue()


@pytest.mark.parametrize("save", [as_xlsx, as_xls, as_ods])
@pytest.mark.parametrize("seed", range(6))
def test_durations_times_text_and_merged_cells_of_a_workbook(seed, save):
    rng = random.Random(seed)
    merged, longest = (
        rng.choice([2, 3, 4]),
        rng.choice([80_000, 10**7]),
    )
    spans = [dt.timedelta(seconds=rng.randrange(longest)) for _ in range(12)]
    rows = [
        (f"site {n // merged}", span, dt.time(rng.randint(1, 23)), f"0{rng.randint(100, 999)}")
        for n, span in enumerate(spans)
    ]
    assert read(save(rows, merged))[0].rows() == rows


def arrow_stream(table, out):
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write_table(table)


def arrow_file(table, out):
    with pa.ipc.new_file(out, table.schema) as writer:
        writer.write_table(table)


def saved(write, table):
    write(table, out := io.BytesIO())
    return out.getvalue()


columnar = pytest.mark.parametrize("write", [pq.write_table, arrow_file, arrow_stream])
ZONES = ["Europe/Oslo", dt.timezone(dt.timedelta(hours=-3)), dt.timezone(dt.timedelta(hours=5.5))]


@columnar
@pytest.mark.parametrize("seed", range(6))
def test_a_saved_pandas_frame_reads_as_it_does_in_memory(seed, write):
    rng = random.Random(seed)
    levels = rng.sample(["low", "mid", "high", "top"], 4)
    labels = [rng.choice([*levels[1:], None]) for _ in range(9)]
    moments = pd.date_range("2024-03-30", periods=9, freq="7h", tz=ZONES[seed % 3])
    columns = {"level": pd.Categorical(labels, levels, seed < 4), "at": moments}
    frame = pd.DataFrame(columns, index=rng.sample(range(99), 9))
    for table in (read(saved(write, pa.table(frame)))[0], cm.io.as_frame(frame)):
        assert table.columns == ["level", "at"]
        assert table["level"].dtype == (pl.Enum(levels) if seed < 4 else pl.Categorical)
        assert table["level"].to_list() == labels
        assert [at.isoformat() for at in table["at"]] == [at.isoformat() for at in moments]


@columnar
def test_an_index_with_a_name_is_data_and_is_pointed_out(write):
    frame = pd.DataFrame({"x": [1.5, 2.5]}, pd.Index([1990, 2005], name="year"))
    table, notes = read(saved(write, pa.table(frame)))
    assert table.to_dict(as_series=False) == {"x": [1.5, 2.5], "year": [1990, 2005]}
    assert "'year' was pandas' index" in notes


def test_a_pytz_zone_is_kept():
    zone = pytest.importorskip("pytz").timezone("Asia/Tokyo")
    moments = [zone.localize(dt.datetime(2024, 1, 1, 9))]
    for column in (moments, pd.Series(moments)):
        assert cm.io.as_frame({"at": column})["at"].dt.hour().to_list() == [9]


@columnar
def test_types_that_polars_lacks_stop_nothing(write, capfd):
    odd = {
        "wide": pa.array([Decimal(10**30 + 1), None], pa.decimal256(50)),
        "views": pa.array([[1], None], pa.list_view(pa.int8())),
        "span": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
    }
    for name in list(odd)[: 1 if write is pq.write_table else 3]:
        table = pa.table([[1, 2], [3, 4], odd[name]], ["x", "x", name])
        for frame in (read(saved(write, table))[0], cm.io.as_frame(table)):
            assert frame.columns == ["x", "x_2", name]
            assert frame[name][0] == 10**30 + 1 if name == "wide" else frame[name].count() == 1
    assert "panic" not in capfd.readouterr().err


def test_an_interval_from_duckdb_stops_nothing(tmp_path):
    import duckdb

    query, path = duckdb.sql("select 1 as x, interval 3 day as i"), tmp_path / "t.parquet"
    query.write_parquet(str(path))
    assert cm.read(path)["x"].to_list() == cm.io.as_frame(query)["x"].to_list() == [1]


# Exports that people mine.

ANSWERS = "".join(f"{9000 + n},{'FM'[n % 2]},{n % 5 + 1},{n % 3 + 1}\n" for n in range(12))
COUNTRIES = "".join(f'"Land {n}","L{n}","","{n}.5","{n % 4}",\n' for n in range(12))
EXPORTS = {
    "Qualtrics": (
        'id,Q1,Q2,Q3\nID,Sex?,Age?,Mood?\n"{""a"":1}","{""b"":1}","{""c"":1}","{""d"":1}"\n'
        + ANSWERS,
        {"id": 9000, "Q1": "F", "Q2": 1, "Q3": 1},
    ),
    "SurveyMonkey": (
        "id,Sex,Rank these,\n,Response,Fig,Plum\n" + ANSWERS,
        {"id": 9000, "Sex": "F", "Rank these: Fig": 1, "Rank these: Plum": 1},
    ),
    "Eurostat": (
        "unit,geo\\TIME_PERIOD\t2021 \t2020 \n"
        + "".join(f"PC,A{n}\t{n}.5 p\t{n if n % 3 else ':'} \n" for n in range(12)),
        {"unit,geo\\TIME_PERIOD": "PC,A0", "2021": 0.5, "2020": None},
    ),
    "World Bank": (
        '\ufeff"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n'
        '"Country Name","Country Code","1960","1961","1962",\n' + COUNTRIES,
        {"Country Name": "Land 0", "Country Code": "L0", "1960": None, "1961": 0.5, "1962": 0},
    ),
    "DataBank": (
        "Name,Code,2019 [YR2019],2020 [YR2020]\n"
        + "".join(f"Land {n},L{n},{n or '..'},{n}.5\n" for n in range(12))
        + ",,,\n,,,\nData from database: Indicators,,,\nLast Updated: 06/28/2024,,,\n",
        {"Name": "Land 0", "Code": "L0", "2019 [YR2019]": None, "2020 [YR2020]": 0.5},
    ),
    "write.table": (
        "x kind\n" + "".join(f"{n + 1} {n}.5 {'ab'[n % 2]}\n" for n in range(12)),
        {"x": 0.5, "kind": "a"},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(name):
    content, first = EXPORTS[name]
    table, _ = read(content.encode())
    assert (table.height, table.row(0, named=True)) == (12, first)


def test_text_that_is_not_unicode_is_shown_as_it_was_read():
    content = "a,city\n1,Łódź\n".encode("cp1250")
    assert "'£ódŸ' is garbled, name its encoding with encoding= (--encoding)" in read(content)[1]
    assert read(content, encoding="cp1250")[1] == ""
