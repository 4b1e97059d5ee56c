import datetime as dt
import io
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from tests.io.forms import FORMS, save

pytestmark = pytest.mark.filterwarnings("ignore:(Sheet|Left out|The file is not Uni)")


def untidy():
    """Housing with what it lacks itself: dates, missing values, accents and a late decimal."""
    row = pl.int_range(pl.len())
    return cm.datasets.housing().with_columns(
        pl.when(row % 7 != 3).then(pl.col("lotsize", "aircon")),
        sold=pl.when(row % 11 != 5).then(dt.date(1987, 1, 1) + pl.duration(days=row)),
        street=pl.when(row % 2 == 0).then(pl.lit("Bélair")).when(row > 9).then(pl.lit("Süd")),
        garage=pl.when(row == 540).then(1.5).otherwise("garage"),
        change=row - 300,
    )


TABLES = {"housing": cm.datasets.housing(), "wages": cm.datasets.wages(), "untidy": untidy()}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("table", TABLES.values(), ids=list(TABLES))
def test_every_form_reads_as_the_clean_table(table, name, tmp_path):
    assert_frame_equal(cm.read(save(table, name, tmp_path)), table, check_exact=True)


@pytest.mark.parametrize("name", ["utf-16.txt", "gzip.csv.gz", "parquet.parquet", "excel.xlsx"])
def test_standard_input(name, monkeypatch):
    wages = cm.datasets.wages()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[name](wages))))
    assert_frame_equal(cm.read("-"), wages)
