"""Calls in a child process, for library code that may abort or that cannot hear Ctrl-C.

The child starts on first use and is kept for the next call. It is a plain subprocess, since
``multiprocessing`` would run the user's script again and refuses to start from its own workers.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import IO, Any, TypeVar

import polars as pl

from .errors import CorrmineError

T = TypeVar("T")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = b"corrmine is ready\n"
_MAY_MOVE = ContextVar("may_move", default=False)
_IDLE: dict[int, "_Child"] = {}
"""By the parent's process id, so that a fork does not share its child."""


class CrashError(CorrmineError):
    """The child process ended in the middle of a call."""


def isolated(function: Callable[..., T], *args: object) -> T:
    """``function(*args)`` in a child process, which Ctrl-C kills. Everything must pickle."""
    if getattr(sys, "frozen", False):  # A bundled application has no interpreter to start.
        return function(*args)
    # A kept child may have died since its last call, or of it, so only a new one is believed.
    if kept := _IDLE.pop(os.getpid(), None):
        with suppress(CrashError):
            return kept.call(function, args)
    return _Child().call(function, args)


def movable(function: Callable[..., T], *args: object) -> T:
    """``function(*args)`` in this process, or over again in the child if it calls ``move``."""
    token = _MAY_MOVE.set(True)
    try:
        with suppress(_Moved):
            return function(*args)
    finally:
        _MAY_MOVE.reset(token)
    return isolated(function, *args)


def move() -> None:
    """Before a step that may abort or be deaf for long: take a ``movable`` call to the child."""
    if _MAY_MOVE.get():
        raise _Moved


class _Moved(BaseException):
    """Not an error, so no handler of errors may catch it."""


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._is_ready = False
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # A wide pipe halves the time, but a user has a quota of them.
                fcntl.fcntl(self._replies, fcntl.F_SETPIPE_SZ, 1 << 20)

    def call(self, function: Callable[..., T], args: tuple[object, ...]) -> T:
        reply: list[Any] = []
        finished = threading.Event()

        def exchange() -> None:
            with suppress(BaseException):  # Whatever went wrong, there is no reply.
                self._is_ready = self._is_ready or any(x.endswith(_READY) for x in self._replies)
                _send((function, args), self._requests)
                reply.extend(pickle.load(self._replies))
            finished.set()

        thread = threading.Thread(target=exchange, name="corrmine-child", daemon=True)
        try:
            thread.start()
            while not finished.wait(0.05):  # Under Polars' signal handler, a long wait never wakes.
                pass
        except BaseException:
            self.stop()
            thread.join()
            raise
        if not reply or _IDLE.setdefault(os.getpid(), self) is not self:
            self.stop()
        if not self._is_ready:
            raise CorrmineError(f"Cannot run corrmine in a child process with {sys.executable!r}.")
        if not reply:
            raise CrashError("A child process crashed, perhaps for lack of memory.")
        value: T
        value, error = reply
        if error is not None:
            raise error
        return value

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


@atexit.register
def _stop_idle() -> None:
    if child := _IDLE.pop(os.getpid(), None):
        child.stop()


def serve() -> None:
    """Answer calls until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends Ctrl-C to both processes.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    replies.write(_READY)
    replies.flush()
    while True:
        _send(_outcome(*pickle.load(sys.stdin.buffer)), replies)


def _outcome(function: Callable[..., object], args: tuple[object, ...]) -> tuple[object, object]:
    try:
        return function(*args), None
    except Exception as error:
        if not isinstance(error, CorrmineError):
            error.add_note(f"In the child process:\n{traceback.format_exc()}")
        return None, error


def _send(message: object, pipe: IO[bytes]) -> None:
    pickler = _Pickler(pipe, pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # With a memo, both ends would hold every piece until the last.
    pickler.dump(message)
    pipe.flush()


class _Pickler(pickle.Pickler):
    """Sends frames as slices of columns, so that no step is long and both ends work at once."""

    def reducer_override(self, value: object) -> Any:
        from .tables._series import PIECE, pieces

        if isinstance(value, pl.DataFrame):  # Its own pickling is ten times as slow as a column's.
            return pl.DataFrame, (value.to_dict(),)
        if isinstance(value, pl.Series) and len(value) > PIECE:
            return pl.concat, (list(pieces(value)),)
        return NotImplemented
