"""Model classes: what makes a subgroup exceptional.

Pass one as ``model=``; a name gives its defaults. Each file registers its own classes.
"""

from . import _bayes_net as _bayes_net
from . import _correlation as _correlation
from ._effect import Effect
from ._function import Function
from ._hyperplane import Hyperplane
from ._mean import Rate
from ._model import Model
from ._regression import Logistic, Regression

__all__ = ["Effect", "Function", "Hyperplane", "Logistic", "Model", "Rate", "Regression"]
