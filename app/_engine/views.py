"""Judging a view against the dataset that it is a part of.

What is usual, and which image is a copy, would otherwise depend on what the view happens to show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from annograde.checks import Measured
from annograde.core import Dataset, Finding, ImageResult, Progress
from annograde.scorers import FIT

from .pipeline import measure_images
from .settings import ScoreSettings


def widened(dataset: Dataset, progress: Progress) -> Dataset:
    """A view among its surroundings. A run on that gives the results of the view alone."""
    if dataset.surroundings is None:
        return dataset
    around = dataset.surroundings(progress)
    places = {item: at for at, item in enumerate(around) if isinstance(item, int)}
    return replace(
        dataset,
        images=tuple(dataset.images[item] if isinstance(item, int) else item for item in around),
        surroundings=None,
        shown=tuple(places[position] for position in range(len(dataset.images))),
    )


def measure_all(
    dataset: Dataset, settings: ScoreSettings, progress: Progress
) -> Iterator[Measured]:
    """Measure each image, in order. Those around a view get only what the checks need."""
    if dataset.shown is None:
        yield from measure_images(dataset.images, settings, progress)
        return
    others = sorted(set(range(len(dataset.images))).difference(dataset.shown))
    brief = replace(settings, names=(FIT,) if settings.graded else (), own={})
    measured: dict[int, Measured] = {}
    for positions, how, stage in (
        (others, brief, "Comparing with the whole dataset"),
        (dataset.shown, settings, "Scoring"),
    ):
        records = [dataset.images[at] for at in positions]
        measured.update(zip(positions, measure_images(records, how, progress, stage), strict=True))
    yield from (measured[at] for at in sorted(measured))


def narrowed(
    dataset: Dataset, images: Sequence[ImageResult], findings: Sequence[Finding]
) -> tuple[Dataset, Sequence[ImageResult], Sequence[Finding]]:
    """What concerns the images that are shown, with positions among those."""
    if dataset.shown is None:
        return dataset, images, findings
    places = {at: position for position, at in enumerate(dataset.shown)}
    firsts: dict[int, int] = {}
    results = [
        image
        if image.original is None
        else replace(image, original=firsts.setdefault(image.original, position))
        for position, image in enumerate(images[at] for at in dataset.shown)
    ]
    found = []
    for finding in findings:
        covers = tuple((places[at], region) for at, region in finding.covers if at in places)
        if finding.image in places:
            found.append(replace(finding, image=places[finding.image]))
        elif finding.image is None and (covers or not finding.covers):
            found.append(replace(finding, covers=covers))
    records = tuple(dataset.images[at] for at in dataset.shown)
    return replace(dataset, images=records, shown=None), results, found
