"""`--fix`: from the findings that are sure enough, to edits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from annograde.core import DROP, FIX, KINDS, Finding, ImageResult, Kind, Region, RegionResult

from .edits import Edit
from .task import Task

SURE_FROM: dict[Kind, float] = {
    "duplicate": 0.8,
    "no_object": 0.8,
    "wrong_class": 0.8,
    "misplaced": 0.8,
    "missing": 0.8,
}
"""The confidence from which a finding of each kind is acted on."""


@dataclass(slots=True)
class Fixer:
    """It counts the findings that it was sure of, but left for want of an outline."""

    task: Task
    without_outline: int = 0

    def fix(self, image: ImageResult) -> ImageResult:
        """The image with an edit for each sure finding on which no reviewer has decided."""
        record = image.record
        decided = [decision for decision in record.decisions if not isinstance(decision, Edit)]
        open_ = (f for f in image.findings if not any(d.concerns(f) for d in decided))
        record = replace(record, decisions=(*record.decisions, *self._edits(open_, None)))
        return replace(image, record=record, regions=tuple(map(self._fix_region, image.regions)))

    def _fix_region(self, result: RegionResult) -> RegionResult:
        region = result.region
        if region.decisions or region.hidden or self.task.keywords:
            return result
        edits = tuple(self._edits(result.findings, region))
        return replace(result, region=replace(region, decisions=edits)) if edits else result

    def _edits(self, findings: Iterable[Finding], region: Region | None) -> Iterator[Edit]:
        for finding in filter(is_sure, findings):
            kind, label, shape = finding.kind, finding.suggested_label, finding.suggestion
            edit = Edit(FIX, kind, label, shape, label=finding.label, confidence=finding.confidence)
            on_keyword = region is None and kind == "wrong_class"
            if on_keyword != self.task.keywords:
                continue
            if KINDS[kind].removed:
                yield Edit(DROP, kind, confidence=finding.confidence)
            elif shape and self.task.lacks_outline(shape, edit, region):
                self.without_outline += 1
            elif shape or (kind == "wrong_class" and (label or on_keyword)):
                yield edit


def is_sure(finding: Finding) -> bool:
    enough = finding.kind in SURE_FROM and finding.confidence >= SURE_FROM[finding.kind]
    return enough and finding.flagged and not finding.rough
