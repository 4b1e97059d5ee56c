"""Reading tables from files."""

import os

import polars as pl

__all__ = ["read"]


def read(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Read a CSV or Parquet file."""
    if os.fspath(path).endswith(".parquet"):
        return pl.read_parquet(os.fspath(path))
    return pl.read_csv(os.fspath(path), infer_schema_length=None, try_parse_dates=True)
