"""The command line. Commands parse, call the public API and print; they import it only when run."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Annotated

import typer

import annograde

from . import (
    agree,
    audit,
    clean,
    demo,
    evaluate,
    export,
    inspect,
    plugin,
    score,
    serve,
    to_fiftyone,
)
from .console import REFUSED, warn
from .shared import with_read_options

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _module in {
    "demo": demo,
    "inspect": inspect,
    "audit": audit,
    "score": score,
    "agree": agree,
    "export": export,
    "evaluate": evaluate,
    "import": to_fiftyone,
    "serve": serve,
    "clean": clean,
}.items():
    app.command(_name)(with_read_options(_module.command))
_plugin_commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
_plugin_commands.command()(plugin.install)
app.add_typer(_plugin_commands, name="plugin", help="Install the FiftyOne plugin.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"annograde {version('annograde')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Score image annotations against their pixels, measure agreement, and export a clean set.

    Exit status: 0 done; 1 done, but some items failed; 2 refused.
    """


def main() -> None:
    """Run a command. An expected failure is one line on standard error."""
    # Nothing here multiplies large matrices, and starting BLAS threads slows every import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")
    # Records and results live to the end, so the collector searches them seldom, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="annograde")
    except annograde.AnnogradeError as error:
        warn(f"error: {error}")
        sys.exit(REFUSED)
