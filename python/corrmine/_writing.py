"""Writing a file whole or not at all."""

import os
import pathlib
import secrets
import shutil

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


def write_text(path: Path, text: str) -> None:
    """Write ``text`` as UTF-8. Until all of it is on disk, an older file stays as it was."""
    target, body = check_writable(path), text.encode()
    draft = target.with_name(f".corrmine-{secrets.token_hex(8)}.tmp")
    try:
        if _is_stream(target):
            target.write_bytes(body)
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


def _is_stream(target: pathlib.Path) -> bool:
    """Whether it is a pipe or a device, which a rename would destroy."""
    return os.path.exists(target) and not os.path.isfile(target)


def _refusal(path: Path, why: str | None) -> InputError:
    return InputError(f"Cannot write {os.fspath(path)!r}: {why}.")
