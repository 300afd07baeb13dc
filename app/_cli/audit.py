"""`annograde audit`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import annograde

from .console import progress_bar
from .score import FailUnder, Out, Scorers, conclude
from .shared import Findings, Model, PushFlag, Reading, Report, Scheduler, Sources, Workers


def command(
    sources: Sources,
    reading: Reading,
    findings: Findings = None,
    report: Report = None,
    push: PushFlag = False,
    detections: Annotated[
        str | None,
        Option(
            metavar="SOURCE",
            help="Your own detector's output, as further evidence: COCO results, YOLO predictions, "
            "fiftyone:DATASET:FIELD, or Label Studio predictions.",
        ),
    ] = None,
    model: Model = None,
    scorers: Scorers = None,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fail_under: FailUnder = None,
) -> None:
    """Find missing objects, wrong classes, and stray or misplaced regions.

    It does all that score does, and learns your classes from your own labels. The first run
    downloads an encoder of 88 MB.
    """
    with progress_bar() as progress:
        result = annograde.audit(
            sources,
            model=model,
            detections=detections,
            scorers=scorers,
            out=out,
            findings=findings,
            report=report,
            push=push,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    conclude(result, [out, findings, report], fail_under)
