"""The command line: each module in `commands` holds one function of its own name that parses, calls and prints."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from kennfeld._errors import InputError

_COMMANDS = "demo inspect fit predict explain recommend check simulate plan report export serve"


def build() -> typer.Typer:
    app = typer.Typer(
        help="Turn a table of plant or lab history into settings that you can trust. Start with: kennfeld demo",
        epilog="Exit status: 0 done; 2 wrong input; 3 no advice can be given, or a check failed.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in _COMMANDS.split():
        app.command()(getattr(import_module(f"kennfeld._cli.commands.{name}"), name))
    return app


def main() -> None:
    atexit.register(gc.freeze)  # Collecting Numba's and polars' objects at exit would take a tenth of a second.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # A Windows pipe cannot encode every column name.
    try:
        build()(prog_name="kennfeld")
    except InputError as error:
        from kennfeld._cli.output import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
