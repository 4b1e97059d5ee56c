"""Random tables survive being saved, and random damage never gives a raw error."""

import contextlib
import io
from unittest import mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import corrmine as cm
from corrmine.io._delimited import _Text
from tests.io.forms import FORMS, grid, marks, text

pytestmark = pytest.mark.filterwarnings("ignore::corrmine.io.ReadWarning")

ROWS = st.lists(
    st.tuples(
        st.integers(-(10**9), 10**9),
        st.none() | st.floats(-1e6, 1e6).map(lambda value: round(value, 3)),
        st.none() | st.text('ab ,;\t"\n#é', max_size=8).map(lambda inner: f"x{inner}y"),
        st.none() | st.dates(),
    ),
    max_size=12,
)
SCHEMA = {"count": pl.Int64, "size": pl.Float64, "label": pl.String, "day": pl.Date}


@given(
    ROWS,
    st.sampled_from(",;\t|"),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ",")]),
    st.booleans(),
)
def test_round_trip_through_both_parsers(rows, separator, style, lenient):
    frame = pl.DataFrame([(1, 0.5, "x", None), *rows], SCHEMA, orient="row")
    frame = frame.with_columns(pl.col("day").fill_null(pl.date(2020, 1, 2)))
    content = io.BytesIO(text(grid(frame, marks(*style)), separator))
    skip_polars = mock.patch.object(_Text, "parse", return_value=None)
    with skip_polars if lenient else contextlib.nullcontext():
        assert_frame_equal(cm.read(content), frame, check_exact=True)


PIECES = [*"\"',;\t \n\r#{}[]\\%?-($\0", "1,234", "31/12/20", "12:30", "Total", "@data", "٣"]


@given(
    st.sampled_from(["clean.csv", "blanks.txt", "arff-quoted.arff", "json-lines.jsonl"]),
    st.lists(
        st.tuples(st.integers(0, 500), st.integers(0, 9), st.sampled_from(PIECES)), max_size=5
    ),
)
def test_damage_gives_a_table_or_a_message(form, edits):
    content = bytearray(FORMS[form](cm.datasets.wages().head(5)))
    for start, length, piece in edits:
        content[start : start + length] = piece.encode()
    with contextlib.suppress(cm.InputError):
        assert not cm.read(io.BytesIO(content)).is_empty()
