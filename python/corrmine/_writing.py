"""Writing a file whole or not at all, and never over the data."""

import os
import pathlib
import re
import secrets
import shutil
import stat
from collections.abc import Mapping

from .errors import InputError, InputTypeError

Path = str | os.PathLike[str]


def check_writable(path: Path) -> pathlib.Path:
    """The file that ``path`` names. Call it before long work whose output goes there."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"Expected the path of a file to write; got {type(path).__name__}.")
    target = pathlib.Path(os.path.expanduser(path))
    if not _is_stream(target):
        target = pathlib.Path(os.path.realpath(target))
    if os.path.isdir(target):
        raise _refusal(path, "it is a folder")
    if not os.path.isdir(target.parent):
        raise _refusal(path, "its folder does not exist")
    needed = [target] if os.path.exists(target) else []
    if not all(os.access(p, os.W_OK) for p in needed + [target.parent] * (not _is_stream(target))):
        raise _refusal(path, "permission is denied")
    return target


def check_outputs(source: Path | None, outputs: Mapping[str, str | None]) -> None:
    """Refuse a command whose files, by option, or standard output would destroy another file.

    ``source`` is the input, with ``-`` for standard input.
    """
    roles = {}
    if source is not None:
        roles[_identity(0 if source == "-" else os.path.expanduser(source))] = "the input"
    if (printed := _identity(1)) is not None and printed in roles:
        raise InputError("Standard output goes to the input file. Send it elsewhere.")
    roles[printed] = "where standard output goes"
    for option, path in outputs.items():
        if not path:
            continue
        target = check_writable(path)
        file = _identity(target) if target.exists() else os.path.normcase(target)
        if file is None or (file == printed and _is_stream(target)):
            continue
        if file in roles:
            raise _refusal(path, f"it is also {roles[file]}. Give {option} another path")
        roles[file] = f"the file of {option}"


def write_text(path: Path, text: str) -> None:
    """Write ``text`` as UTF-8. Until all of it is on disk, an older file stays as it was."""
    target, body = check_writable(path), text.encode()
    draft = target.with_name(f".corrmine-{secrets.token_hex(8)}.tmp")
    try:
        if _is_stream(target):
            descriptor = _descriptor(target)
            with open(target if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(body)
            return
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(body)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise _refusal(path, error.strerror) from error
    finally:
        if os.path.exists(draft):
            draft.unlink()


def _identity(file: Path | int) -> object:
    """What all the names of one regular file share; None for a pipe, a device or no file."""
    try:
        found = os.stat(file)
    except OSError, ValueError:
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _is_stream(target: pathlib.Path) -> bool:
    """Whether it is a pipe, a device or an open file, which a rename would destroy."""
    return os.path.exists(target) and (not target.is_file() or _descriptor(target) is not None)


def _descriptor(target: pathlib.Path) -> int | None:
    """The open file that an existing path such as ``/dev/stdout`` leads to, if it does."""
    target = target.absolute()
    while not (found := re.fullmatch(r"/(dev|proc/self)/fd/(\d+)", str(target))):
        if not target.is_symlink():
            return None
        target = target.parent / target.readlink()
    return int(found[2])


def _refusal(path: Path, why: str | None) -> InputError:
    return InputError(f"Cannot write {os.fspath(path)!r}: {why}.")
