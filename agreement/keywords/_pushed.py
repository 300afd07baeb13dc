"""The keyword figures that each image is given: its agreement, invalid share and consensus."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from annograde.core import AGREEMENT_FIELDS, ImageResult, Keyword, collector_paused

from .._arrays import Floats, mean
from ._consensus import Consensus
from ._measures import item_terms, pooled
from ._votes import Votes


def image_figures(
    questions: Sequence[Votes], results: Sequence[ImageResult]
) -> tuple[Floats, Floats]:
    """`agreement` and `invalid_share` for every image, over all its questions.

    Where regions were compared too, the two agreements are averaged.
    """
    groups = [votes.item_image for votes in questions]
    terms = [item_terms(votes) for votes in questions]
    keywords, invalid = (pooled(groups, terms, name, len(results)) for name in AGREEMENT_FIELDS)
    regions = np.array(
        [fmean(result.pairs.values()) if result.pairs else np.nan for result in results]
    )
    images = np.tile(np.arange(len(results)), 2)
    agreement = mean(images, np.concatenate([keywords, regions]), len(results))
    for votes in questions:
        # Without a figure so far, everybody said that no keyword applies.
        shared = votes.item_image[votes.item_raters > 1]
        agreement[shared] = np.nan_to_num(agreement[shared], nan=1.0)
    return agreement, invalid


def merged_results(
    results: Sequence[ImageResult],
    agreement: Floats,
    invalid_share: Floats,
    decided: Sequence[tuple[Votes, Consensus]],
) -> list[ImageResult]:
    """The results, with these figures as fields, and each question's winners as consensus."""
    with collector_paused():
        winners: list[dict[str, dict[Keyword, float | None]]] = [{} for _ in results]
        for votes, consensus in decided:
            for image in votes.item_image.tolist():
                winners[image].setdefault(votes.question, {})
            cells = np.flatnonzero(consensus.wins)
            for image, keyword, confidence in zip(
                votes.item_image[votes.cell_item[cells]].tolist(),
                votes.cell_keyword[cells].tolist(),
                consensus.confidence[cells].round(6).tolist(),
                strict=True,
            ):
                known = None if math.isnan(confidence) else confidence
                winners[image][votes.question][votes.lexicon.keywords[keyword]] = known
        figures = np.column_stack([agreement, invalid_share]).round(6).tolist()
        return [
            replace(result, fields={**result.fields, **_existing(values)}, consensus=won)
            for result, values, won in zip(results, figures, winners, strict=True)
        ]


def _existing(values: list[float]) -> dict[str, float]:
    return {
        name: value
        for name, value in zip(AGREEMENT_FIELDS, values, strict=True)
        if not math.isnan(value)
    }
