"""The keyword figures that are pushed for each image."""

from collections.abc import Sequence

from annograde.core import Dataset, ImageResult


def with_keyword_results(results: Sequence[ImageResult], dataset: Dataset) -> list[ImageResult]:
    return list(results)
