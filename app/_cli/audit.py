"""`annograde audit`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from typer import Option

import annograde

from .score import run_scoring
from .shared import Model, Reading, Scoring, Sources


def command(
    sources: Sources,
    reading: Reading,
    scoring: Scoring,
    detections: Annotated[
        str | None,
        Option(
            metavar="SOURCE",
            help="Your own detector's output, as further evidence: COCO results, YOLO predictions, "
            "fiftyone:DATASET:FIELD, or Label Studio predictions.",
        ),
    ] = None,
    model: Model = None,
) -> None:
    """Find missing objects, wrong classes, and stray or misplaced regions.

    It does all that score does, and learns your classes from your own labels. The first run
    downloads an encoder of 88 MB.
    """
    audit = partial(annograde.audit, model=model, detections=detections)
    run_scoring(audit, sources, reading, scoring)
