"""What an export keeps, as the caller asked for it."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from annograde.core import FLAGGED_GRADES, Grade, InputError, Region, bulk_dataclass

Names = str | Sequence[str]
"""One name, several, or one string of them with commas."""

DROPS = ("image", "region", "ignore")
CHOICES = ("best", "consensus")
_MOST_NAMES_SHOWN = 12


@bulk_dataclass
class Candidate:
    """The one region that stands for an object, as `keep=` is shown it.

    The attributes are named as the columns of the score table. `scores` holds every score by its
    name, and `region` the geometry and the source's other keys.
    """

    image: str
    annotator: str
    region: Region
    scores: Mapping[str, float]
    grade: Grade | None = None
    reason: str | None = None

    @property
    def region_id(self) -> str:
        return self.region.id

    @property
    def label(self) -> str | None:
        return self.region.label

    @property
    def shape(self) -> str:
        return self.region.shape.kind

    @property
    def quality(self) -> float | None:
        return self.scores.get("quality")


@dataclass(frozen=True, slots=True)
class Filters:
    """The checked filters. None stands for no limit: every label, every annotator."""

    min_quality: float | None = None
    keep_top: float | None = None
    min_agreement: float | None = None
    labels: frozenset[str] | None = None
    annotators: frozenset[str] | None = None
    keep: Callable[[Candidate], object] | None = None
    drop: str = "image"
    choose: str = "best"
    vote: bool = True
    filter_held_out: bool = False

    def __post_init__(self) -> None:
        limits = {"--min-quality": self.min_quality, "--min-agreement": self.min_agreement}
        for option, value in limits.items():
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{option} must be between 0 and 1, not {value}")
        one_of(self.drop, DROPS, "--drop")
        one_of(self.choose, CHOICES, "--choose")

    @property
    def by_quality(self) -> bool:
        return self.min_quality is not None or self.keep_top is not None

    @property
    def any_limit(self) -> bool:
        """Whether anything is rejected for how well it was done."""
        return self.by_quality or self.keep is not None or self.min_agreement is not None

    def without_limits(self) -> Filters:
        """The same task, with nothing rejected for how well it was done."""
        return replace(self, min_quality=None, keep_top=None, min_agreement=None, keep=None)


def is_unflagged(candidate: Candidate) -> bool:
    """What rejects are chosen by, where no filter is given."""
    return candidate.grade not in FLAGGED_GRADES


def one_of(name: str, known: Collection[str], option: str) -> str:
    """The name, unless it is unknown."""
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        shown = ", ".join(list(known)[:_MOST_NAMES_SHOWN]) or "none"
        more = ", ..." if len(known) > _MOST_NAMES_SHOWN else ""
        hint = f"did you mean '{close[0]}'?" if close else f"there are: {shown}{more}"
        raise InputError(f"{option}: '{name}' is unknown; {hint}")
    return name


def known_names(given: Names, known: Collection[str], option: str) -> frozenset[str]:
    """Names as the source spells them. A known name is not split at its commas."""
    folded = {name.casefold(): name for name in known}
    wholes = [given] if isinstance(given, str) else given
    names = [
        part.strip()
        for whole in wholes
        for part in ([whole] if whole in known else whole.split(","))
    ]
    return frozenset(
        one_of(name if name in known else folded.get(name.casefold(), name), known, option)
        for name in names
    )


def as_share(value: str | float | None) -> float | None:
    """`--keep-top` as a fraction, from `"50%"` or `0.5`."""
    if value is None:
        return None
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", str(value))
    share = float(match[1]) / (100 if match[2] else 1) if match else 0.0
    if not 0 < share <= 1:
        raise InputError(f"--keep-top must be a share such as 50% or 0.5, not {value}")
    return share
