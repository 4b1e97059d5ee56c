"""Reading tables from files, as people and spreadsheets save them."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Literal

import polars as pl

from .._runtime import one_interrupt, require_polars
from ..errors import InputError
from ..tables import Needed, Table, get_column, to_polars
from ._arff import read_arff
from ._delimited import read_delimited
from ._excel import read_excel
from ._options import Options, unshield
from ._source import Source, reading
from ._typed import read_columnar, read_folder, read_json

__all__ = ["File", "ReadWarning", "as_frame", "read"]

_READERS = {"arff": read_arff, "excel": read_excel, "json": read_json, "text": read_delimited}


class ReadWarning(UserWarning):
    """The file was read, and there is something about it that its user should know."""


@dataclass(frozen=True)
class File:
    """A path with options of ``read``, to be read once it is known which columns are needed."""

    path: str | os.PathLike[str]
    options: Mapping[str, Any] = field(default_factory=dict)


def read(
    path: str | os.PathLike[str] | IO[bytes] | IO[str],
    *,
    na_values: str | float | Iterable[str | float] | Mapping[str, object] = (),
    text_columns: str | Iterable[str] = (),
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
) -> pl.DataFrame:
    """Read a table, as every function that takes a path does.

    The content tells the format: CSV and its relatives, Excel, Parquet, Arrow IPC, JSON Lines or
    ARFF, compressed or not. An option left at ``None`` is worked out from the file.

    Parameters
    ----------
    path
        A path, ``"-"`` for standard input, or an open file. A folder must hold Parquet files.
    na_values
        More values that mean missing, such as ``-999``; a dict gives them column by column.
    text_columns
        Columns to keep as they are written, such as postal codes.
    separator
        The character between cells, or ``"tab"``, or ``"space"`` for any run of blanks.
    decimal
        The decimal mark. The other of ``.`` and ``,`` then groups thousands.
    date_order
        How to read a date such as 03/04/05.
    encoding
        Text that is not Unicode is otherwise taken for Windows-1252, with a note.
    skip_rows
        The number of lines above the header.
    skip_footer
        The number of rows under the table. With 0, totals and remarks stay in.
    header
        Whether the first row names the columns.
    sheet
        A workbook's sheet, by name or counted from 1.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways. The message names the place and
        the option that settles it.

    Warns
    -----
    ReadWarning
        For each row that was left out, and each column of numbers that was kept as text.

    Examples
    --------
    >>> import io
    >>> import corrmine as cm
    >>> file = io.StringIO("price;garden\\n1.250,5;YES\\n-999;No\\n")
    >>> cm.read(file, na_values=-999).rows()
    [(1250.5, 'yes'), (None, 'no')]
    """
    cells = (na_values, text_columns, separator, decimal, date_order, encoding)
    return _read(path, Options(*cells, skip_rows, skip_footer, header, sheet))


def as_frame(data: Table, needed: Needed = None) -> pl.DataFrame:
    """A table in memory, or the one at a path or in a ``File``, as a Polars frame.

    The frame has at least the ``needed`` columns. Text files and workbooks are read whole, since
    one column can show how another writes its numbers and dates.
    """
    data = File(data) if isinstance(data, str | os.PathLike) else data
    if isinstance(data, File):
        return _read(data.path, Options(**data.options, needed=needed))
    return to_polars(data, needed)


def _read(path: object, options: Options) -> pl.DataFrame:
    require_polars()
    with one_interrupt():
        if isinstance(path, str | os.PathLike) and os.path.isdir(os.path.expanduser(path)):
            frame = read_folder(path, options)
        else:
            with reading((source := Source(path, options)).name):
                if source.format != "excel" and options.sheet is not None:
                    raise InputError("It is not a workbook, so it has no sheet to choose.")
                frame = _READERS.get(source.format, read_columnar)(source, options)
                if frame.is_empty():
                    raise InputError("It has no rows of data.")
    if (names := [unshield(name) for name in frame.columns]) != frame.columns:
        frame.columns = names
    for name in options.named_columns:
        get_column(frame, name)
    for text in options.notes:
        warnings.warn(text, ReadWarning, stacklevel=3)
    return frame
