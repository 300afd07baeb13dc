"""`annograde import`."""

import shlex
from typing import Annotated

from typer import Option

import annograde
from annograde.core import counted

from .console import finish, say
from .progress import progress_bar
from .shared import Reading, Sources, Workers
from .summary import summarise


def command(
    sources: Sources,
    dataset: Annotated[str, Option(metavar="NAME", help="The name of the new dataset.")],
    reading: Reading,
    workers: Workers = None,
) -> None:
    """Make a scored FiftyOne dataset of every annotator's work."""
    with progress_bar() as progress:
        result = annograde.to_fiftyone(
            sources, dataset, workers=workers, progress=progress, **reading
        )
    summarise(result.scores)
    say()
    images = counted(len(result.dataset), "image")
    say(f"Imported {images}. To see them: fiftyone app launch {shlex.quote(dataset)}")
    finish(result.scores.problems, result.scores.dataset.notes)
