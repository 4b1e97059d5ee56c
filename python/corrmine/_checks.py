"""Checks on single settings. Each names the setting in its error, and returns the plain value."""

from math import inf
from numbers import Integral, Real

from .errors import InputError, InputTypeError, LimitError, unknown


def whole(name: str, value: object, least: int, most: int = 2**31, alternative: str = "") -> int:
    """A whole number from ``least`` to ``most``. ``alternative`` names a word that is allowed."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        kind = InputError if alternative and isinstance(value, str) else InputTypeError
        raise kind(f"{name} must be a whole number{alternative}; got {value!r}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}; got {value}.")
    if int(value) > most:
        raise LimitError(f"{name}={value} is past the limit of {most:,}.")
    return int(value)


def number(name: str, value: object) -> float:
    """Any real number, NaN included."""
    if type(value) is float:  # Many times quicker than asking the abstract class.
        return value
    if not isinstance(value, Real) or isinstance(value, bool):
        raise InputTypeError(f"{name} must be a number; got {value!r}.")
    return float(value)


def between(name: str, value: object, least: float, most: float) -> float:
    """A number from ``least`` to ``most``."""
    if not least <= (found := number(name, value)) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}; got {value!r}.")
    return found


def positive(name: str, value: object, below: float = inf) -> float:
    """A number above 0 and under ``below``."""
    if not 0 < (found := number(name, value)) < below:
        bound = "" if below == inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number above 0{bound}; got {value!r}.")
    return found


def choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    """One of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value
