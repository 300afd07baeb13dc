"""What a format and a source, together, ask of a correction."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from annograde.core import Area, Decision, ImageResult, Region

KEYWORDS = "keywords"
REJECTS = "label-studio"

_OF_BOXES = "yolo"
_OF_OUTLINES = ("yolo-seg", "yolo-obb", "masks")


class Task:
    """`coco` lies between the formats that write only boxes and those that `need_outlines`."""

    def __init__(self, form: str, images: Sequence[ImageResult]) -> None:
        self.format = form
        self.keywords = form == KEYWORDS
        self.needs_outlines = form in _OF_OUTLINES
        self._images = images

    @cached_property
    def labelled(self) -> bool:
        return any(label for label, _ in self._boxes)

    def lacks_outline(self, shape: Area, decision: Decision, replaced: Region | None) -> bool:
        """Whether a box would be written where this region, or most of its class, has more."""
        if shape.kind != "box" or self.format == _OF_BOXES:
            return False
        if replaced and replaced.scorable:
            return replaced.shape.kind != "box"
        label = decision.suggested_label or (replaced.label if replaced else None)
        return self._boxes[label, False] > self._boxes[label, True]

    @cached_property
    def _boxes(self) -> Counter[tuple[str | None, bool]]:
        regions = (result.region for image in self._images for result in image.regions)
        return Counter((r.label, r.shape.kind == "box") for r in regions if r.scorable)
