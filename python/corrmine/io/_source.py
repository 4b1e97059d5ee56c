"""From a path or a stream to bytes, their format and their text."""

import codecs
import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import polars as pl

from ..errors import InputError, InputTypeError, LimitError
from ._options import Options

MAX_UNPACKED = 8 << 30
MAX_CELLS = 500_000_000
"""The most cells in a sparse file or a sheet, where a small file can stand for a vast table."""

HEAD = 1 << 18
_JSON = r'(?:(?:```|//|#)[^\r\n]*+\s*+)*+(\[\s*)?\{\s*("(?:[^"\\\n]|\\.)*+"\s*:|\})'
_PACKED = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma", rb"\(\xb5/\xfd": "zstd"}
_MAGIC = {
    rb"PAR1[\0-\x1f]": "parquet",
    rb"ARROW1\0": "arrow",
    rb"\xff\xff\xff\xff": "arrow stream",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


@contextmanager
def reading(name: str, advice: str = "It may be damaged") -> Iterator[None]:
    """Names the file in what goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"Cannot read {name}. {error}") from None
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        getattr(sys.modules.get("pyarrow"), "ArrowException", OSError),
        OSError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {name}. {advice}: {cause}") from None


class Source:
    """A file's ``data``, unpacked. Polars takes it as ``content``, which is a plain file's path."""

    def __init__(self, path: Any, options: Options) -> None:
        self._encoding, self._notes = options.encoding, options.notes
        # Of a text: its first lines, and whether they show UTF-8 that Polars can take as it is.
        self.head, self.is_plain = "", False
        if isinstance(path, str | os.PathLike):
            self.name = "standard input" if path == "-" else repr(os.fspath(path))
        elif hasattr(path, "read"):
            self.name = "the file"
        else:
            raise InputTypeError(f"Expected a path or an open file; got {type(path).__name__}.")
        try:
            self.content: Path | bytes = self._open(path)
            self.data = _mapped(self.content) if isinstance(self.content, Path) else self.content
            if packed := self._packed():
                self.content = self.data = self._drain(packed)
        except FileNotFoundError:
            names = [file.name for file in Path(path).parent.glob("*")]
            near = get_close_matches(Path(path).name, names, 1, 0.8)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise InputError(f"There is no file {self.name}.{hint}") from None
        except LimitError, MemoryError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {self.name}: {cause}.") from error

    def _open(self, path: Any) -> Path | bytes:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise OSError("nothing is piped into it")
            path = getattr(sys.stdin, "buffer", sys.stdin)
        if isinstance(path, str | os.PathLike):
            file = Path(path).expanduser().absolute()
            # A pipe, or an open file under a name such as /dev/stdin, can be read only once.
            real = Path(os.path.realpath(file))
            return real if real.is_file() and real.parent != Path("/dev/fd") else file.read_bytes()
        if isinstance(data := path.read(), str):
            self._encoding, data = "utf-8", data.encode()
        return bytes(data)

    def _packed(self) -> Any:
        """A stream of the file that this one holds, if it is compressed."""
        for magic, name in _PACKED.items():
            if re.match(magic, self.data):  # Python may be built without some of these.
                return import_module(f"compression.{name}").open(io.BytesIO(self.data))
        if re.match(rb"PK\x03\x04", self.data):
            archive = zipfile.ZipFile(io.BytesIO(self.data))
            names = [n for n in archive.namelist() if not re.search("/$|^__MACOSX", n)]
            if len(names) == 1:
                return archive.open(names[0])
            if not {"[Content_Types].xml", "mimetype"} & set(names):
                raise OSError(f"it holds {len(names)} files; unpack the one to read")
        return None

    def _drain(self, stream: Any) -> bytes:
        whole = io.BytesIO()
        with stream:
            while chunk := stream.read(1 << 22):
                if whole.write(chunk) and whole.tell() > MAX_UNPACKED:
                    raise LimitError(
                        f"{self.name} unpacks to more than {MAX_UNPACKED >> 30} GiB. "
                        "Unpack it to disk, and read that file."
                    )
        return whole.getvalue()

    @cached_property
    def format(self) -> str:
        """The format, which the content tells: an extension is too often wrong or absent."""
        for magic, name in _MAGIC.items():
            if re.match(magic, self.data):
                return name
        size = HEAD
        while len(head := self.data[:size]) == size and len(head.splitlines()) <= 40:
            size *= 4
        head = head[: head.rfind(b"\n") + 1] or head if len(head) == size else head
        encoding = self._encoding or _detect(head)
        self.head = head.decode(encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n")
        self.is_plain = encoding in _ENCODINGS[:3] and re.search("[\r\ufffd]", self.head) is None
        text = self.head.lstrip()
        if re.match(_JSON, text):
            return "json"
        if re.match(r"(?i)(%[^\r\n]*+\s*+)*+@relation\b", text):
            return "arff"
        if re.match(r"(?i)%PDF-|<(\?xml|!doctype|html|table)\b", text) or (
            len(re.findall(r"[\0-\x08\x0e-\x19]", text[:4096])) > len(text[:4096]) / 20
        ):
            raise InputError(
                "It is not CSV, Excel, Parquet, Arrow IPC, JSON Lines or ARFF, plain or packed "
                "with gzip, bzip2, xz, zstd or zip."
            )
        return "text"

    def text(self) -> str:
        """The content as text, with ``\\n`` for every kind of line end."""
        data = self.data[:]
        encoding = self._encoding or _detect(data)
        advice = "name its encoding with encoding= (--encoding)."
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"Line {line} is not {encoding} text. Please {advice}") from None
        if encoding == "cp1252" and not self._encoding and (odd := re.search("[^\0-\x7f]", text)):
            word = re.search(r"\w*[^\0-\x7f][^,;|\t\r\n]{0,20}", text[max(0, odd.start() - 20) :])
            self._notes.append(
                f"The file is not Unicode, and was read as Windows-1252. If {word and word[0]!r} "
                f"is garbled, {advice}"
            )
        return re.sub("\r\r?\n|\r", "\n", text) if "\r" in text else text


def _mapped(path: Path) -> bytes | mmap:
    with path.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_READ) if path.stat().st_size else file.read()


def _detect(data: bytes) -> str:
    import chardet

    # Left to choose among all encodings, any detector misreads short labels.
    data += b"\n" * (data[-1:] >= b"\xc0")  # Or it takes a last é for the start of UTF-8.
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return codecs.lookup(found["encoding"] or "utf-8").name
