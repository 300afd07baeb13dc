"""`annograde demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import annograde

from . import export
from .console import finish, progress_bar, say
from .summary import summarise


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("annograde-demo"),
) -> None:
    """Score generated annotations of real photographs, offline."""
    with progress_bar() as progress:
        result = annograde.demo(out, progress=progress)
    say(f"Generated good and spoiled annotations in {result.annotations}.")
    summarise(result.scores)
    say()
    export.summarise(result.export)
    say()
    say(f"Open {result.report} to see the worst regions.")
    finish(result.scores.problems)
