"""`annograde.score`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import annograde
from annograde._engine.judging import IMAGE_FIELDS
from annograde._engine.pipeline import score_images
from annograde._engine.settings import ScorerChoice, ScoreSettings
from annograde._outputs.guard import PathLike, output_path
from annograde._outputs.tables import check_table_path, write_table
from annograde.agreement import with_keyword_results
from annograde.connectors import SourceLike, open_source, writable
from annograde.core import ImageResult, Progress, Push, ReadOptions, no_progress
from annograde.scorers import final

from .result import ScoreResult


def score(
    source: SourceLike,
    *,
    scorers: ScorerChoice = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    push: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ScoreResult:
    """Score every region against its pixels, and against other annotators where they overlap.

    Args:
        source: Files or folders, a Label Studio project address, `"fiftyone:NAME"`, or a
            FiftyOne dataset or view.
        scorers: Names of the scorers to run, and functions of your own.
        out: A `.csv`, `.json` or `.parquet` file for the table of regions.
        report: An HTML file for the report.
        push: Write the results to the project or dataset, as `ag_` fields.
        workers: How many processes score; one a core by default, and 0 for this process.
        scheduler: The address of a Dask scheduler, whose workers then score.
        progress: Called with a stage's name, the items done, and the items in all.
        **reading: The fields of `ReadOptions`, such as `images="folder"`.

    An image or region that fails is listed in the result's `problems`. `AnnogradeError` is raised
    only when there can be no run.
    """
    settings = ScoreSettings.of(scorers, workers, scheduler)
    table_path, report_path = output_path(out, source), output_path(report, source)
    if table_path:
        check_table_path(table_path)
    opened = open_source(source, ReadOptions.of(**reading))
    target = writable(opened) if push else None
    dataset = opened.pull(progress)
    images = with_keyword_results(list(score_images(dataset.images, settings, progress)), dataset)
    if "final" in settings.names:
        images = _with_final(images)
    result = ScoreResult(dataset, tuple(images), settings.columns)
    if table_path:
        write_table(result.regions, table_path)
    if report_path:
        annograde.write_report(result, report_path)
    if target:
        result = replace(result, pushed=target.push(to_push(result.images, settings), progress))
    return result


def to_push(images: Sequence[ImageResult], settings: ScoreSettings) -> Push:
    """What a scoring run writes back. `final` is relative to the dataset, so it stays out."""
    graded = "quality" in settings.columns
    left_out = ("final",) if graded else ("final", "reason")
    return Push(
        images,
        image_fields=(*(IMAGE_FIELDS if graded else ()), "agreement", "invalid_share"),
        region_fields=tuple(name for name in settings.columns if name not in left_out),
    )


def _with_final(images: list[ImageResult]) -> list[ImageResult]:
    scores = [region.scores for image in images for region in image.regions]
    ranks = iter(final([s.get("edge") for s in scores], [s.get("matting") for s in scores]))
    return [
        replace(
            image,
            regions=tuple(
                r
                if (rank := next(ranks)) is None
                else replace(r, scores={**r.scores, "final": rank})
                for r in image.regions
            ),
        )
        for image in images
    ]
