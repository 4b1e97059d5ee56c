"""Ways to save a table that must all read as the clean file does.

``FORMS`` maps a file name to a function from a frame to the file's bytes, and ``save`` writes one.
"""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import zipfile
from compression import zstd
from itertools import cycle

import pandas as pd
import polars as pl
import xlsxwriter
import xlwt

TITLE = [["Übersicht, 1987 – all rows"], ["Exported", "2024-01-31"], []]


def grid(frame, number=str, date=str, word=str, missing=""):
    def spell(value):
        if value is None:
            return missing
        if isinstance(value, dt.date):
            return date(value)
        return word(value) if isinstance(value, str) else number(value)

    return [frame.columns, *([spell(value) for value in row] for row in frame.rows())]


def text(rows, separator=",", end="\n", encoding="utf-8", **more):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, **more).writerows(rows)
    return out.getvalue().encode(encoding)


def clean(frame):
    return text(grid(frame))


def marks(group, decimal, spec=","):
    return lambda value: format(value, spec).translate({ord(","): group, ord("."): decimal})


def answers(yes, no):
    spellings = {"yes": cycle(yes), "no": cycle(no)}
    return lambda word: next(spellings[word]) if word in spellings else word


def scattered(rows):
    """The rows with empty ones among and under them, and empty columns among and beside them."""
    wide = [["", *row[:2], "", *row[2:], ""] for row in rows]
    blank = [""] * len(wide[0])
    return [*wide[:5], [], *wide[5:300], blank, *wide[300:], blank, []]


def with_footer(frame):
    total = [column.sum() if column.dtype.is_numeric() else "" for column in frame]
    return text([*grid(frame), ["Total", *total[1:]], [], ["Source: a survey"]])


def late_point(frame):
    rows = grid(frame)
    rows[-1] = [f"{cell}.0" if cell.isdigit() else cell for cell in rows[-1]]
    return text(rows)


def binary(write):
    def form(frame):
        out = io.BytesIO()
        write(frame, out)
        return out.getvalue()

    return form


