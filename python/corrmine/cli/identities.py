"""``corrmine identities``."""

import sys
from typing import Annotated

import typer

from .._checks import whole
from .._writing import check_outputs
from ..errors import InputError
from ._shared import (
    OUTPUT,
    Data,
    Format,
    FormatOption,
    JobsOption,
    Names,
    ReportOption,
    emit,
    note,
    option,
)

BROKEN = 3
"""The exit code when rows break an equation."""


def command(
    data: Data,
    columns: Annotated[Names, option("NAME...", "The columns; default: numbers and dates.")] = None,
    exclude: Annotated[Names, option("NAME...", "Columns to leave out.")] = None,
    check: Annotated[
        str | None, option("PATH", "Check the equations that --save wrote; seek no others.")
    ] = None,
    allow: Annotated[int, option("N", "Exit with 0 if at most N rows are broken.")] = 0,
    jobs: JobsOption = None,
    output: FormatOption = Format.table,
    violations: Annotated[
        bool, option(None, "Print every broken row.", "--violations", panel=OUTPUT)
    ] = False,
    save: Annotated[str | None, option("PATH", "Also save as JSON.", panel=OUTPUT)] = None,
    report: ReportOption = None,
) -> None:
    """Find the equations that the columns obey, and the rows that break them.

    The exit code is 3 if a row breaks an equation, and 0 if none does. Rows are counted from 0.

    Examples:
      corrmine identities january.csv --save rules.json --report audit.html
      corrmine identities february.csv --check rules.json --violations > broken.csv
    """
    from ..audit import Identities, identities

    whole("--allow", allow, 0, 2**63)
    if check is None:
        found = identities(data, columns, exclude=exclude or (), n_jobs=jobs)
    else:
        from ..subgroups import load

        if columns or exclude:
            raise InputError("--check takes its columns from the saved equations.")
        check_outputs(check, {"--save": save, "--report": report})
        if not isinstance(saved := load(check), Identities):
            raise InputError(f"{check!r} holds subgroups. --check needs saved identities.")
        found = saved.on(data)
    if save:
        found.save(save)
    if report:
        found.to_html(report)
    if violations:
        emit(found.violations, "", Format.csv if output is Format.table else output)
    else:
        emit(found.table, str(found), output)
    if violations or output is not Format.table:
        note("\n".join([found.headline, *found.remarks]))
    if found.violations["row"].n_unique() > allow:
        sys.stdout.flush()
        raise typer.Exit(BROKEN)
