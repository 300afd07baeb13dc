"""Findings as a sample stores them, and the decisions that reviewers have tagged on them.

Each flagged finding is a Classification, which the grid shows as text. Its `field` and `region_id`
name the label that it is about: one that was drawn, or our box on a missing object.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bson import ObjectId

from annograde.core import (
    DROP,
    FINE,
    FIX,
    RELATIVE_FRAME,
    Area,
    Box,
    Decision,
    Finding,
    ImageResult,
    RegionResult,
    Ruling,
    Size,
)

from ._database import Document
from ._fields import LabelField, drawing_of, own_name
from ._geometry import label_of, new_label, outline_of, shapes_of, stable_id

FINDINGS = LabelField.listing(own_name("findings"), "Classification")
MISSING = LabelField.listing(own_name("missing"), "Detection")
"""Where we think an object lies that has no label."""
SUGGESTED = LabelField.listing(own_name("suggested"), "Polyline")
"""Where we think each flagged region should be."""
REVIEW_FIELDS = (FINDINGS, MISSING, SUGGESTED)

ACCEPTED = "accepted"
TAGS: dict[Ruling, str] = {DROP: own_name(DROP), FIX: own_name(FIX), FINE: ACCEPTED}
"""The tag of each ruling, the one that prevails first. That of `fix` counts only on a finding."""


@dataclass(frozen=True, slots=True)
class Written:
    """A region's result, the label that holds it, and the place of a box that repeats it."""

    result: RegionResult
    label: Document
    twin: str | None = None


def is_tagged(ruling: Ruling, *tagged: Document) -> bool:
    return any(TAGS[ruling] in (each.get("tags") or ()) for each in tagged)


def place_of(path: str, label_id: object) -> str:
    """Names a label within its sample. Fields that were cloned share their ids."""
    return f"{path}/{label_id}"


class StoredFindings:
    """What a sample holds in our three fields."""

    def __init__(self, sample: Document) -> None:
        self.findings, missing, suggested = (
            [label for _, label in ours.labels(sample)] for ours in REVIEW_FIELDS
        )
        self.boxes = {str(label["_id"]): label for label in missing}
        self.outlines = {label["_id"]: label for label in suggested}
        self._about: dict[tuple[str | None, str | None], list[Document]] = {}
        for found in self.findings:
            self._about.setdefault((found.get("field"), found.get("region_id")), []).append(found)

    def ruling_on(self, found: Document) -> Ruling | None:
        box = self.box_of(found) or {}
        tagged = (r for r in TAGS if is_tagged(r, found) or (r != FIX and is_tagged(r, box)))
        return next(tagged, None)

    def box_of(self, found: Document) -> Document | None:
        return self.boxes.get(found["region_id"]) if found.get("field") == MISSING.path else None

    def decided(self, path: str, region_id: str) -> list[Document]:
        """The findings on a drawn label that a reviewer has tagged."""
        return [found for found in self._about.get((path, region_id), ()) if self.ruling_on(found)]

    def decided_off_regions(self) -> list[Document]:
        ours = (found for found in self.findings if found.get("field") in (None, MISSING.path))
        return [found for found in ours if self.ruling_on(found)]

    def decision(self, found: Document, drawn: object = None) -> Decision:
        """With the suggestion as it now is: a box, if that is what was `drawn`."""
        suggested_label, shape = found.get("suggested_label"), None
        if box := self.box_of(found):
            suggested_label, (shape,) = box.get("label"), shapes_of(box, MISSING.kind)
        if outline := self.outlines.get(_id_in(SUGGESTED, found)):
            shape = shapes_of(outline, SUGGESTED.kind)[0]
        suggestion = shape if isinstance(shape, Area) else None
        if suggestion and _is_upright_box(drawn):
            suggestion = Box.from_bounds(suggestion.bounds)
        return Decision(
            self.ruling_on(found) or FINE,
            found.get("kind"),
            suggested_label,
            suggestion,
            annotator=found.get("annotator"),
            label=found.get("about_label"),
            detail=found.get("label"),
        )


def is_current(found: Document, label: Document) -> bool:
    """Whether a label is still as it was when this was found."""
    return found.get("drawn") == _digest(label)


def stored_anew(
    sample: Document,
    image: ImageResult,
    written: Sequence[Written],
    unread: Container[str],
    *,
    labels_changed: bool,
) -> Document:
    """The values of our three fields after a run.

    What a reviewer has decided stays as they saw it, and so does all on the `unread` fields.
    """
    before = StoredFindings(sample)
    after = _Labels(sample["_id"], image.record.frame or RELATIVE_FRAME)
    for each in written:
        after.add_on_region(each)
    if not labels_changed:
        decisions = [decision for decision in image.record.decisions if decision.kind]
        new = (f for f in image.findings if not any(d.concerns(f) for d in decisions))
        after.add_off_regions(new, [work.annotator for work in image.record.annotations])
    after.keep_tags(before)
    kept = [found for found in before.findings if found.get("field") in unread]
    kept += before.decided_off_regions()
    for each in written:
        decided = before.decided(each.result.region.layer or "", each.result.region.id)
        kept += (found for found in decided if is_current(found, each.label))
    after.keep(kept, before)
    after.put(SUGGESTED, (o for o in before.outlines.values() if o.get("field") in unread))
    return after.values()


