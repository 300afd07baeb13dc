"""What there is to see of a finding, whatever its kind."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annograde.core import (
    KINDS,
    Area,
    Finding,
    ImageRecord,
    ImageResult,
    ItemError,
    RegionResult,
    bounds_iou,
)

from .thumbnail import Marks

EXAMPLES = 4
_MOST_NEARBY = 3


@dataclass(frozen=True, slots=True)
class View:
    """The marks to draw on an image."""

    image: ImageResult
    marks: Marks

    @property
    def record(self) -> ImageRecord:
        return self.image.record


class Viewer:
    """Gives the views of the findings of one run."""

    def __init__(self, images: Sequence[ImageResult]) -> None:
        self._images = images

    def views(self, finding: Finding) -> list[View]:
        """Its region, place or image; a copy with its original; or examples of what it covers."""
        if finding.image is None:
            count = min(len(finding.covers), EXAMPLES)
            middles = ((2 * at + 1) * len(finding.covers) // (2 * count) for at in range(count))
            return [self._of_region(*finding.covers[at], None) for at in middles]
        if finding.region is not None:
            return [self._of_region(finding.image, finding.region, finding.suggestion)]
        image = self._images[finding.image]
        if finding.suggestion:
            nearby = _nearby(image, finding.suggestion, finding.annotator)
            return [View(image, Marks(None, finding.suggestion, nearby))]
        beside = self._original(finding.image) if KINDS[finding.kind].about == "image" else []
        return [View(shown, Marks()) for shown in (image, *beside)]

    def _of_region(self, position: int, at: int, suggestion: Area | None) -> View:
        image = self._images[position]
        result = image.regions[at]
        drawn = _drawable(result)
        nearby = _nearby(image, drawn, result.annotation.annotator) if drawn else ()
        return View(image, Marks(drawn, suggestion, nearby))

    def _original(self, position: int) -> list[ImageResult]:
        """The copy that is not itself found to be one, which need not be the first; or none."""
        copies = self._copies.get(self._images[position].original, ())
        others = (self._images[at] for at in copies if at != position)
        return heapq.nsmallest(
            1, others, key=lambda image: any(KINDS[f.kind].about == "image" for f in image.findings)
        )

    @cached_property
    def _copies(self) -> dict[int | None, list[int]]:
        groups: dict[int | None, list[int]] = defaultdict(list)
        for position, image in enumerate(self._images):
            if image.original is not None:
                groups[image.original].append(position)
        return groups


def _nearby(image: ImageResult, shape: Area, annotator: str | None) -> tuple[Area, ...]:
    """The annotator's other regions that overlap it most, such as the one that it repeats."""
    own = (_drawable(r) for r in image.regions if r.annotation.annotator == annotator)
    overlaps = [(bounds_iou(shape.bounds, o.bounds), o) for o in own if o and o is not shape]
    closest = heapq.nlargest(_MOST_NEARBY, overlaps, key=lambda pair: pair[0])
    return tuple(other for overlap, other in closest if overlap > 0)


def _drawable(result: RegionResult) -> Area | None:
    """The shape, unless it lies nowhere: an unreadable one, or an empty or damaged mask."""
    shape = result.region.shape
    try:
        return shape if isinstance(shape, Area) and any(shape.bounds) else None
    except ItemError:
        return None
