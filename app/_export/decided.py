"""From a reviewer's decisions to edits, or to the reason why they cannot be carried out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from annograde.core import (
    DROP,
    FINE,
    FIX,
    KINDS,
    Area,
    Box,
    Decision,
    Finding,
    ImageResult,
    ItemError,
    Problem,
    Region,
    RegionResult,
    Ruling,
)

from .edits import Edit, is_drawn
from .task import REJECTS, Task

# A spreadsheet may save a number as it shows it, without its decimals.
_UNEDITED_PIXELS = 0.51


@dataclass(slots=True)
class Reviewer:
    """Turns the decisions that hang on results into edits, and collects the `unapplied`."""

    task: Task
    merges: dict[str | None, Edit] = field(default_factory=dict)
    unapplied: list[Problem] = field(default_factory=list)

    def read_dataset(self, decisions: Sequence[Decision]) -> None:
        for decision in () if self.task.format == REJECTS else decisions:
            if decision.ruling == FIX and decision.label and decision.suggested_label:
                self.merges[decision.label] = _edit(decision, FIX, label=decision.label)
            elif decision.ruling != FINE:
                self._refuse(decision, "the dataset", "it needs a change to the source")

    def read(self, image: ImageResult) -> ImageResult:
        """The image with its edits. A region that was passed or corrected counts as accepted."""
        if not (self.merges or _has_decisions(image)):
            return image
        record = image.record
        edits = [*self._edits(record.decisions, image, None)]
        if self.task.keywords:
            edits += self.merges.values()
        regions = tuple(self._read_region(result, image) for result in image.regions)
        record = replace(record, decisions=(*record.decisions, *edits))
        return replace(image, record=record, regions=regions)

    def _read_region(self, result: RegionResult, image: ImageResult) -> RegionResult:
        region = result.region
        edits = [*self._edits(region.decisions, image, result)]
        passed = any(edit.ruling != DROP for edit in edits)
        merge = [self.merges[region.label]] if region.label in self.merges else []
        if any(edit.suggested_label for edit in edits):
            merge = []
        if not (edits or merge):
            return result
        decisions = (*region.decisions, *merge, *edits)
        region = replace(region, accepted=region.accepted or passed, decisions=decisions)
        return replace(result, region=region)

    def _edits(
        self, decisions: Sequence[Decision], image: ImageResult, result: RegionResult | None
    ) -> Iterator[Edit]:
        for decision in decisions:
            try:
                if decision.ruling == FINE:
                    yield _edit(decision, FINE)
                elif self.task.format == REJECTS:
                    continue
                elif not result:
                    yield from self._of_image(decision, image)
                elif not self.task.keywords:
                    yield self._of_region(decision, result, image)
            except ItemError as error:
                region = f", region {result.region.id}" if result else ""
                self._refuse(decision, f"{image.record.name}{region}", str(error))

    def _of_region(self, decision: Decision, result: RegionResult, image: ImageResult) -> Edit:
        if _removes(decision):
            repeats = any(finding.kind == "duplicate" for finding in result.findings)
            if decision.kind == "duplicate" and not (repeats or image.failure):
                raise ItemError("the region is no longer a duplicate")
            return _edit(decision, DROP)
        if not (decision.suggested_label or decision.suggestion):
            raise ItemError("there is no suggestion to take; give a suggested_label or a box")
        shape = self._shape(decision, result.findings, image, result.region)
        return _edit(decision, FIX, suggestion=shape)

    def _of_image(self, decision: Decision, image: ImageResult) -> Iterator[Edit]:
        label, box = decision.suggested_label, decision.suggestion
        # Among several annotators, a missing object is one that the others did draw.
        alone = len(image.record.annotations) == 1
        standing = (r.region for r in image.regions if alone and not _is_doubted(r.region))
        if box and is_drawn(box, label, standing):
            raise ItemError("the object has been drawn since")
        if _removes(decision):
            yield _edit(decision, DROP)
        elif decision.kind == "wrong_class" and (label or decision.label):
            if self.task.keywords:
                yield _edit(decision, FIX, label=decision.label)
        elif not box or (self.task.labelled and not label):
            raise ItemError("there is no suggestion to take; give a suggested_label and a box")
        elif not self.task.keywords:
            shape = self._shape(decision, image.findings, image, None)
            yield _edit(decision, FIX, suggestion=shape)

    def _shape(
        self,
        decision: Decision,
        findings: Sequence[Finding],
        image: ImageResult,
        replaced: Region | None,
    ) -> Area | None:
        """A table holds only the box of a suggested outline. Unedited, it means that outline."""
        if (shape := decision.suggestion) is None:
            return None
        if isinstance(shape, Box) and shape.upright:
            outlines = (
                f.suggestion for f in findings if f.suggestion and f.suggestion.kind != "box"
            )
            shape = next((outline for outline in outlines if _is_box_of(shape, outline)), shape)
        inside = shape.bounds.clipped(image.record.size) if image.record.size else shape.bounds
        if not (inside.width and inside.height):
            raise ItemError("the box lies outside the image")
        if self.task.needs_outlines and self.task.lacks_outline(shape, decision, replaced):
            raise ItemError(f"{self.task.format} needs an outline, and there is only a box")
        return shape

    def _refuse(self, decision: Decision, where: str, why: str) -> None:
        self.unapplied.append(Problem(decision.origin or where, why))


def _has_decisions(image: ImageResult) -> bool:
    return bool(image.record.decisions) or any(r.region.decisions for r in image.regions)


def _removes(decision: Decision) -> bool:
    if decision.ruling == DROP:
        return True
    suggests = decision.suggested_label or decision.suggestion
    return bool(decision.kind and KINDS[decision.kind].removed and not suggests)


def _is_doubted(region: Region) -> bool:
    return any(decision.ruling != FINE for decision in region.decisions)


def _is_box_of(box: Box, outline: Area) -> bool:
    left, top, _, _ = bounds = outline.bounds
    gaps = (box.x - left, box.y - top, box.width - bounds.width, box.height - bounds.height)
    return max(map(abs, gaps)) <= _UNEDITED_PIXELS


def _edit(
    decision: Decision, ruling: Ruling, *, suggestion: Area | None = None, label: str | None = None
) -> Edit:
    suggested = decision.suggested_label if ruling == FIX else None
    return Edit(ruling, decision.kind, suggested, suggestion, label=label, origin=decision.origin)
