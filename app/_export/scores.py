"""Measuring as much as an export needs, and no more."""

from collections.abc import Sequence
from dataclasses import replace

from annograde._engine.run import run
from annograde._engine.settings import ScoreSettings
from annograde._score.result import ScoreResult
from annograde.agreement import with_keyword_results
from annograde.core import Dataset, ImageRecord, ImageResult, InputError, Progress
from annograde.scorers import FIT

from .filters import Filters
from .plan import KEYWORDS, REJECTS


def results_for(
    dataset: Dataset,
    earlier: ScoreResult | None,
    form: str,
    filters: Filters,
    settings: ScoreSettings,
    progress: Progress,
) -> Sequence[ImageResult]:
    """Each image's results: those of the `earlier` run, or else from the cache or the scorers."""
    _check_content(dataset, form)
    judged = filters.by_quality or filters.keep is not None
    if judged and form != REJECTS and not any(_has_areas(record) for record in dataset.images):
        raise InputError(
            "only boxes and outlines have a quality to filter by, and the source has none; "
            "among several annotators, use --min-agreement"
        )
    if earlier and filters.by_quality and "quality" not in earlier.columns:
        raise InputError("these results have no quality to filter by; score them with fit")
    if form == KEYWORDS and not judged:
        images: Sequence[ImageResult] = [ImageResult(record) for record in dataset.images]
    elif earlier:
        images = earlier.images
    else:
        rivals = any(sum(bool(a.regions) for a in r.annotations) > 1 for r in dataset.images)
        # `size` costs nothing, but finds the images and shapes that cannot be used.
        names = settings.names if filters.keep else (FIT, "peer") if judged or rivals else ("size",)
        images = run(dataset, replace(settings, names=names), progress).images
    if form == KEYWORDS:
        return _with_consensus(images, dataset, filters)
    return images


def _has_areas(record: ImageRecord) -> bool:
    return any(region.scorable for _, region in record.regions())


def _check_content(dataset: Dataset, form: str) -> None:
    work = [annotation for record in dataset.images for annotation in record.annotations]
    keywords, regions = any(a.keyword_sets for a in work), any(a.regions for a in work)
    if form == KEYWORDS and not keywords:
        raise InputError("the source has no keywords; its regions need another --format")
    if form not in (KEYWORDS, REJECTS) and keywords and not regions:
        raise InputError("the source has no regions; export its keywords with --format keywords")


def _with_consensus(
    images: Sequence[ImageResult], dataset: Dataset, filters: Filters
) -> list[ImageResult]:
    """The chosen annotators' consensus, cut down to the chosen keywords."""
    if (people := filters.annotators) is not None:
        records = tuple(
            replace(r, annotations=tuple(a for a in r.annotations if a.annotator in people))
            for r in dataset.images
        )
        dataset = replace(dataset, images=records)
    voted = with_keyword_results([ImageResult(record) for record in dataset.images], dataset)
    results = []
    for image, vote in zip(images, voted, strict=True):
        consensus = vote.consensus
        if (wanted := filters.labels) is not None:
            consensus = {
                question: {k: value for k, value in winners.items() if not wanted.isdisjoint(k)}
                for question, winners in consensus.items()
            }
        results.append(replace(image, fields=vote.fields, consensus=consensus))
    return results
