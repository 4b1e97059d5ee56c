"""The command line. Each command lives in the module of its name, as ``command``."""

import atexit
import gc
import io
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

_COMMANDS = ("mine", "scan", "profile", "identities", "clusters", "corr", "demo")


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line on ``args`` (default: the process's own), and exit."""
    if args is None:
        # Imports make many objects and no garbage. Searching them for cycles, as they load and
        # again at the exit, took a fifth of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    args = sys.argv[1:] if args is None else list(args)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The imports are inside, so that Ctrl-C during them is as quiet as at any other time.
    try:
        from ._app import build

        names = args[:1] if args and args[0] in _COMMANDS else _COMMANDS
        commands = {name: import_module(f"{__name__}.{name}").command for name in names}
        build(commands)(args, prog_name="corrmine")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
        print("This is a fault in corrmine, not in your input.", file=sys.stderr)
        sys.exit(70)
