"""What was measured on a record: the form in which results reach connectors and exports."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from ._bulk import bulk_dataclass
from ._findings import Finding
from ._records import Annotation, ImageRecord, Keyword, Region
from ._shapes import Area
from ._vocabulary import FLAGGED_GRADES, KINDS, Grade


@bulk_dataclass
class RegionResult:
    """One region's scores by column name, `quality` among them. No score means no key, never NaN.

    Regions of one object share an `object_index` within their image, and `best` marks the one
    that export would write. `suggestion` is where we think a flagged region should be.
    `errors` say why it could not be scored, or which scorers failed on it, and `unusable` why its
    shape cannot be used. `findings` has at most one of each kind, the one behind `reason` first.
    """

    annotation: Annotation
    region: Region
    scores: Mapping[str, float] = field(default_factory=dict)
    grade: Grade | None = None
    reason: str | None = None
    object_index: int = 0
    best: bool = True
    suggestion: Area | None = None
    errors: tuple[str, ...] = ()
    unusable: str | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def quality(self) -> float | None:
        return self.scores.get("quality")

    @property
    def worth(self) -> float | None:
        """What it counts for in a mean or a minimum: its quality, or 0 if it is unusable."""
        return 0.0 if self.unusable and self.grade else self.quality

    @property
    def scored(self) -> bool:
        """Whether a scorer saw its pixels. `peer` needs none."""
        return bool(self.scores.keys() - {"peer"})

    @property
    def flagged(self) -> bool:
        """Graded below `good`, and not accepted by a reviewer."""
        return self.grade in FLAGGED_GRADES and not self.region.accepted

    @property
    def confidence(self) -> float:
        """That of its likeliest flagged finding, or 0."""
        return max((f.confidence for f in self.findings if f.flagged), default=0.0)

    @property
    def needs_review(self) -> bool:
        """Flagged, and not put right by another annotator's better region of its object."""
        return self.flagged and (
            self.best or any(f.flagged and not KINDS[f.kind].redrawn for f in self.findings)
        )


@bulk_dataclass
class ImageResult:
    """One image's results. `regions` follows `record.regions()`, and is empty after `agree`.

    `record` is in the pixels of the decoded image, where there was one; otherwise `failure` says
    why not. `fields` are the per-image figures, named without their prefix: `quality_min`,
    `quality_mean`, `flagged`, `agreement`, `invalid_share`. `consensus` gives each question's
    winning keywords with their confidence, and `pairs` each two annotators' matched IoU.
    `findings` are those on the image that have no region. Copies of one picture share an
    `original`: the position of the first among them. Any other image has none. One that was
    `decoded` is known to be sound.
    """

    record: ImageRecord
    regions: tuple[RegionResult, ...] = ()
    fields: Mapping[str, float] = field(default_factory=dict)
    consensus: Mapping[str, Mapping[Keyword, float | None]] = field(default_factory=dict)
    failure: str | None = None
    pairs: Mapping[tuple[str, str], float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    original: int | None = None
    decoded: bool = False


class Subject(NamedTuple):
    """What a finding is about, by the names that users know."""

    image: str | None
    region_id: str | None
    annotator: str | None
    label: str | None


def subject_of(finding: Finding, images: Sequence[ImageResult]) -> Subject:
    """`images` are those of the run that made the finding."""
    if finding.image is None:
        return Subject(None, None, finding.annotator, finding.label)
    image = images[finding.image]
    if finding.region is None:
        return Subject(image.record.name, None, finding.annotator, finding.label)
    result = image.regions[finding.region]
    region = result.region
    return Subject(image.record.name, region.id, result.annotation.annotator, region.label)
