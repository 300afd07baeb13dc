"""`annograde.inspect`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from annograde.connectors import SourceLike, open_source
from annograde.core import (
    Annotation,
    ImageRecord,
    Invalid,
    Problem,
    Progress,
    ReadOptions,
    collector_paused,
    no_progress,
)


@dataclass(frozen=True, slots=True)
class Inventory:
    """What a source holds.

    `keyword_sets` counts (image, annotator) pairs with any keyword. An image is unlabelled if
    nobody worked on it, and empty if those who did gave nothing. `crowds` are among the `regions`.
    """

    images: int
    unlabelled_images: int
    annotators: int
    regions: int
    keyword_sets: int
    keywords: int
    shapes: dict[str, int]
    labels: dict[str, int]
    questions: dict[str, int]
    images_by_annotator: dict[str, int]
    splits: dict[str, int]
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]
    empty_images: int
    crowds: int


@collector_paused()
def inspect(source: SourceLike, *, progress: Progress = no_progress, **reading: Any) -> Inventory:
    """Count what is read from a source. No image file is needed."""
    dataset = open_source(source, ReadOptions.of(**reading, with_images=False)).pull(progress)
    annotations = [work for image in dataset.images for work in image.annotations]
    regions = [region for work in annotations for region in work.regions if not region.hidden]
    answers = [answer for work in annotations for answer in work.keyword_sets if answer.keywords]
    annotators = Counter(work.annotator for work in annotations)
    invalid = (
        Problem(f"{image.name}, region {region.id}", region.shape.why)
        for image in dataset.images
        for work in image.annotations
        for region in work.regions
        if isinstance(region.shape, Invalid)
    )
    return Inventory(
        images=len(dataset.images),
        unlabelled_images=sum(not image.annotations for image in dataset.images),
        annotators=len(annotators),
        regions=len(regions),
        keyword_sets=sum(map(_has_keywords, annotations)),
        keywords=sum(len(answer.keywords) for answer in answers),
        shapes=_by_count(Counter(region.shape.kind for region in regions)),
        labels=_by_count(Counter(region.label for region in regions if region.label)),
        questions=_by_count(Counter(answer.question for answer in answers)),
        images_by_annotator=_by_count(annotators),
        splits=_by_count(Counter(image.split for image in dataset.images if image.split)),
        notes=dataset.notes,
        problems=(*dataset.problems, *invalid),
        empty_images=sum(map(_is_empty, dataset.images)),
        crowds=sum(region.crowd for region in regions),
    )


def _is_empty(image: ImageRecord) -> bool:
    given = [work for work in image.annotations if work.regions or _has_keywords(work)]
    return bool(image.annotations) and not given


def _has_keywords(work: Annotation) -> bool:
    return any(answer.keywords for answer in work.keyword_sets)


def _by_count(counts: Counter[str]) -> dict[str, int]:
    return dict(counts.most_common())
