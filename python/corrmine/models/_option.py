"""The model that a user's ``model=`` stands for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from ..errors import InputTypeError, unknown
from ._function import Function, unsaved
from ._model import MODELS, Model

DEFAULT_MODEL = "spearman"
ModelOption = str | Model | Callable[[Any, Any], float]


def model_of(option: ModelOption, reference: str | None) -> Model:
    if isinstance(option, type) and issubclass(option, Model):
        raise InputTypeError(f"model needs an instance: write {option.__name__}().")
    if callable(option):
        option = Function(cast(Any, option))
    if isinstance(option, Model):
        return option.against(reference)
    if not isinstance(option, str):
        raise InputTypeError(f"model must be a name, a model or a function; got {option!r}.")
    if option.lower() not in MODELS:
        raise unknown("model", option, MODELS)
    return MODELS[option.lower()].against(reference)


def saved_model(name: str, reference: str, options: dict[str, Any]) -> Model:
    """The model that a saved result names."""
    model = Function(unsaved) if name == Function.name else model_of(name, None)
    known = {name: options[name] for name in model.options if name in options}
    return replace(model, **known).against(reference)
