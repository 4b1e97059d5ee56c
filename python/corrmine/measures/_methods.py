"""The names of the measures, and the checks on their settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from .._checks import between, choice, positive, whole
from .._core import measures as core
from ..errors import InputError, InputTypeError, unknown
from ..tables import Numbers, as_numbers, as_series, is_text
from ._design import Design, Named, label_codes

METHODS: tuple[str, ...] = tuple(core.METHODS)
"""Every name that ``method`` takes."""

LATENT = ("polychoric", "polyserial")
ON_LEVELS = (*LATENT, "cramers_v", "eta")

Pair = tuple[Numbers, Numbers]

_USUAL = {name: core.Measure(name) for name in METHODS}


def _exponent(name: str, value: object) -> float:
    return positive(name, between(name, value, 0, 1))


# For each setting: the methods that take it, and its check.
_SETTINGS: dict[str, tuple[tuple[str, ...], Callable[[str, object], Any]]] = {
    "alpha": (("mic",), _exponent),
    "c": (("mic",), partial(between, least=1, most=1000)),
    "estimator": (("mic",), partial(choice, choices=("mic_approx", "mic_e"))),
    "k": (("rdc",), partial(whole, least=1, most=200)),
    "s": (("rdc",), partial(between, least=0.001, most=1000)),
    "seed": (METHODS, partial(whole, least=0, most=2**64 - 1)),
}


def measure_of(method: str, options: Mapping[str, Any]) -> core.Measure:
    """The core's measure for a name and its settings."""
    choice("method", method, METHODS)
    if not options:
        return _USUAL[method]
    settings = {}
    for name, value in options.items():
        if name not in _SETTINGS:
            raise unknown("option", name, _SETTINGS)
        methods, check = _SETTINGS[name]
        if method not in methods:
            raise InputError(f"{name} is an option of {methods[0]!r}, not of {method!r}.")
        settings[name] = check(name, value)
    return core.Measure(method, mic_e=settings.pop("estimator", None) == "mic_e", **settings)


def takes_labels(method: str, side: int) -> bool:
    """Whether x (side 0) or y (side 1) may be labels without an order."""
    return method == "cramers_v" or (method == "eta" and side == 0)


def column_for(method: str, side: int, values: Any, name: str, threads: int) -> Numbers:
    """One column of a pair for the core, with labels numbered where the method takes them."""
    if method not in ("cramers_v", "eta"):
        return as_numbers(values, name)
    values = list(values) if isinstance(values, Iterator) else values
    try:
        if not (isinstance(values, pl.Series) and is_text(series := values)):
            return as_numbers(values, name)
    except InputError, InputTypeError:
        if not is_text(series := as_series(values, name)):
            raise
    if not takes_labels(method, side):
        raise InputTypeError(f"eta takes labels as x and numbers as y, but {name!r} holds labels.")
    return label_codes(series, threads), None


def pair_for(method: str, x: Any, y: Any, names: Sequence[str], threads: int) -> Pair:
    return column_for(method, 0, x, names[0], threads), column_for(method, 1, y, names[1], threads)


def require_variance(method: str, option: str) -> None:
    """Raise unless the method has a variance, which ``option`` needs."""
    if _USUAL[method].fisher_variance(0) is None:
        raise InputError(f"{option} is for pearson, spearman and kendall, not for {method}.")


def design_of(
    method: str,
    rows: int,
    weights: Named,
    adjust: Named,
    bends: bool,
    threads: int,
    groups: Named | None = None,
) -> Design:
    """The design that a measure was given."""
    if weights:
        require_variance(method, "weights")
    if adjust and method in ON_LEVELS:
        raise InputError(f"{method} takes no adjust: adjusted values would have no levels left.")
    if len(weights) > 1:
        raise InputError(f"weights takes one column; got {len(weights)}.")
    return replace(Design.of(rows, weights, adjust, groups or {}, threads), bends=bool(bends))
