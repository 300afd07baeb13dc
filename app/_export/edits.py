"""What an export is to change, and making those changes to an image's objects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from annograde.core import FIX, Area, Decision, ImageRecord, Region, Shape, bounds_iou

from .filters import Candidate

Action = Literal["removed", "relabelled", "moved", "added", "image left out"]
Sides = tuple[float, float, float, float]

ADDED_BY = "annograde"
"""The annotator of a region that nobody drew."""

_SAME_OBJECT_IOU = 0.5
_SAME_OBJECT_OTHER_CLASS_IOU = 0.75


@dataclass(frozen=True, slots=True)
class Edit(Decision):
    """A decision that can be carried out as it stands, in pixels.

    One that `--fix` made has its finding's `confidence`. An added region takes `new_id`.
    """

    confidence: float | None = None
    new_id: str = ""

    @property
    def by(self) -> str:
        return "decision" if self.confidence is None else "fix"

    @property
    def why(self) -> str:
        return "dropped by a reviewer" if self.confidence is None else f"--fix: {self.kind}"


class State(NamedTuple):
    """A region's label, kind of shape, and x, y, width and height in pixels; or a keyword."""

    label: str | None
    shape: str | None = None
    box: Sides | None = None

    @classmethod
    def of(cls, region: Region) -> State:
        left, top, _, _ = bounds = region.shape.bounds
        x, y, width, height = (round(v, 2) for v in (left, top, bounds.width, bounds.height))
        return cls(region.label, region.shape.kind, (x, y, width, height))


class Correction(NamedTuple):
    """A change made `by` a reviewer's `decision` or by `fix`, for a finding of this `kind`."""

    image: str
    action: Action
    by: str
    kind: str | None
    confidence: float | None
    region_id: str | None = None
    annotator: str | None = None
    before: State | None = None
    after: State | None = None


def edits_of(holder: Region | ImageRecord, ruling: str) -> list[Edit]:
    return [d for d in holder.decisions if isinstance(d, Edit) and d.ruling == ruling]


def correction(image: str, action: Action, edit: Edit) -> Correction:
    confidence = edit.confidence and round(edit.confidence, 6)
    return Correction(image, action, edit.by, edit.kind, confidence)


def removal(member: Candidate, edit: Edit) -> Correction:
    return _of_region("removed", edit, member, None)


def is_drawn(shape: Shape, label: str | None, regions: Iterable[Region]) -> bool:
    """Whether one of the regions already stands for such an object."""
    return any(
        bounds_iou(shape.bounds, region.shape.bounds)
        > (_SAME_OBJECT_IOU if region.label == label else _SAME_OBJECT_OTHER_CLASS_IOU)
        for region in regions
        if region.scorable
    )


def edited(
    record: ImageRecord, members: Sequence[Candidate]
) -> tuple[list[Candidate], list[Correction]]:
    """The objects with their edits made, then those that the record adds.

    `--fix` never makes a region into a second one of another's object.
    """
    objects, made = list(members), []
    for at, member in enumerate(members):
        for edit in edits_of(member.region, FIX):
            for action, changed in _steps(objects[at], edit):
                others = (other.region for other in objects if other is not objects[at])
                region = changed.region
                if edit.confidence is None or not is_drawn(region.shape, region.label, others):
                    made.append(_of_region(action, edit, objects[at], changed))
                    objects[at] = changed
    for edit in edits_of(record, FIX):
        shape, label = edit.suggestion, edit.suggested_label
        if shape and not is_drawn(shape, label, (member.region for member in objects)):
            region = Region(edit.new_id, shape, label, accepted=True, decisions=(edit,))
            objects.append(Candidate(record.name, ADDED_BY, region, {}))
            made.append(_of_region("added", edit, None, objects[-1]))
    return objects, made


def _steps(member: Candidate, edit: Edit) -> Iterator[tuple[Action, Candidate]]:
    if edit.suggested_label not in (None, member.label):
        member = replace(member, region=replace(member.region, label=edit.suggested_label))
        yield "relabelled", member
    if isinstance(edit.suggestion, Area):
        # The scores were those of the shape that it had.
        region = replace(member.region, shape=edit.suggestion, accepted=True)
        yield "moved", Candidate(member.image, member.annotator, region, {})


def _of_region(
    action: Action, edit: Edit, before: Candidate | None, after: Candidate | None
) -> Correction:
    member = before or after
    assert member
    return correction(member.image, action, edit)._replace(
        region_id=member.region_id,
        annotator=member.annotator,
        before=State.of(before.region) if before else None,
        after=State.of(after.region) if after else None,
    )
