"""What a workbook's XML declares and its parser does not pass on."""

import re
import zipfile
from xml.etree.ElementTree import fromstring

from ..errors import LimitError
from ._source import MAX_CELLS, MAX_UNPACKED, Source

Merge = tuple[int, int, int, int]  # Top, left, bottom and right, counted from 0.
Times = dict[tuple[int, int], str]  # By row and column.


def check_size(source: Source) -> None:
    """Refuse a sheet with cells so far apart that its grid would not fit in memory."""
    if source.read(2) != b"PK":
        return
    with source.stream() as stream, zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise LimitError(f"It unpacks to more than {MAX_UNPACKED >> 30} GiB.")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if stated and _cells(stated) <= MAX_CELLS:
                continue
            # The stated range counts cells that are only formatted, which take no memory.
            if _cells(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name))) > MAX_CELLS:
                raise LimitError(
                    f"A sheet spans more than {MAX_CELLS:,} cells. "
                    "Delete any stray cells far from the table."
                )


def merges_and_times(source: Source, sheet: str) -> tuple[list[Merge], Times]:
    """The merged cells of an xlsx or ods sheet, and the times of an ods sheet."""
    if source.read(2) != b"PK":
        return [], {}
    with source.stream() as stream, zipfile.ZipFile(stream) as archive:
        if "content.xml" in archive.namelist():
            return _open_document(archive.read("content.xml"), sheet)
        tabs = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        tab = next(tab for tab in tabs if tab.get("name") == sheet)
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        path = next(a.attrib["Target"] for a in links if a.get("Id") in tab.attrib.values())
        xml = archive.read(path[1:] if path.startswith("/") else f"xl/{path}")
    found = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', xml)
    return [(int(t) - 1, _place(a), int(b) - 1, _place(z)) for a, t, z, b in found], {}


def _open_document(xml: bytes, sheet: str) -> tuple[list[Merge], Times]:
    merges, times, top = [], Times(), 0
    tables = fromstring(xml if re.search(rb"time-value|-spanned", xml) else "<none/>")
    own = (table for table in tables.iterfind(".//{*}table") if sheet in table.attrib.values())
    for row in (row for table in own for row in table.iterfind(".//{*}table-row")):
        rows, left = next((int(v) for k, v in row.items() if k.endswith("rows-repeated")), 1), 0
        for cell in ({key.rpartition("}")[2]: v for key, v in cell.items()} for cell in row):
            copies = int(cell.get("number-columns-repeated", 1))
            down, across = (int(cell.get(f"number-{k}-spanned", 1)) for k in ("rows", "columns"))
            if down * across > 1:
                merges.append((top, left, top + down - 1, left + across - 1))
            # The format has one type for both: a time of day is a duration under 24 hours.
            if time := cell.get("time-value"):
                time = re.sub(r"^PT(\d+)H(\d\d)M([\d.]+)S$", r"\1:\2:\3", time)
                times |= {(top + r, left + c): time for r in range(rows) for c in range(copies)}
            left += copies
        top += rows
    return merges, times


def _place(letters: bytes) -> int:
    return int(sum((code - 64) * 26**power for power, code in enumerate(reversed(letters)))) - 1


def _cells(corners: list[tuple[bytes, bytes]]) -> int:
    width = max(map(_place, {letters for letters, _ in corners}), default=0) + 1
    return width * max((int(row) for _, row in corners), default=0)
