"""The arguments and options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from .gates import share_option

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE",
        help="Files or folders; a Label Studio project address, with the token in "
        "LABEL_STUDIO_API_KEY; or fiftyone:DATASET.",
        show_default=False,
    ),
]
Workers = Annotated[
    int | None, Option(metavar="N", min=0, help="Scoring processes. Default: one a core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Score on the Dask cluster at this address.")
]
Findings = Annotated[
    Path | None,
    Option(metavar="FILE", help="Write a row a finding, likeliest first: .csv, .json or .parquet."),
]
Model = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="A folder with the encoder's weights, in place of downloading them."
    ),
]
Detections = Annotated[
    str | None,
    Option(
        metavar="SOURCE",
        help="Your own detector's output, as further evidence: COCO results, YOLO predictions, "
        "fiftyone:DATASET:FIELD, or Label Studio predictions.",
    ),
]
Decisions = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A findings table with fine, fix or drop in its decision column."),
]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")]
Gold = Annotated[
    str | None,
    Option(
        metavar="SOURCE",
        help="The right regions or keywords of some images, to judge annotators by: any source, "
        "a table image,keyword, or fiftyone:DATASET:FIELD.",
    ),
]
Expert = Annotated[
    str | None, Option(metavar="NAME", help="The annotator whose work is right, in place of gold.")
]
PushFlag = Annotated[
    bool, Option("--push", help="Write ag_ fields to the Label Studio project or FiftyOne dataset.")
]
Reading = dict[str, Any]
"""A command with a parameter `reading` takes the read options, and is given them in it.

`Annotated[Reading, "a", "b"]` takes only those named.
"""
Scoring = dict[str, Any]
"""Likewise, a parameter `scoring` stands for the options that `score` and `audit` share."""


def _name(flag: str, meaning: str, metavar: str = "NAME") -> Any:
    return Annotated[str | None, Option(flag, metavar=metavar, help=meaning)]


def _names(flag: str, meaning: str) -> Any:
    return Annotated[list[str] | None, Option(flag, metavar="A,B", help=meaning)]


_READ_OPTIONS = {
    "images": _name("--images", "The folder of images, if they are not found without it.", "DIR"),
    "source_format": _name("--from", "The files' format, if not recognised.", "FORMAT"),
    "files_are": _name(
        "--files-are", "What files on the same images are: versions or annotators.", "KIND"
    ),
    "free_text": _names("--free-text", "Text areas or questions that hold typed keywords."),
    "predictions": Annotated[
        bool | None,
        Option("--predictions", help="Read predictions in place of annotations."),
    ],
    "accept_choice": _name("--accept-choice", "Label Studio: the choice that accepts a region."),
    "fields": _names("--field", "FiftyOne: the label fields to read."),
    "annotator_fields": _names("--annotator-fields", "FiftyOne: fields, one an annotator."),
    "annotator_attribute": _name(
        "--annotator-attribute", "The attribute or key that names annotators."
    ),
    "image_column": _name("--image-column", "Keyword table: the column of images."),
    "annotator_column": _name("--annotator-column", "Keyword table: the column of annotators."),
    "keyword_column": _name("--keyword-column", "Keyword table: the column of keywords."),
}
_SCORE_OPTIONS = {
    "findings": Findings,
    "decisions": Decisions,
    "report": Report,
    "push": PushFlag,
    "out": Annotated[
        Path | None, Option(metavar="FILE", help="Write a row a region: .csv, .json or .parquet.")
    ],
    "scorers": _name("--scorers", "Run only these. Default: fit,edge,matting,points,size.", "A,B"),
    "gold": Gold,
    "expert": Expert,
    "fail_under": Annotated[
        float | None,
        share_option(
            "Q", "Exit with status 1 if the mean quality, or the score on gold, is lower."
        ),
    ],
    "max_flagged": Annotated[
        float | None, share_option("SHARE", "Exit with status 1 if more is flagged: 5% or 0.05.")
    ],
    "workers": Workers,
    "scheduler": Scheduler,
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the options that a command's `scoring` and `reading` parameters stand for.

    The command is given those that the user set.
    """
    signature = inspect.signature(command, eval_str=True)
    if "reading" not in signature.parameters:
        return command
    offered = get_args(signature.parameters["reading"].annotation)
    reading = {n: o for n, o in _READ_OPTIONS.items() if n in offered} or _READ_OPTIONS
    scoring = _SCORE_OPTIONS if "scoring" in signature.parameters else {}

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        if scoring:
            given = {name: arguments.pop(name) for name in scoring}
            arguments["scoring"] = {n: value for n, value in given.items() if value is not None}
        given = {name: arguments.pop(name) for name in reading}
        for name, value in given.items():
            if isinstance(value, list | tuple):
                given[name] = [part.strip() for names in value for part in names.split(",")]
        command(reading={name: value for name, value in given.items() if value}, **arguments)

    own = [p for p in signature.parameters.values() if p.name not in ("reading", "scoring")]
    parameters = own + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in (scoring | reading).items()
    ]
    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {p.name: p.annotation for p in parameters}
    return expanded