def workbook(sheets):
    out = io.BytesIO()
    options = {"default_date_format": "yyyy-mm-dd", "in_memory": True, "strings_to_formulas": False}
    with xlsxwriter.Workbook(out, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return out.getvalue()


def old_workbook(frame, out):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("Data")
    for index, row in enumerate(TITLE + cells(frame)):
        for column, cell in enumerate(row):
            sheet.write(index, column, cell, *[day] * isinstance(cell, dt.date))
    book.save(out)


def open_document(frame, out):
    padded = [row + [None] * (frame.width - len(row)) for row in TITLE + cells(frame)]
    rows = pd.DataFrame(padded, dtype=object)
    rows.to_excel(out, engine="odf", header=False, index=False)


def cells(frame):
    return [frame.columns, *map(list, frame.rows())]


def zipped(frame, out):
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", clean(frame))


def arff(frame, word=str, sparse=False):
    lines = ["% A comment", "@RELATION table", ""]
    for column in frame:
        kind = "date yyyy-MM-dd" if column.dtype == pl.Date else "numeric"
        if column.dtype == pl.String:
            kind = "{" + ", ".join(map(word, sorted(set(column) - {None}))) + "}"
        lines.append(f"@attribute '{column.name}' {kind}")
    lines.append("@data")
    for row in grid(frame, word=word, missing="?")[1:]:
        entries = (f"{index} {cell}" for index, cell in enumerate(row) if cell != "0")
        lines.append("{" + ", ".join(entries) + "}" if sparse else ",".join(row))
    return "\n".join(lines).encode()


def with_missing(spelling):
    return lambda f: text(grid(f, missing=spelling))


def with_dates(pattern, separator=","):
    return lambda f: text(grid(f, date=lambda day: day.strftime(pattern)), separator)


FORMS = {
    "clean.csv": clean,
    "semicolons.csv": lambda f: text(grid(f), ";"),
    "tabs.tsv": lambda f: text(grid(f), "\t"),
    "pipes.txt": lambda f: text(grid(f), "|"),
    "blanks.txt": lambda f: text(grid(f, missing="NA"), " ").replace(b" ", b"  "),
    "sep-line.csv": lambda f: b"sep=;\r\n" + text(grid(f), ";", "\r\n"),
    "quoted.csv": lambda f: text(grid(f), quoting=csv.QUOTE_ALL),
    "decimal-commas.csv": lambda f: text(grid(f, marks("", ",")), ";"),
    "quoted-decimal-commas.csv": lambda f: text(grid(f, marks("", ","))),
    "thousands-commas.csv": lambda f: text(grid(f, marks(",", "."))),
    "thousands-commas.tsv": lambda f: text(grid(f, marks(",", ".")), "\t"),
    "thousands-points.csv": lambda f: text(grid(f, marks(".", ",")), ";"),
    "thousands-points-and-cents.csv": lambda f: text(grid(f, marks(".", ",", ",.2f")), ";"),
    "thousands-spaces.csv": lambda f: text(grid(f, marks("\u202f", ",")), ";"),
    "thousands-apostrophes.csv": lambda f: text(grid(f, marks("'", ".")), ";"),
    "byte-order-mark.csv": lambda f: text(grid(f), encoding="utf-8-sig"),
    "windows-1252.csv": lambda f: text(TITLE + grid(f), ";", "\r\n", "cp1252"),
    "utf-16.txt": lambda f: text(grid(f), "\t", "\r\n", "utf-16"),
    "utf-16-no-mark.csv": lambda f: text(grid(f), encoding="utf-16-be"),
    "crlf.csv": lambda f: text(grid(f), end="\r\n"),
    "cr.csv": lambda f: text(grid(f), end="\r"),
    "mixed-line-ends.csv": lambda f: (
        text(grid(f)[:400], end="\r\n") + text(grid(f)[400:], end="\r")
    ),
    "title-rows.csv": lambda f: text(TITLE + grid(f)),
    "comments.csv": lambda f: b"# One, two\n#\n" + clean(f),
    "footer.csv": with_footer,
    "row-numbers.csv": lambda f: text([n or "", *row] for n, row in enumerate(grid(f))),
    "empty-rows-and-columns.csv": lambda f: text(scattered(grid(f))),
    "padded.csv": lambda f: text([f" {cell}\xa0 " for cell in row] for row in grid(f)),
    "padded-quotes.csv": lambda f: text(grid(f), quoting=csv.QUOTE_ALL).replace(b'","', b'" , "'),
    "missing-na.csv": with_missing("NA"),
    "missing-excel.csv": with_missing("#N/A"),
    "missing-null.csv": with_missing("null"),
    "missing-question.csv": with_missing("?"),
    "yes-no-cases.csv": lambda f: text(grid(f, word=answers(["Yes", "YES", "yes"], ["NO", "No"]))),
    "y-n.csv": lambda f: text(grid(f, word=answers("Yy", "Nn"))),
    "dates-day-first.csv": with_dates("%d/%m/%Y"),
    "dates-month-first.csv": with_dates("%m/%d/%y"),
    "dates-points.csv": with_dates("%d.%m.%Y", ";"),
    "dates-month-names.csv": with_dates("%B %d, %Y"),
    "dates-excel.csv": with_dates("%d-%b-%y"),
    "dates-midnight.csv": with_dates("%Y-%m-%d 00:00:00"),
    "late-point.csv": late_point,
    "gzip.csv.gz": lambda f: gzip.compress(text(grid(f), ";")),
    "bzip2.csv.bz2": lambda f: bz2.compress(clean(f)),
    "xz.csv.xz": lambda f: lzma.compress(clean(f), preset=0),
    "zstd.csv.zst": lambda f: zstd.compress(clean(f)),
    "zip.zip": binary(zipped),
    "parquet.parquet": binary(pl.DataFrame.write_parquet),
    "arrow.arrow": binary(pl.DataFrame.write_ipc),
    "arrow-stream.arrows": binary(pl.DataFrame.write_ipc_stream),
    "json-lines.jsonl": binary(pl.DataFrame.write_ndjson),
    "json-array.json": binary(pl.DataFrame.write_json),
    "excel.xlsx": lambda f: workbook({"Data": cells(f)}),
    "excel-untidy.xlsx": lambda f: workbook({"Notes": TITLE, "Data": TITLE + scattered(cells(f))}),
    "excel-as-text.xlsx": lambda f: workbook({"Data": grid(f)}),
    "excel-97.xls": binary(old_workbook),
    "open-document.ods": binary(open_document),
    "arff.arff": arff,
    "arff-quoted.arff": lambda f: arff(f, repr),
    "arff-sparse.arff.gz": lambda f: gzip.compress(arff(f, repr, sparse=True)),
}


def save(frame, name, folder):
    """Write ``frame`` into ``folder`` in the form called ``name``, and return the path."""
    path = folder / name
    path.write_bytes(FORMS[name](frame))
    return path
