"""Adding keyword figures to results, at no cost to a dataset without keywords."""

from collections.abc import Sequence

from annograde.core import Dataset, ImageResult


def with_keyword_results(results: Sequence[ImageResult], dataset: Dataset) -> list[ImageResult]:
    """The results of `dataset.images`, with `agreement`, `invalid_share` and consensus keywords.

    The agreement of a result's regions, from its `pairs`, is averaged with the keywords'.
    Both fields rest on their image alone. The consensus learns from the whole dataset.
    """
    if not any(work.keyword_sets for record in dataset.images for work in record.annotations):
        return list(results)
    from ._coding import code_keywords
    from ._consensus import keyword_consensus
    from ._pushed import image_figures, merged_results
    from ._settings import KeywordSettings

    questions = code_keywords(dataset, KeywordSettings()).questions
    decided = [(votes, keyword_consensus(votes)) for votes in questions]
    return merged_results(results, *image_figures(questions, results), decided)
