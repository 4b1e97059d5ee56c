"""``corrmine mine``."""

from typing import Annotated, Any

from ..subgroups import mine
from ._search import run, with_search_options
from ._shared import Data, option


@with_search_options
def command(
    data: Data,
    targets: Annotated[list[str], option("NAME...", "The columns whose relation is compared.")],
    **options: Any,
) -> None:
    """Find subgroups in which the targets relate differently.

    Examples:
      corrmine mine houses.csv --targets lotsize price
      corrmine mine houses.csv --targets lotsize price --model kendall --report out.html
      corrmine mine houses.csv --targets price --model mean --format csv
    """
    run(mine, data, targets, **options)
