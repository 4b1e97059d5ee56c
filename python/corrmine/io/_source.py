"""From a path or a stream to bytes, their format and their text."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import sys
import zipfile
import zlib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import InputError, InputTypeError, LimitError

MAX_UNPACKED = 8 << 30
MAX_CELLS = 500_000_000
"""The most cells in a sparse file or a sheet, where a small file can stand for a vast table."""

HEAD = 1 << 18
JSON_REMARKS = r"(?:(?:```|//|#)[^\r\n]*+\s*+)*+"
_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_MAGIC = {
    rb"PAR1[\0-\x1f]": "parquet",
    rb"ARROW1\0": "arrow",
    rb"\xff\xff\xff\xff": "arrow stream",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
}
DAMAGED = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    RuntimeError,
)


class Source:
    """A file's content, unpacked. A plain file stays on disk, for Polars to map."""

    def __init__(self, path: Any, encoding: str | None) -> None:
        self._encoding = encoding
        self.content: Path | bytes
        if isinstance(path, str | os.PathLike):
            self.name = "standard input" if path == "-" else repr(os.fspath(path))
        elif hasattr(path, "read"):
            self.name = "the file"
        else:
            raise InputTypeError(f"Expected a path or an open file; got {type(path).__name__}.")
        try:
            self.content = self._open(path)
            self._unpack()
        except FileNotFoundError:
            raise InputError(f"There is no file {self.name}.{_nearest(Path(path))}") from None
        except LimitError:
            raise
        except DAMAGED as error:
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
        data = path.read()
        if isinstance(data, str):
            self._encoding = "utf-8"
            return data.encode()
        return bytes(data)

    def _unpack(self) -> None:
        start = self.read(8)
        with self.stream() as packed:
            for magic, module in _PACKED.items():
                if re.match(magic, start):
                    self.content = self._drain(module.open(packed))
            if start.startswith(b"PK\x03\x04"):
                archive = zipfile.ZipFile(packed)
                names = [n for n in archive.namelist() if not re.search("/$|^__MACOSX", n)]
                if len(names) == 1:
                    self.content = self._drain(archive.open(names[0]))
                elif not {"[Content_Types].xml", "mimetype"} & set(names):
                    raise OSError(f"it holds {len(names)} files; unpack the one to read")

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

    def stream(self) -> io.BufferedIOBase:
        """The content, open for reading."""
        content = self.content
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def read(self, size: int = -1) -> bytes:
        """The content, or its first ``size`` bytes."""
        with self.stream() as stream:
            return stream.read(size)

    @cached_property
    def format(self) -> str:
        """The format, which the content tells: an extension is too often wrong or absent."""
        head = self.read(HEAD)
        for magic, name in _MAGIC.items():
            if re.match(magic, head):
                return name
        text = head.decode(self.encoding, "replace").lstrip("\ufeff \t\r\n")
        if re.match(JSON_REMARKS + r'(\[\s*)?\{\s*("(?:[^"\\\n]|\\.)*+"\s*:|\})', text):
            return "json"
        if re.match(r"(?i)(%[^\r\n]*+\s*+)*+@relation\b", text):
            return "arff"
        if re.match(r"(?i)%PDF-|<(\?xml|!doctype|html|table)\b", text) or (
            len(re.findall(r"[\0-\x08\x0e-\x19]", text[:4096])) > len(text[:4096]) / 20
        ):
            raise InputError(
                "It is not CSV, Excel, Parquet, Arrow IPC, JSON Lines or ARFF, plain or packed "
                "with gzip, bzip2, xz or zip."
            )
        return "text"

    @cached_property
    def encoding(self) -> str:
        """The encoding that the user named, or the form of Unicode that the first bytes show."""
        return self._encoding or json.detect_encoding(self.read(4))

    def text(self) -> str:
        """The content as text, with ``\\n`` for every kind of line end."""
        data = self.read()
        # Valid UTF-8 is UTF-8. Statistical detectors take "12 €" in every row for Windows-1252.
        guessed = self._encoding is None and self.encoding == "utf-8"
        for encoding in (self.encoding, "cp1252") if guessed else (self.encoding,):
            try:
                text = data.decode(encoding)
            except UnicodeDecodeError as error:
                line = data.count(b"\n", 0, error.start) + 1
            else:
                text = text.removeprefix("\ufeff")
                return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        raise InputError(
            f"Line {line} is not {'UTF-8 or Windows-1252' if guessed else self.encoding} text. "
            "Name the file's encoding with encoding= (--encoding)."
        )


def _nearest(path: Path) -> str:
    try:
        near = get_close_matches(path.name, os.listdir(path.parent), n=1, cutoff=0.8)
    except OSError:
        return ""
    return f" Did you mean {near[0]!r}?" if near else ""
