"""Small public tables to try things on. ``CREDITS.md``, beside them, gives their origins."""

from importlib.resources import files

import polars as pl

__all__ = ["housing", "iris", "penguins", "wages"]


def _load(name: str) -> pl.DataFrame:
    return pl.read_csv(files(__name__).joinpath(f"{name}.csv").read_bytes())


def housing() -> pl.DataFrame:
    """Houses sold in Windsor, Canada, in 1987 (Anglin and Gençay, 1996).

    Returns
    -------
    polars.DataFrame
        ``price`` in Canadian dollars; ``lotsize`` in square feet; the counts ``bedrooms``,
        ``bathrooms``, ``stories`` and ``garage``; and, as ``"yes"`` or ``"no"``, ``driveway``,
        ``recreation``, ``fullbase``, ``gasheat``, ``aircon`` and ``prefer`` (a preferred area).

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.datasets.housing().shape
    (546, 12)
    """
    return _load("housing")


def wages() -> pl.DataFrame:
    """Workers in the US Current Population Survey of May 1985 (Berndt, 1991).

    Returns
    -------
    polars.DataFrame
        ``wage`` in dollars an hour; ``education``, ``experience`` and ``age`` in years; and the
        labels ``ethnicity``, ``region``, ``gender``, ``occupation``, ``sector``, ``union`` and
        ``married``.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.datasets.wages().shape
    (534, 11)
    """
    return _load("wages")


def iris() -> pl.DataFrame:
    """Flowers of three species of iris (Anderson, 1935; Fisher, 1936).

    Returns
    -------
    polars.DataFrame
        ``sepal_length``, ``sepal_width``, ``petal_length`` and ``petal_width`` in centimetres,
        and ``species``.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.datasets.iris().shape
    (150, 5)
    """
    return _load("iris")


def penguins() -> pl.DataFrame:
    """Penguins near Palmer Station, Antarctica (Gorman, Williams and Fraser, 2014).

    Returns
    -------
    polars.DataFrame
        ``species``, ``island``, ``bill_length_mm``, ``bill_depth_mm``, ``flipper_length_mm``,
        ``body_mass_g``, ``sex`` and ``year``. Two birds have no measurements and eleven no sex.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.datasets.penguins().shape
    (344, 8)
    """
    return _load("penguins")
