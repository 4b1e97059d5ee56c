"""Find where the columns of a table relate differently, and how."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _runtime as _runtime  # It notes this process, so as to know a forked child.
from ._core import __version__ as __version__
from .errors import *  # noqa: F403

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import expr as expr
    from . import models as models
    from . import plots as plots
    from . import report as report
    from .audit import *  # noqa: F403
    from .clusters import *  # noqa: F403
    from .io import read as read
    from .measures import *  # noqa: F403
    from .subgroups import *  # noqa: F403

# Each part loads on first use, so that importing corrmine costs next to nothing.
_PARTS = {
    "audit": "Identities identities",
    "clusters": (
        "COPAC CorrelationClassifier CorrelationClustering CorrelationModel "
        "ERiC FourC LMCLUS ORCLUS"
    ),
    "errors": "CorrmineError InputError InputTypeError LimitError",
    "io": "read",
    "measures": "compare corr corr_by corr_matrix corr_table corr_test",
    "subgroups": "Profile Result Subgroup describe evaluate load mine profile scan",
}
_HOMES = {name: part for part, names in _PARTS.items() for name in names.split()}
_MODULES = ("datasets", "expr", "models", "plots", "report")

if not TYPE_CHECKING:
    __all__ = [*_HOMES, *_MODULES]

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
