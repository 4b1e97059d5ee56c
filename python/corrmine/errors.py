"""The errors that corrmine raises."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["CorrmineError", "InputError", "InputTypeError", "LimitError"]


class CorrmineError(Exception):
    """The base of every error that corrmine raises."""


class InputError(CorrmineError, ValueError):
    """The data or a setting has a value that cannot give a result."""


class InputTypeError(CorrmineError, TypeError):
    """The data or a setting is of a kind that cannot be used."""


class LimitError(InputError):
    """The job is past a stated limit."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among ``known``, with the nearest one that is."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    if near:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {folded[near[0]]!r}?")
    listed = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listed}.")
