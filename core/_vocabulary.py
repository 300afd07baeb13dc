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
    """What a kind is `about`, its `title` in a newcomer's words, and what to do about it.

    An `exact` kind is read off the geometry, so it is a region's reason before any estimate. A
    `redrawn` one is settled once somebody draws the object better. A finding of this kind stands
    in for those of the kinds that it `explains`, on the regions that it covers. A `removed` one
    needs no suggestion: to fix it is to leave out its region, or its image.
    """

    about: Literal["dataset", "image", "object"]
    title: str
    advice: str
    exact: bool = False
    redrawn: bool = False
    removed: bool = False
    explains: tuple[Kind, ...] = ()


KINDS: dict[Kind, KindOfFinding] = {
    "coordinates": KindOfFinding(
        "dataset",
        "Coordinates were converted wrongly",
        "correct the conversion, then score again",
        explains=("convention", "misplaced", "missing", "no_object", "wrong_class"),
    ),
    "empty_images": KindOfFinding(
        "dataset", "Most images have nothing drawn", "check that the work is complete"
    ),
    "similar_classes": KindOfFinding(
        "dataset", "Two names for one class", "merge the classes if they are one"
    ),
    "convention": KindOfFinding(
        "dataset",
        "A whole class scores low",
        "look at the examples: is that how you want it drawn?",
    ),
    "leak": KindOfFinding(
        "image", "Same image in two splits", "keep each image in one split", removed=True
    ),
    "duplicate_image": KindOfFinding(
        "image", "Copy of another image", "keep one copy", removed=True
    ),
    "malformed": KindOfFinding(
        "object", "Faulty shape", "redraw or remove it", exact=True, redrawn=True
    ),
    "duplicate": KindOfFinding(
        "object", "Object drawn twice", "remove the copy", exact=True, redrawn=True, removed=True
    ),
    "missing": KindOfFinding("object", "Object not drawn", "draw the object"),
    "wrong_class": KindOfFinding("object", "Wrong class", "change the class"),
    "no_object": KindOfFinding("object", "Region on no object", "remove the region", removed=True),
    "misplaced": KindOfFinding("object", "Region fits badly", "redraw the region", redrawn=True),
}
"""In the order in which summaries give them: the dataset's first."""
