from . import clusters, measures, search

__all__ = ["__version__", "clusters", "measures", "search"]
__version__: str
