"""Pictures of findings. Each returns a matplotlib figure, and draws into ``ax`` if given."""

from ._clusters import cluster, clusters
from ._matrices import matrix, scan
from ._overview import overview
from ._subgroup import subgroup, views

__all__ = ["cluster", "clusters", "matrix", "overview", "scan", "subgroup", "views"]
