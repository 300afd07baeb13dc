"""`annograde demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import annograde

from . import export
from .console import finish, say, warn
from .progress import progress_bar
from .shared import Model
from .summary import summarise


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("annograde-demo"),
    audit: Annotated[
        bool, Option("--audit", help="Then audit generated boxes. This downloads the encoder.")
    ] = False,
    model: Model = None,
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
    if audit:
        _audit(result.report.parent / "audit", model)
    finish(result.scores.problems)


def _audit(folder: Path, model: Path | None) -> None:
    """Without the encoder, the rest of the demo still stands."""
    from annograde._demo.audit import audit_demo

    say()
    say(f"Auditing generated boxes in {folder}, with two errors of each kind.")
    try:
        with progress_bar() as progress:
            result = audit_demo(folder, model, progress)
    except annograde.InputError as error:
        warn(f"the audit is left out: {error}")
        return
    summarise(result)
    say()
    say(f"Open {folder / 'report.html'} to see what it found.")
