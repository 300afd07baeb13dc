"""`annograde score`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import annograde

from .console import SOME_FAILED, finish, progress_bar, say, say_written, warn
from .shared import Findings, PushFlag, Reading, Report, Scheduler, Sources, Workers
from .summary import summarise


def command(
    sources: Sources,
    reading: Reading,
    scorers: Annotated[
        str | None,
        Option(metavar="A,B", help="Run only these. Default: fit,edge,matting,points,size."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row a region: .csv, .json or .parquet.")
    ] = None,
    findings: Findings = None,
    report: Report = None,
    push: PushFlag = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fail_under: Annotated[
        float | None,
        Option(metavar="Q", min=0, max=1, help="Exit with status 1 if the mean quality is lower."),
    ] = None,
) -> None:
    """Score every region against its pixels, and list what is likely wrong."""
    from annograde._engine.settings import ScoreSettings

    if fail_under is not None and not ScoreSettings.of(scorers).graded:
        raise annograde.InputError("--fail-under needs quality, so --scorers must include fit")
    with progress_bar() as progress:
        result = annograde.score(
            sources,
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
    summarise(result)
    if out or findings or report or push:
        say()
    for path in filter(None, (out, findings, report)):
        say(f"Wrote {path}")
    say_written("Pushed to", result.pushed)
    missed = fail_under is not None and (result.mean_quality or 0.0) < fail_under
    if missed:
        mean = "absent" if result.mean_quality is None else f"{result.mean_quality:.3f}"
        warn(f"the mean quality is {mean}, which misses --fail-under {fail_under}")
    if why := result.why_nothing_scored:
        warn(f"no region was scored: {why}")
    finish(result.problems, result.dataset.notes)
    if missed or (why and not result.has_keywords):
        raise typer.Exit(SOME_FAILED)
