from . import clusters, measures, search

__all__ = ["__version__", "clusters", "measures", "search", "usable_cores"]
__version__: str

def usable_cores() -> int: ...
