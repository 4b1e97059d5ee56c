"""``corrmine scan``."""

from typing import Annotated, Any

import typer

from ._search import Names, run, with_search_options
from ._shared import Data


@with_search_options
def command(
    data: Data,
    columns: Annotated[
        Names, typer.Option(help="The columns to pair; default: all numbers.")
    ] = None,
    per_pair: Annotated[
        int | None, typer.Option(help="The most subgroups for one pair; default: 2.")
    ] = None,
    **options: Any,
) -> None:
    """Search every pair of columns for subgroups.

    Examples:
      corrmine scan penguins.csv
      corrmine scan houses.csv --columns price lotsize bedrooms --top 20
    """
    from ..subgroups import scan

    run(scan, data, columns, per_pair=per_pair, **options)