@dataclass(slots=True)
class _Labels:
    """One sample's labels in our three fields, by id. An id is the same in every run."""

    sample_id: ObjectId
    size: Size
    labels: dict[LabelField, dict[ObjectId, Document]] = field(
        default_factory=lambda: {ours: {} for ours in REVIEW_FIELDS}
    )

    def put(self, ours: LabelField, labels: Iterable[Document]) -> None:
        self.labels[ours].update((label["_id"], label) for label in labels)

    def add_on_region(self, written: Written) -> None:
        result, region = written.result, written.result.region
        for finding in (finding for finding in result.findings if finding.flagged):
            drawn = _digest(written.label)
            found = self._add(finding, region.layer, region.id, region.origin[-1], drawn)
            about = {"field": region.layer, "region_id": region.id}
            counted = str(result.object_index) if result.needs_review else None
            found |= about | {"drawn": drawn, "twin": written.twin, "counted_as": counted}
            found |= {"annotator": result.annotation.annotator, "drawn_as": region.label}
            if finding.suggestion:
                self._suggest(found, region.label, finding.suggestion)

    def add_off_regions(self, findings: Iterable[Finding], annotators: Sequence[str]) -> None:
        for finding in (finding for finding in findings if finding.flagged):
            shape, name = finding.suggestion, finding.suggested_label
            where = [round(edge) for edge in shape.bounds] if shape else finding.detail
            found = self._add(finding, finding.annotator, finding.label, name, where)
            found |= {"annotator": finding.annotator, "about_label": finding.label}
            found["counted_as"] = str(found["_id"])
            if shape:
                box = label_of(Box.from_bounds(shape.bounds), self.size)
                self.put(MISSING, [new_label(_id_in(MISSING, found), name, box)])
                found |= {"field": MISSING.path, "region_id": str(_id_in(MISSING, found))}
                if len(annotators) == 1:
                    found["annotator"] = annotators[0]
                if not _is_upright_box(shape):
                    self._suggest(found, name, shape)

    def keep_tags(self, before: StoredFindings) -> None:
        for box in before.boxes.values():
            if box["_id"] in self.labels[MISSING]:
                self.labels[MISSING][box["_id"]]["tags"] = box.get("tags") or []

    def keep(self, findings: Sequence[Document], before: StoredFindings) -> None:
        """Put earlier findings back, with their boxes and outlines."""
        self.put(FINDINGS, findings)
        self.put(MISSING, filter(None, map(before.box_of, findings)))
        outlines = (before.outlines.get(_id_in(SUGGESTED, found)) for found in findings)
        self.put(SUGGESTED, filter(None, outlines))

    def values(self) -> Document:
        return {
            ours.path: ours.holding(list(map(_filled, _in_order(labels)))) if labels else None
            for ours, labels in self.labels.items()
        }

    def _add(self, finding: Finding, *identity: object) -> Document:
        label_id = stable_id(self.sample_id, finding.kind, *identity)
        found = new_label(label_id, finding.detail, {"_cls": FINDINGS.kind})
        found |= {"confidence": round(finding.confidence, 3), "kind": finding.kind}
        found |= {"suggested_label": finding.suggested_label}
        self.put(FINDINGS, [found])
        return found

    def _suggest(self, found: Document, name: str | None, shape: Area) -> None:
        outline = new_label(_id_in(SUGGESTED, found), name, outline_of(shape, self.size))
        self.put(SUGGESTED, [outline | {key: found[key] for key in ("field", "region_id")}])


def has_suggestion(found: Document, stored: StoredFindings) -> bool:
    shape = stored.box_of(found) or stored.outlines.get(_id_in(SUGGESTED, found))
    return bool(shape or found.get("suggested_label") or found.get("about_label"))


def _in_order(labels: dict[ObjectId, Document]) -> Iterator[Document]:
    yield from sorted(labels.values(), key=lambda one: (-(one.get("confidence") or 0), one["_id"]))


def _filled(label: Document) -> Document:
    return {name: value for name, value in label.items() if value is not None}


def _id_in(ours: LabelField, found: Document) -> ObjectId:
    """The id of a finding's box or outline."""
    return stable_id(found["_id"], ours.path)


def _digest(label: Document) -> str:
    return str(stable_id(drawing_of(label)))


def _is_upright_box(shape: object) -> bool:
    return isinstance(shape, Box) and shape.upright
