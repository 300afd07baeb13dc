"""`annograde clean`."""

from typing import Annotated

from typer import Argument

import annograde

from .console import finish, say_written
from .progress import progress_bar


def command(
    source: Annotated[str, Argument(help="A Label Studio project address, or fiftyone:DATASET.")],
) -> None:
    """Remove all that was pushed to a project, and nothing else."""
    with progress_bar() as progress:
        report = annograde.clean(source, progress=progress)
    say_written("Cleaned", report)
    finish(report.problems)
