"""`annograde audit`."""

from functools import partial

import annograde

from .score import run_scoring
from .shared import Detections, Model, Reading, Scoring, Sources


def command(
    sources: Sources,
    reading: Reading,
    scoring: Scoring,
    detections: Detections = None,
    model: Model = None,
) -> None:
    """Find missing objects, wrong classes, and stray or misplaced regions.

    It does all that score does, and learns your classes from your own labels. The first run
    downloads an encoder of 88 MB.
    """
    audit = partial(annograde.audit, model=model, detections=detections)
    run_scoring(audit, sources, reading, scoring)
