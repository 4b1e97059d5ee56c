"""The command line. Each command lives in the module of its name, as ``command``."""

from importlib import import_module
from importlib.util import find_spec

import typer

_COMMANDS = ("mine", "scan", "clusters", "corr", "demo")


def main() -> None:
    app = typer.Typer(add_completion=False, no_args_is_help=True)
    app.callback()(lambda: None)
    for name in _COMMANDS:
        if find_spec(f"{__name__}.{name}"):
            app.command(name)(import_module(f"{__name__}.{name}").command)
    app()
