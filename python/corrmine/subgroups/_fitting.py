"""The fitted values of given subgroups, as the fields of a result table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from .._core.search import Fit, Model
from ..measures import corr
from ..tables import Floats, get_column
from ._conditions import Condition, Rule, all_of
from ._descriptors import mask_of
from ._model import FISHER, Spec, complete_rows
from ._search import Bits, Targets

Fields = dict[str, Any]


def presence(frame: pl.DataFrame, targets: Targets) -> tuple[Condition, ...]:
    """The conditions that every target has a value."""
    return tuple(Condition.on(get_column(frame, name), "is not null") for name in targets)


def read_targets(frame: pl.DataFrame, spec: Spec, targets: Targets) -> list[Floats]:
    return [spec.read(frame, name, name == targets[-1]) for name in targets]


def fit_rules(
    frame: pl.DataFrame,
    spec: Spec,
    targets: Targets,
    rules: Sequence[Rule],
    seed: int,
    threads: int,
) -> list[Fields]:
    """The fields of each rule's rows in ``frame``."""
    arrays = read_targets(frame, spec, targets)
    masks = [mask_of(frame, all_of(rule), "where").to_numpy() for rule in rules]
    if (keep := complete_rows(arrays)) is not None:
        arrays, masks = [values[keep] for values in arrays], [mask[keep] for mask in masks]
    spec.check_values(targets, arrays)
    model = spec.build(targets, arrays, seed, threads)
    return fit_covers(model, spec, targets, arrays, [_pack(mask) for mask in masks], threads)


def fit_covers(
    model: Model,
    spec: Spec,
    targets: Targets,
    arrays: Sequence[Floats],
    covers: Sequence[Bits],
    threads: int,
) -> list[Fields]:
    """The fields of each set of rows, with None for what is undefined."""
    records = []
    for cover, fit in zip(covers, model.fit(covers, threads), strict=True):
        raw = _named(fit, spec, len(targets))
        record: Fields = {}
        for name, value in raw.items():
            if name.startswith("edges"):
                value = [f"{targets[start]} -> {targets[end]}" for start, end in value]
            elif name == "p_value" and spec.name == "hyperplane":
                record["equations"] = _equations(spec, targets, arrays, cover)
            record[name] = _defined(value)
            if name == "z":
                record["quality"] = _defined(math.erf(raw["score"] / math.sqrt(2)))
            elif name == "p_value":
                record["p_adjusted"] = record["p_value"]
        records.append(record)
    return records


def _named(fit: Fit, spec: Spec, count: int) -> Fields:
    sides = {"": fit.own, "_all" if spec.reference == "all" else "_complement": fit.reference}
    names = {"slope": ["slope", "intercept"], "hyperplane": ["thickness"], "function": []}
    names |= {"mean": ["mean"], "rate": ["rate"]}
    raw: Fields = {"size": fit.size, "score": fit.score}
    if spec.name == "rule":
        raw["precision"], raw["recall"] = fit.own
    elif spec.name == "bayes_net":
        raw["distance"] = fit.own[0]
        for end, values in sides.items():
            raw["edges" + end] = [divmod(i, count) for i, edge in enumerate(values[1:]) if edge]
    elif spec.name in ("regression", "logistic"):
        raw |= {"coefficients" + end: values for end, values in sides.items()}
    else:
        for place, name in enumerate(names.get(spec.name, ["corr"])):
            raw |= {name + end: values[place] for end, values in sides.items()}
        raw |= {"z": fit.z} if spec.kind.signed else {}
    raw["p_value"] = fit.p_value
    return raw | dict(zip(("ci_low", "ci_high"), fit.interval or (), strict=False))


def flag_reversals(
    records: Sequence[Fields], spec: Spec, arrays: Sequence[Floats], threads: int
) -> None:
    """Add the whole table's correlation, and whether each subgroup's has the other sign (Simpson's
    paradox). Both must differ from zero by more than chance."""
    if spec.name not in FISHER:
        return
    whole = corr(arrays[0], arrays[1], spec.name, n_jobs=threads)
    rows = int((~np.isnan(arrays[0]) & ~np.isnan(arrays[1])).sum())

    def sign(r: float | None, size: int) -> float:
        return 0 if r is None or abs(r) * math.sqrt(size) < 2 else math.copysign(1, r)

    for record in records:
        record["corr_all"] = whole
        record["reversal"] = sign(record["corr"], record["size"]) * sign(whole, rows) < 0


def _defined(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_defined, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _pack(mask: Any) -> Bits:
    packed = np.packbits(mask, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 8)).view("<u8").astype(np.uint64)


def _equations(spec: Spec, targets: Targets, arrays: Sequence[Floats], cover: Bits) -> list[str]:
    from ..clusters import CorrelationModel

    bits = np.unpackbits(
        cover.astype("<u8").view(np.uint8), count=len(arrays[0]), bitorder="little"
    )
    rows = np.flatnonzero(bits)
    if len(rows) <= len(targets):
        return []
    inside = pl.DataFrame({name: v[rows] for name, v in zip(targets, arrays, strict=True)})
    return list(CorrelationModel(dim=spec.options.get("dim", "auto")).fit(inside).equations_)


def as_table(records: Sequence[Fields], columns: Sequence[str]) -> pl.DataFrame:
    """``records`` as a frame, which has these columns even when there are no records."""

    def dtype(name: str) -> Any:
        if name.startswith(("edges", "equations")):
            return pl.List(pl.String)
        if name.startswith("coefficients"):
            return pl.List(pl.Float64)
        if name in ("description", "x", "y"):
            return pl.String
        if name in ("reversal", "replicated"):
            return pl.Boolean
        return pl.Int64 if name == "size" else pl.Float64

    return pl.DataFrame(
        [pl.Series(name, [record[name] for record in records], dtype(name)) for name in columns]
    )
