"""Measuring as much as an export needs, and no more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from annograde._decisions.review import Review
from annograde._engine.run import run
from annograde._engine.settings import ScoreSettings
from annograde._engine.views import widened
from annograde._score.result import ScoreResult
from annograde.core import Dataset, ImageRecord, ImageResult, InputError, Progress
from annograde.scorers import FIT

from .filters import Filters
from .keywords import with_consensus
from .task import KEYWORDS, REJECTS
from .unscored import unscored


class Needs(NamedTuple):
    """All that decides how much is measured.

    `audit` adds the learned checks to a run. `copies` matter where there are several splits.
    """

    format: str
    filters: Filters
    review: Review
    audit: Callable[[ScoreSettings], ScoreSettings] | None
    copies: bool


def results_for(
    dataset: Dataset,
    earlier: ScoreResult | None,
    needs: Needs,
    settings: ScoreSettings,
    progress: Progress,
) -> tuple[Dataset, Sequence[ImageResult]]:
    """Each image's results: those of the `earlier` run, or else from the cache or the scorers.

    The dataset comes back with the run's notes.
    """
    form, filters = needs.format, needs.filters
    judged = filters.by_quality or filters.keep is not None
    if judged and form != REJECTS and not any(_has_areas(record) for record in dataset.images):
        raise InputError(
            "only boxes and outlines have a quality to filter by, and the source has none; "
            "among several annotators, use --min-agreement"
        )
    if earlier and filters.by_quality and "quality" not in earlier.columns:
        raise InputError("these results have no quality to filter by; score them with fit")
    images: Sequence[ImageResult]
    if earlier:
        images = earlier.images
    elif form == KEYWORDS and not (judged or needs.audit):
        images = [ImageResult(record) for record in dataset.images]
    elif not (judged or needs.audit or form == REJECTS or _is_disputed(dataset, needs.review)):
        images = unscored(dataset.images, settings, progress, copies=needs.copies)
    else:
        if not filters.keep:
            fit = judged or _has_rivals(dataset) or _may_take_outlines(dataset, needs.review)
            # `size` costs nothing, but finds the images and shapes that cannot be used.
            settings = replace(settings, names=(FIT, "peer") if fit else ("size",))
        if needs.audit or filters.keep:  # Only these rest on grades and findings.
            dataset = widened(dataset, progress)
        done = run(dataset, needs.audit(settings) if needs.audit else settings, progress)
        dataset, images = done.dataset, done.images
    if form == KEYWORDS:
        images = with_consensus(images, dataset, filters.annotators)
    return dataset, images


def _is_disputed(dataset: Dataset, review: Review) -> bool:
    """Whether several people had a say, as annotators or reviewers. Findings then settle it."""
    return bool(review.decisions or dataset.decisions) or any(
        len(record.annotations) > 1
        or record.decisions
        or any(region.decisions for work in record.annotations for region in work.regions)
        for record in dataset.images
    )


def _has_rivals(dataset: Dataset) -> bool:
    return any(sum(bool(a.regions) for a in r.annotations) > 1 for r in dataset.images)


def _may_take_outlines(dataset: Dataset, review: Review) -> bool:
    """Whether a box in the decisions may stand for an outline, which `fit` must suggest again."""
    if not any(decision.suggestion for own in review.decisions.values() for decision in own):
        return False
    return any(r.shape.kind != "box" for record in dataset.images for _, r in record.regions())


def _has_areas(record: ImageRecord) -> bool:
    return any(region.scorable for _, region in record.regions())


def check_content(dataset: Dataset, form: str) -> None:
    """Refuse a format that can hold nothing of the source."""
    work = [annotation for record in dataset.images for annotation in record.annotations]
    keywords, regions = any(a.keyword_sets for a in work), any(a.regions for a in work)
    if form == KEYWORDS and not keywords:
        raise InputError("the source has no keywords; its regions need another --format")
    if form not in (KEYWORDS, REJECTS) and keywords and not regions:
        raise InputError("the source has no regions; export its keywords with --format keywords")
