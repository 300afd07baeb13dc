"""The one table of the grades, the kinds of finding and the pushed fields."""

from dataclasses import dataclass
from typing import Literal, get_args

Grade = Literal["good", "check", "poor"]
GRADES: tuple[Grade, ...] = get_args(Grade)
"""Best first."""
GOOD, CHECK, POOR = GRADES
FLAGGED_GRADES = (CHECK, POOR)

LISTED_FROM = 0.02
"""The least confidence at which a finding is listed."""
FLAGGED_FROM = 0.5
"""The confidence from which a finding is worth a person's time."""
POOR_FROM = 0.8
"""The confidence from which a finding makes its region `poor`."""

QUALITY_FIELDS = ("quality_min", "quality_mean", "flagged")
"""The per-image fields, less their prefix, that rest on `quality` and the findings."""
AGREEMENT_FIELDS = ("agreement", "invalid_share")
IMAGE_FIELDS = (*QUALITY_FIELDS, *AGREEMENT_FIELDS)

Kind = Literal[
    "coordinates",
    "empty_images",
    "similar_classes",
    "convention",
    "leak",
    "duplicate_image",
    "malformed",
    "duplicate",
    "missing",
    "wrong_class",
    "no_object",
    "misplaced",
]


@dataclass(frozen=True, slots=True)
class KindOfFinding:
    """What a kind is `about`, and what to do about it.

    An `exact` kind is read off the geometry, so it is a region's reason before any estimate. A
    `redrawn` one is settled once somebody draws the object better. A finding of this kind stands
    in for those of the kinds that it `explains`, on the regions that it covers.
    """

    about: Literal["dataset", "image", "object"]
    advice: str
    exact: bool = False
    redrawn: bool = False
    explains: tuple[Kind, ...] = ()


KINDS: dict[Kind, KindOfFinding] = {
    "coordinates": KindOfFinding(
        "dataset",
        "correct the conversion, then score again",
        explains=("convention", "misplaced", "missing", "no_object", "wrong_class"),
    ),
    "empty_images": KindOfFinding("dataset", "check that the work is complete"),
    "similar_classes": KindOfFinding("dataset", "merge the classes if they are one"),
    "convention": KindOfFinding("dataset", "look at the examples: is that how you want it drawn?"),
    "leak": KindOfFinding("image", "keep each image in one split"),
    "duplicate_image": KindOfFinding("image", "keep one copy"),
    "malformed": KindOfFinding("object", "redraw or remove it", exact=True, redrawn=True),
    "duplicate": KindOfFinding("object", "remove the copy", exact=True, redrawn=True),
    "missing": KindOfFinding("object", "draw the object"),
    "wrong_class": KindOfFinding("object", "change the class"),
    "no_object": KindOfFinding("object", "remove the region"),
    "misplaced": KindOfFinding("object", "redraw the region", redrawn=True),
}
"""In the order in which summaries give them: the dataset's first."""
