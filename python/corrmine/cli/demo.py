"""``corrmine demo``."""

from ..datasets import housing
from ..subgroups import mine
from ._search import show
from ._shared import Format, FormatOption, ReportOption, note


def command(
    output: FormatOption = Format.table,
    report: ReportOption = None,
) -> None:
    """Mine the bundled Windsor housing data.

    Examples:
      corrmine demo
      corrmine demo --report housing.html
    """
    note("546 houses sold in Windsor in 1987: where do more stories not mean a higher price?\n")
    show(mine(housing(), ("stories", "price")), output, report)
