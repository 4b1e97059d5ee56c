"""Pictures of findings. Each returns a matplotlib figure, and draws into ``ax`` if given."""

from ._cluster import cluster
from ._clusters import clusters
from ._drivers import drivers
from ._matrices import matrix, scan
from ._overview import overview
from ._profile import profile
from ._subgroup import subgroup, views

__all__ = [
    "cluster",
    "clusters",
    "drivers",
    "matrix",
    "overview",
    "profile",
    "scan",
    "subgroup",
    "views",
]
