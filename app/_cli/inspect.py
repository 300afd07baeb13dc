"""`annograde inspect`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

import annograde
from annograde.core import counted

from .console import finish, say
from .progress import progress_bar
from .shared import Reading, Sources

_MOST_NAMES = 12


def command(
    sources: Sources,
    reading: Reading,
    as_json: Annotated[bool, Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Say what is read from a source. Needs no image files."""
    with progress_bar() as progress:
        found = annograde.inspect(sources, progress=progress, **reading)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        finish(found.problems)
        return
    images = _among({"unlabelled": found.unlabelled_images, "empty": found.empty_images})
    crowds = f" ({counted(found.crowds, 'crowd')})" if found.crowds else ""
    say(
        f"{counted(found.images, 'image')}{images}, {counted(found.annotators, 'annotator')}, "
        f"{counted(found.regions, 'region')}{crowds}, {counted(found.keyword_sets, 'keyword set')}"
    )
    for title, counts in {
        "Shapes": found.shapes,
        "Labels": found.labels,
        "Questions": found.questions,
        "Images by annotator": found.images_by_annotator,
        "Splits": found.splits,
    }.items():
        shown = [f"{name} {count:,}" for name, count in list(counts.items())[:_MOST_NAMES]]
        if len(counts) > _MOST_NAMES:
            shown.append(f"and {len(counts) - _MOST_NAMES:,} more")
        if shown:
            say(f"{title}: {', '.join(shown)}")
    finish(found.problems, found.notes)


def _among(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return shown and f" ({shown})"
