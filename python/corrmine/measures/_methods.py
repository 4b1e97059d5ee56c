"""The names of the measures, and the checks on their settings."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from .._core import measures as core
from ..errors import InputError, unknown

METHODS: tuple[str, ...] = tuple(core.METHODS)
"""Every name that ``method`` takes."""

_USUAL = {name: core.Measure(name) for name in METHODS}

# For each setting: the methods that take it, what it must be, and the test for that.
_SETTINGS: dict[str, tuple[tuple[str, ...], str, Callable[[Any], bool]]] = {
    "alpha": (
        ("mic",),
        "above 0 and at most 1",
        lambda v: is_number(v, 0, 1) and v > 0,
    ),
    "c": (("mic",), "a number from 1 to 1000", lambda v: is_number(v, 1, 1000)),
    "estimator": (("mic",), "'mic_approx' or 'mic_e'", lambda v: v in ("mic_approx", "mic_e")),
    "k": (("rdc",), "a whole number from 1 to 200", lambda v: is_whole(v, 1, 200)),
    "s": (("rdc",), "a number from 0.001 to 1000", lambda v: is_number(v, 0.001, 1000)),
    "seed": (METHODS, "a whole number from 0 to 2**64 - 1", lambda v: is_whole(v, 0, 2**64 - 1)),
}


def measure_of(method: str, options: Mapping[str, Any]) -> core.Measure:
    """The core's measure for a name and its settings."""
    if not isinstance(method, str) or method not in _USUAL:
        raise unknown("method", method, METHODS)
    if not options:
        return _USUAL[method]
    for name, value in options.items():
        if name not in _SETTINGS:
            raise unknown("option", name, _SETTINGS)
        methods, need, holds = _SETTINGS[name]
        if method not in methods:
            raise InputError(f"{name} is an option of {methods[0]!r}, not of {method!r}.")
        require(holds(value), name, need, value)
    settings = dict(options)
    return core.Measure(method, mic_e=settings.pop("estimator", None) == "mic_e", **settings)


def require(holds: bool, name: str, need: str, value: object) -> None:
    if not holds:
        raise InputError(f"{name} must be {need}; got {value!r}.")


def is_number(value: Any, low: float, high: float) -> bool:
    is_real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    return is_real and bool(low <= value <= high)


def is_whole(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and is_number(value, low, high)
