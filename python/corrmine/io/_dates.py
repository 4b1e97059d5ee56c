"""Dates and times in their usual spellings."""

import datetime as dt
import re
from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ._options import setting

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": "9"}
_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9])(?:[.,](?<part>[0-9]+))?)?"
    r"\s?(?<half>[ap]m)?"
)
_TIME = f"^{_CLOCK}$"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>[0-9]{4}|[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?"
    r"(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(?<c>[0-9]{4}|[0-9]{1,2})"
    rf"(?:(?:t|,? +){_CLOCK} ?"
    r"(?<zone>z|utc|gmt|(?<sign>[-+])(?<zh>[0-9]{2}):?(?<zm>[0-9]{2})?)?)?$"
)
_SAMPLE = 1000
_EXCEL_DAY_ZERO = dt.date(1899, 12, 31)


@dataclass
class Dates:
    """A column of dates, under each order of day, month and year that fits the most cells."""

    text: pl.Series
    readings: dict[str, pl.Series]

    def first_misfit(self) -> int | None:
        """The first row that holds something else than a date."""
        values = next(iter(self.readings.values()))
        rows = (values.is_null() & self.text.is_not_null()).arg_true()
        return rows[0] if rows.len() else None


def find_uniform(text: pl.Series, order: str | None) -> Dates | None:
    """A long column as dates, if all are written like 31/12/2020, which Polars parses quickly."""
    if text.len() <= _SAMPLE or order == "ymd":
        return None
    first = text.first(ignore_nulls=True)
    if not (found := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}", str(first))):
        return None
    forms = {"dmy": found[1].join(["%d", "%m", "%Y"]), "mdy": found[1].join(["%m", "%d", "%Y"])}
    sample = text.gather_every(text.len() // _SAMPLE).drop_nulls()
    fitting = [
        candidate
        for candidate in ([order] if order else forms)
        if not sample.str.to_date(forms[candidate], strict=False).has_nulls()
    ]
    if len(fitting) != 1:
        return None
    parse = pl.first().str.to_date(forms[fitting[0]], strict=False, cache=False)
    days = text.to_frame().lazy().select(parse).collect().to_series()
    # Polars takes a stray 31/12/20 for the year 20.
    if days.null_count() > text.null_count() or (days < dt.date(1000, 1, 1)).any():
        return None
    is_custom = found[1] == "." and fitting == ["dmy"]  # It says nothing of the other columns.
    return Dates(text, {"" if is_custom else fitting[0]: days})


def find_dates(text: pl.Series, order: str | None) -> Dates | None:
    """The column as dates or times, if at least four in five of its cells are."""
    sample = text.drop_nulls().head(50).str.to_lowercase()
    is_date = 5 * sample.str.contains(_DATE).sum() >= 4 * sample.len()
    is_time = sample.str.contains(_TIME).all()
    if found := re.match(r"\d{4}-\d\d-\d\d([t ])\d\d:\d\d:[\d.]+[-+z]", sample[0]):
        # Programs write this form by the million, and Polars' own parser is the quicker.
        form = f"%Y-%m-%d{found[1].upper()}%H:%M:%S%.f%#z"
        moments = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
        if moments.null_count() == text.null_count():
            return Dates(text, {"": moments})
    if is_date:
        readings = _read_dates(text, order)
    elif is_time:
        clock = text.str.to_lowercase().str.extract_groups(_TIME).struct.unnest()
        time = pl.when(pl.col("hour").is_not_null()).then(_microseconds() * 1000).cast(pl.Time)
        readings = {"": clock.select(time).to_series()}
        if readings[""].null_count() > text.null_count():
            return None  # Perhaps minutes and seconds.
    else:
        return None
    least = min(values.null_count() for values in readings.values())
    if 5 * (text.len() - least) < 4 * text.count():
        return None
    return Dates(
        text, {k: v.alias(text.name) for k, v in readings.items() if v.null_count() == least}
    )


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _microseconds() -> pl.Expr:
    """The time of day, or null for an hour that no clock shows."""
    hour, half = _number("hour").fill_null(0), pl.col("half")
    hour = (
        pl.when(half.is_null() & (hour < 24))
        .then(hour)
        .when(half.is_not_null() & (hour <= 12))
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    )
    seconds = (hour * 60 + _number("minute").fill_null(0)) * 60 + _number("second").fill_null(0)
    part = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return seconds * 1_000_000 + part


def _read_dates(text: pl.Series, order: str | None) -> dict[str, pl.Series]:
    distinct = text.drop_nulls().unique(maintain_order=True)
    parts = distinct.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    a, b, c, mark = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("mark")
    named_a, named_b = a.str.contains("[a-z]"), b.str.contains("[a-z]")
    short = (a.str.len_bytes() < 4) & (c.str.len_bytes() < 4)
    # 1.2.10 is a version, and 1 2 10 a list.
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    other = ~(named_a | named_b) & ((mark == " ") | (short & (mark == ".") & ~padded))

    orders = [order] if order else ["dmy", "mdy"]
    if not order and parts.select((short & (mark == "-") & ~named_a & ~named_b).any()).item():
        orders.append("ymd")
    zoned = parts["zone"][0] is not None
    offset = (_number("zh") * 60 + _number("zm").fill_null(0)).fill_null(0) * 60_000_000
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)

    readings = {}
    for candidate in orders:
        year_first = (a.str.len_bytes() == 4) & ~named_a | (short & ~named_a & (candidate == "ymd"))
        month_first = named_a | (~year_first & ~named_b & (candidate == "mdy"))
        year = pl.when(year_first).then(a).otherwise(c)
        century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
        iso = pl.concat_str(
            pl.when(year.str.len_bytes() == 2)
            .then(century + year)
            .when(year.str.len_bytes() == 4)
            .then(year),
            pl.when(month_first).then(a).otherwise(b).replace(_MONTH_NUMBERS),
            pl.when(year_first).then(c).when(month_first).then(b).otherwise(a),
            separator="-",
        )
        day = pl.when(~other).then(iso).str.to_date("%Y-%m-%d", strict=False)
        moment = (day.cast(pl.Int64) * 86_400_000_000 + _microseconds() - offset).cast(
            pl.Datetime("us")
        )
        if zoned:
            moment = pl.when(pl.col("zone").is_not_null()).then(moment).dt.replace_time_zone("UTC")
        else:
            moment = pl.when(pl.col("zone").is_null()).then(moment)
        values = parts.select(moment).to_series()
        readings[candidate] = text.replace_strict(distinct, values, default=None)
    # No country writes the month first with points.
    dotted = parts.select((mark == ".").all()).item()
    if not order and dotted and readings["dmy"].null_count() <= readings["mdy"].null_count():
        return {"": readings["dmy"]}
    return readings


