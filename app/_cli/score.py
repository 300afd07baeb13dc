"""`annograde score`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import annograde
from annograde.core import counted

from .console import SOME_FAILED, finish, frame_table, progress_bar, say, say_written, table, warn
from .shared import PushFlag, Reading, Report, Scheduler, Sources, Workers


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
    report: Report = None,
    push: PushFlag = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fail_under: Annotated[
        float | None,
        Option(metavar="Q", min=0, max=1, help="Exit with status 1 if the mean quality is lower."),
    ] = None,
) -> None:
    """Score every region against its pixels, and list the worst."""
    if fail_under is not None and scorers and "fit" not in scorers.lower():
        raise annograde.InputError("--fail-under needs quality, so --scorers must include fit")
    with progress_bar() as progress:
        result = annograde.score(
            sources,
            scorers=scorers,
            out=out,
            report=report,
            push=push,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    summarise(result)
    if out or report or push:
        say()
    for path in filter(None, (out, report)):
        say(f"Wrote {path}")
    say_written("Pushed to", result.pushed)
    missed = fail_under is not None and (result.mean_quality or 0.0) < fail_under
    if missed:
        mean = "absent" if result.mean_quality is None else f"{result.mean_quality:.3f}"
        warn(f"the mean quality is {mean}, which misses --fail-under {fail_under}")
    finish(result.problems, result.dataset.notes)
    if missed:
        raise typer.Exit(SOME_FAILED)


def summarise(result: annograde.ScoreResult) -> None:
    """Print the totals, the reasons, the worst regions and the worst annotators."""
    regions = [region for _, region in result]
    scored = sum(region.scored for region in regions)
    images = counted(len(result.images), "image")
    say(f"Scored {scored:,} of {counted(len(regions), 'region')} in {images}.")
    if result.mean_quality is not None:
        graded = result.grades.total()
        shares = ", ".join(
            f"{result.grades[grade]:,} {grade} ({result.grades[grade] / graded:.0%})"
            for grade in ("good", "check", "poor")
        )
        say(f"Mean quality {result.mean_quality:.2f}: {shares}.")
    reasons = Counter(region.reason for region in regions if region.flagged)
    table(
        "Why regions were flagged",
        ("regions", "reason"),
        ((n, r) for r, n in reasons.most_common(8)),
    )
    table(
        "Worst regions",
        ("quality", "image", "region", "annotator", "label", "reason"),
        (
            (
                r.quality,
                i.record.name,
                r.region.id,
                r.annotation.annotator,
                r.region.label,
                r.reason,
            )
            for i, r in result.worst(10)
        ),
    )
    if len({region.annotation.annotator for region in regions}) > 1:
        frame_table(
            "Annotators, worst first",
            result.annotators,
            "annotator images regions quality quality_low quality_high flagged_share agreement",
        )
