"""Dates, times and durations in their usual spellings."""

import datetime as dt
import re
from typing import Literal

import polars as pl

from ._options import Readings

_CLOCK = r"(?<clock>[0-9]{1,2}:[0-9]{2}(?::[0-5][0-9](?:[.,][0-9]+)?)?(?:\s?[ap]m)?)"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>[0-9]{4}|[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?"
    r"(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(?<c>[0-9]{4}|[0-9]{1,2})"
    rf"(?:(?:t|,? +){_CLOCK} ?"
    r"(?<zone>z|utc|gmt|(?<sign>[-+])(?<h>[0-9]{2}):?(?<m>[0-9]{2})?)?)?$"
)
_SPAN = r"^(?<sign>-?)(?:pt(?:([0-9]+)h)?(?:([0-9]+)m)?|([0-9]{1,6}):([0-5][0-9]):)([0-9.]+)s?$"
_SIGN = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
_ORDERS = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y", "ymd": "%Y-%m-%d"}


def parse(text: pl.Series, form: str, unit: Literal["us", "ns"] = "us") -> pl.Series:
    """The cells that fit a pattern of ``strptime``, and nulls for the others."""
    dtype = pl.Datetime(unit) if re.search("%[HI]", form) else pl.Date
    values = pl.first().str.strptime(dtype, form, strict=False, cache=False)
    return text.to_frame().lazy().select(values).collect().to_series()


def find_uniform(text: pl.Series, order: str | None) -> Readings | None:
    """The column as dates, if all have one of the forms that programs write by the million."""
    first, forms = str(text.first(ignore_nulls=True)), {}
    if found := re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:[\d.]+([-+Z].*)?)?", first):
        forms[""] = "%Y-%m-%d" + f"{found[1]}%H:%M:%S%.f" * bool(found[1]) + "%#z" * bool(found[2])
    elif found := re.fullmatch(r"\d\d?([-/])\d\d?\1\d{4}", first):
        sample = text.gather_every(1 + text.len() // 1000).drop_nulls()
        both = {key: _ORDERS[key].replace("-", found[1]) for key in ("dmy", "mdy")}
        fitting = (key for key in both if not parse(sample, both[key]).has_nulls())
        forms = {key: both[key] for key in fitting if order in (None, key)}
    elif re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", first) and not order:
        forms[""] = "%d.%m.%Y"
    if len(forms) != 1:
        return None
    [(key, form)] = forms.items()
    values = parse(text, form, "ns" if re.search(r"\.\d{7}", first) else "us")
    # Polars takes a stray 31/12/20 for the year 20.
    fits = values.count() == text.count() and values.to_frame().min().to_series().dt.year()[0] > 999
    return Readings(text, {key: values}) if fits else None


def find_dates(text: pl.Series, order: str | None) -> Readings | None:
    """The column as dates, if four in five of its cells are, or else as times or durations."""
    sample = text.drop_nulls().head(50).str.to_lowercase()
    if 5 * sample.str.contains(_DATE).sum() >= 4 * sample.len():
        found = find_uniform(text, order) or Readings(text, _read_dates(text, order))
        most = max(values.count() for values in found.values.values())
        found.values = {key: v for key, v in found.values.items() if v.count() == most}
        return found if 5 * most >= 4 * text.count() else None
    sizes = zip(range(2, 7), (3600, 60, 3600, 60, 1), strict=True)
    seconds = pl.sum_horizontal(pl.col(str(n)).cast(float, strict=False) * s for n, s in sizes)
    span = (seconds * _SIGN * 1e6).round().cast(int, strict=False).cast(pl.Duration("us"))
    for pattern, value in ((f"^{_CLOCK}$", _clock()), (_SPAN, span)):
        if sample.str.contains(pattern).all():
            parts = text.str.to_lowercase().str.extract_groups(pattern).struct.unnest()
            values = parts.select(pl.when(pl.first().is_not_null()).then(value)).to_series()
            if values.count() == text.count():
                return Readings(text, {"": values})
    return None


def _clock() -> pl.Expr:
    clock = pl.col("clock").str.replace(",", ".").str.replace(r"\s", "")
    forms = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
    return pl.coalesce(clock.str.to_time(form, strict=False) for form in forms)


def _read_dates(text: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """The column under each order of day, month and year that it may have."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    parts = distinct.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    a, b, c, mark = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("mark")
    year_first, year_last = a.str.contains("[0-9]{4}"), c.str.contains("[0-9]{4}")
    named, short = (a + b).str.contains("[a-z]"), ~(year_first | year_last)
    # 1.2.10 is a version, and 1 2 10 a list.
    other = ~named & ((mark == " ") | (short & (mark == ".") & ((a + b).str.len_bytes() < 4)))
    cell = pl.concat_str(a, b, c, separator="-").str.replace("sept-", "sep-")
    time = pl.when(pl.col("clock").is_null()).then(dt.time()).otherwise(_clock())
    offset = pl.sum_horizontal(pl.col("h").cast(int) * 60, pl.col("m").cast(int)) * _SIGN
    zone = "UTC" if parts["zone"][0] else None
    unclear = parts.select((short & ~named).any() & ~year_last.any()).item()

    def day_by(form: str, year: str) -> pl.Expr:
        forms = (form, form.replace("%m", "%B"), "%d-%B-%Y", "%B-%d-%Y")
        return pl.coalesce(cell.str.to_date(f.replace("%Y", year), strict=False) for f in forms)

    readings = {}
    for key in [order] if order else list(_ORDERS)[: 2 + unclear]:
        form, has_year = _ORDERS[key], cell.str.contains(r"^\d\d-" if key == "ymd" else r"\d\d$")
        long = pl.when(year_first).then(day_by("%Y-%m-%d", "%Y")).when(year_last)
        day = long.then(day_by(_ORDERS["dmy"] if key == "ymd" else form, "%Y"))
        moment = day.when(has_year).then(day_by(form, "%y")).dt.combine(time)
        utc = (moment - pl.duration(minutes=offset)).dt.replace_time_zone(zone)
        fits = ~other & (pl.col("zone").is_null() == (zone is None))
        values = parts.select(pl.when(fits).then(utc)).to_series()
        readings[key] = text.replace_strict(distinct, values, default=None)
    # No country writes the month first with points, and the custom says nothing of other columns.
    dotted = not order and parts.select((mark == ".").all()).item()
    if dotted and readings["dmy"].count() >= readings["mdy"].count():
        return {key.replace("dmy", ""): values for key, values in readings.items() if key != "mdy"}
    return readings
