"""What a reviewer decided about a finding, wherever they wrote it down."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from ._findings import SAME_OBJECT_IOU, Finding
from ._overlap import bounds_iou
from ._shapes import Area
from ._vocabulary import Kind

Ruling = Literal["fine", "fix", "drop"]
RULINGS: tuple[Ruling, ...] = get_args(Ruling)
FINE, FIX, DROP = RULINGS


@dataclass(frozen=True, slots=True)
class Decision:
    """It hangs on the region, the image record or the dataset that it is about.

    `fine` calls the finding of this `kind` a false alarm, or with no kind every finding there.
    `fix` takes `suggested_label` and `suggestion`. `drop` leaves out the region, or else the image.

    Off a region, the other fields tell findings apart as they do in `Finding`, and `detail` does
    where nothing else can. `suggestion` lies in its record's frame, unless it is `in_pixels` of the
    image file. `origin` says where it was made, for messages.
    """

    ruling: Ruling
    kind: Kind | None = None
    suggested_label: str | None = None
    suggestion: Area | None = None
    annotator: str | None = None
    label: str | None = None
    detail: str | None = None
    in_pixels: bool = False
    origin: str | None = None

    def concerns(self, finding: Finding) -> bool:
        """Whether it is about a finding that lies where it hangs, once both are in pixels."""
        if self.kind not in (None, finding.kind):
            return False
        if finding.region is not None:
            return True
        if self.suggestion and finding.suggestion:
            return bounds_iou(self.suggestion.bounds, finding.suggestion.bounds) > SAME_OBJECT_IOU
        keyword = self.label or self.suggested_label
        return (
            keyword in (None, finding.label or finding.suggested_label)
            and self.annotator in (None, finding.annotator)
            and self.detail in (None, finding.detail)
        )

    def scaled(self, x: float, y: float) -> Decision:
        """This decision, once its record is scaled to the pixels of the image file."""
        if self.suggestion is None or self.in_pixels:
            return self
        return replace(self, suggestion=self.suggestion.scaled(x, y))
