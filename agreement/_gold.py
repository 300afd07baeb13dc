"""Counts of work against the right answers, and the figures that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import sqrt

from ._standing import Marks, independent

Z_95 = 1.96
"""Standard errors on each side of a 95% interval."""

SCORE_FIGURES = ("images", "score", "score_low", "score_high")
REGION_FIGURES = ("precision", "recall", "class_accuracy", "iou")


@dataclass(slots=True)
class GoldTally:
    """Regions or keywords on some gold `images`: those `given`, those `wanted`, and those `right`.

    Regions that lie on a wanted one are `found`, whatever their class, with IoUs that add up to
    `overlap`.
    """

    images: set[int] = field(default_factory=set)
    given: float = 0
    wanted: float = 0
    right: float = 0
    found: float = 0
    overlap: float = 0
    marks: list[Marks] = field(default_factory=list)

    @classmethod
    def of(cls, parts: Iterable[GoldTally]) -> GoldTally:
        whole = cls()
        for part in parts:
            whole.images |= part.images
            whole.given += part.given
            whole.wanted += part.wanted
            whole.right += part.right
            whole.found += part.found
            whole.overlap += part.overlap
            whole.marks += part.marks
        return whole

    @property
    def score(self) -> tuple[float, float, float] | None:
        """F1 and its interval, unless nothing was given or wanted."""
        if not (count := (self.given + self.wanted) / 2):
            return None
        return self.right / count, *share_interval(self.right / count, count, len(self.images))


def gold_figures(regions: Iterable[GoldTally], keywords: Iterable[GoldTally]) -> dict[str, float]:
    """Those that exist of the `SCORE_FIGURES`, over both, and of the `REGION_FIGURES`."""
    drawn = GoldTally.of(regions)
    both = GoldTally.of([drawn, *keywords])
    figures = dict(zip(SCORE_FIGURES, (len(both.images), *(both.score or ())), strict=False))
    ratios = (
        (drawn.found, drawn.given),
        (drawn.found, drawn.wanted),
        (drawn.right, drawn.found),
        (drawn.overlap, drawn.found),
    )
    for name, (part, whole) in zip(REGION_FIGURES, ratios, strict=True):
        if whole:
            figures[name] = part / whole
    return figures


def share_interval(share: float, count: float, images: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` things on so many images."""
    pull = Z_95**2 / independent(count, images)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