def settle(columns: list[Dates]) -> list[pl.Series]:
    """The values of ``columns``. One that fits two orders follows the others in its file."""
    shown = {next(iter(c.readings)) for c in columns if len(c.readings) == 1} - {""}
    settled = []
    for column in columns:
        fitting = [order for order in column.readings if order in shown]
        first, *others = fitting or column.readings
        for other in others:
            rows = column.readings[first].ne_missing(column.readings[other]).arg_true()
            if rows.len():
                raise InputError(
                    f"In column {column.text.name!r}, data row {rows[0] + 1}, the date "
                    f"{column.text[rows[0]]!r} can be read in two ways. Name the order of day, "
                    f"month and year: {setting('date_order', first)} or "
                    f"{setting('date_order', other)}."
                )
        settled.append(column.readings[first])
    return settled


def narrow(moments: pl.Series) -> pl.Series:
    """Naive datetimes as dates if all are at midnight, or as times if none has a day."""
    for part in (moments.head(100), moments):
        if not (part.dt.time() == dt.time()).all():
            break
    else:
        return moments.dt.date()
    latest = moments.max()
    if isinstance(latest, dt.datetime) and latest.date() == _EXCEL_DAY_ZERO:
        return moments.dt.time() if (moments.dt.date() == _EXCEL_DAY_ZERO).all() else moments
    return moments
