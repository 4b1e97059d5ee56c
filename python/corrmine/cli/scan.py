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
    per_pair: Annotated[
        int | None, option("N", "The most subgroups for one pair; default: 2.")
    ] = None,
    **options: Any,
) -> None:
    """Search every pair of columns for subgroups.

    Examples:
      corrmine scan penguins.csv
      corrmine scan houses.csv --columns price lotsize bedrooms --top 20
    """
    run(scan, data, columns, per_pair=per_pair, **options)
