"""Columns that number the rows or name their units. A threshold on one explains nothing."""

import re

import numpy as np
import polars as pl

AN_ID = "an id"

_ID = {"id", "pid", "uid", "rowid", "rowname", "rownames", "identifier"}
"""Words that mark an id even where it repeats, as a patient's does over the visits."""
_LABEL = {"row", "index", "idx", "unnamed", "no", "nr", "num", "number", "key", "code", "serial"}
"""Words that mark one only where no value repeats: a "number of rooms" is none."""
_BLANK = ("", "X", "...1", "column_1")
"""What R and ``read`` call a first column without a header."""
_TIME = re.compile(
    r"t|(time\w*|date|year|yr|quarter|month|week|day|hour|minute|second|period|age|step|trial)s?"
)
"""Words for what counts up by one and is still worth a threshold."""
_FEW = 20
"""With up to this many values a rule can single out one of them, which does explain."""
_SAMPLE = 1000


def identifier(series: pl.Series, by_name: bool = False) -> str | None:
    """What the column is, if it is a row number or an id. ``by_name`` trusts no count alone."""
    if not (series.dtype.is_integer() or series.dtype.is_float()):
        return None
    words = [w.lower() for w in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", series.name)]
    if any(map(_TIME.fullmatch, words)):
        return None
    plain = series.alias("")
    counts = plain.len() and plain[0] in (0, 1) and plain[-1] == plain[0] + plain.len() - 1
    if not (counts or (_ID | _LABEL).intersection(words)):
        return None
    some = plain.gather_every(plain.len() // _SAMPLE + 1).drop_nulls().cast(pl.Float64).to_numpy()
    some = some[~np.isnan(some)]
    distinct = len(np.unique(some))
    if distinct <= _FEW or (some != some.round()).any():
        return None
    unnamed = series.name in _BLANK or not by_name
    if counts and unnamed and (plain.cast(pl.Float64).diff()[1:].eq_missing(1)).all():
        return "a row number"
    labels = _LABEL.intersection(words) and distinct == len(some) and plain.is_unique().all()
    return AN_ID if _ID.intersection(words) or labels else None
