from . import clusters, measures, search, streaming

__all__ = ["__version__", "clusters", "measures", "search", "streaming", "usable_cores"]
__version__: str

def usable_cores() -> int: ...
