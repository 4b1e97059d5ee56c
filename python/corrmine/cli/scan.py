"""``corrmine scan``."""

from typing import Annotated, Any

from ..subgroups import scan
from ._search import run, with_search_options
from ._shared import Data, Names, option


@with_search_options
def command(
    data: Data,
    columns: Annotated[
        Names, option("NAME...", "The columns to pair; default: all numbers.")
    ] = None,
    against: Annotated[Names, option("NAME...", "Only the pairs with these columns.")] = None,
    per_pair: Annotated[
        int | None, option("N", "The most subgroups for one pair; default: 2.")
    ] = None,
    screen: Annotated[bool, option(None, "Of many pairs, search only the promising.")] = True,
    max_hours: Annotated[float, option("HOURS", "Refuse a scan that would take longer.")] = 1.0,
    **options: Any,
) -> None:
    """Search every pair of columns for subgroups.

    Examples:
      corrmine scan penguins.csv
      corrmine scan houses.csv --columns price lotsize bedrooms --top 20
      corrmine scan houses.csv --against price
    """
    own = {"per_pair": per_pair, "screen": screen, "max_hours": max_hours}
    run(scan, data, columns, against=against or None, **own, **options)
