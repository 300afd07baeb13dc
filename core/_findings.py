"""Something that may be wrong: what every check gives, and every output shows."""

from dataclasses import dataclass

from ._shapes import Area
from ._vocabulary import FLAGGED_FROM, Kind

SAME_OBJECT_IOU = 0.4
"""Findings on objects that nobody drew are on one object if their boxes overlap by more."""

Place = tuple[int, int]
"""A region: its image's position in the dataset, and its own in `record.regions()`."""


@dataclass(frozen=True, slots=True)
class Finding:
    """`confidence` is the chance that it is a real error, and `detail` says why in a few words.

    `image` is a position in the dataset and `region` one in `record.regions()`, where it has them.
    Without a region, `annotator` and `label` say whose work and which class it is about.
    `suggested_label` and `suggestion` are what we think is right, in the image's pixels. A finding
    on the dataset `covers` the regions that it speaks for. A `settled` one needs nobody's time
    however likely it is: a reviewer has passed it, or a finding on the dataset explains it. Where
    it is `rough`, the error may be sure but the remedy is a guess, which only a person should take.
    """

    kind: Kind
    confidence: float
    detail: str
    image: int | None = None
    region: int | None = None
    annotator: str | None = None
    label: str | None = None
    suggested_label: str | None = None
    suggestion: Area | None = None
    covers: tuple[Place, ...] = ()
    settled: bool = False
    rough: bool = False

    @property
    def flagged(self) -> bool:
        return self.confidence >= FLAGGED_FROM and not self.settled
