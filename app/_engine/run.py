"""The one way through, which every command, the service and the plugin take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from annograde.agreement import with_keyword_results
from annograde.checks import Evidence, Lessons, Measured, merged, originals
from annograde.core import (
    AGREEMENT_FIELDS,
    QUALITY_FIELDS,
    Dataset,
    Finding,
    ImageRecord,
    ImageResult,
    Problem,
    Progress,
    Push,
    no_progress,
)
from annograde.scorers import FIT, final

from .cache import trim_caches
from .estimating import estimated
from .grading import graded
from .pipeline import measure_images
from .settings import ScoreSettings
from .views import measure_all, narrowed


@dataclass(frozen=True, slots=True)
class Run:
    """`images` follow `dataset.images`, and the dataset's notes include the checks'.

    `findings` are all of them, likeliest first. By the `lessons`, later work can be judged.
    """

    dataset: Dataset
    images: tuple[ImageResult, ...]
    findings: tuple[Finding, ...]
    lessons: Lessons


def run(
    dataset: Dataset,
    settings: ScoreSettings,
    progress: Progress = no_progress,
    *,
    lessons: Lessons | None = None,
) -> Run:
    """Measure each image, check them all together, and grade.

    With the `lessons` of a run on a whole dataset, these images are a part of it, and are given
    the results that they would have there.
    """

    def measure(records: Sequence[ImageRecord], of_image: Sequence[str]) -> list[Measured]:
        trial = replace(settings, names=(FIT,), own={}, of_image=tuple(of_image))
        return list(measure_images(records, trial, progress, "Trying other placements"))

    measured, images = [], []
    for image in measure_all(dataset, settings, progress):
        measured.append(image)
        images.append(estimated(image, settings))
    images = with_keyword_results(images, dataset)
    if "final" in settings.names:
        images = _with_final(images)
    evidence = Evidence(
        dataset, images, measured, measure, dict(lessons or {}), whole=lessons is None
    )
    said = [item for check in settings.checks for item in check(evidence)]
    findings = merged(
        (item for item in said if isinstance(item, Finding)), images, dataset.decisions
    )
    if evidence.whole:
        trim_caches()
        for position, original in evidence.learned(originals).items():
            images[position] = replace(images[position], original=original)
    notes = (item for item in said if isinstance(item, str))
    dataset, results, found = narrowed(dataset, images, findings)
    return Run(
        replace(dataset, notes=(*dataset.notes, *notes)),
        tuple(graded(results, found, has_quality=settings.graded)),
        tuple(found),
        evidence.lessons,
    )


def to_push(
    images: Sequence[ImageResult], settings: ScoreSettings, findings: Iterable[Finding] = ()
) -> Push:
    """What a run writes back. `final` is relative to the dataset, so it stays out."""
    left_out = ("final",) if settings.graded else ("final", "reason")
    return Push(
        images,
        image_fields=(*(QUALITY_FIELDS if settings.graded else ()), *AGREEMENT_FIELDS),
        region_fields=tuple(name for name in settings.columns if name not in left_out),
        findings=[finding for finding in findings if finding.image is None],
    )


def problems_of(images: Iterable[ImageResult]) -> Iterator[Problem]:
    """A line for each image and each region that could not be scored."""
    for image in images:
        if image.failure:
            yield Problem(image.record.name, image.failure)
        for result in image.regions:
            for error in result.errors:
                yield Problem(f"{image.record.name}, region {result.region.id}", error)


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
