"""`--fix`: from the findings that are sure enough, to edits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from annograde.core import DROP, FIX, KINDS, Finding, ImageResult, Region, RegionResult

from .edits import Edit, is_drawn
from .task import Task

SURE_FROM = 0.7
"""The confidence from which a finding is acted on. Just above it, most corrections are right."""


@dataclass(slots=True)
class Fixer:
    """It counts the findings that it was sure of, but left for want of an outline."""

    task: Task
    without_outline: int = 0

    def fix(self, image: ImageResult) -> ImageResult:
        """The image with an edit for each sure finding on which no reviewer has decided."""
        record = image.record
        decided = [decision for decision in record.decisions if not isinstance(decision, Edit)]
        open_ = (
            f
            for f in filter(is_sure, image.findings)
            if not (any(d.concerns(f) for d in decided) or _is_disputed(f, image))
        )
        record = replace(record, decisions=(*record.decisions, *self._edits(open_, None)))
        return replace(image, record=record, regions=tuple(map(self._fix_region, image.regions)))

    def _fix_region(self, result: RegionResult) -> RegionResult:
        region = result.region
        if region.decisions or region.hidden or self.task.keywords:
            return result
        edits = tuple(self._edits(filter(is_sure, result.findings), region))
        return replace(result, region=replace(region, decisions=edits)) if edits else result

    def _edits(self, findings: Iterable[Finding], region: Region | None) -> Iterator[Edit]:
        for finding in findings:
            kind, label, shape = finding.kind, finding.suggested_label, finding.suggestion
            edit = Edit(FIX, kind, label, shape, label=finding.label, confidence=finding.confidence)
            on_keyword = region is None and kind == "wrong_class"
            if on_keyword != self.task.keywords:
                continue
            if KINDS[kind].removed:
                yield Edit(DROP, kind, confidence=finding.confidence)
            elif shape and self.task.lacks_outline(shape, edit, region):
                self.without_outline += 1
            elif shape or label or on_keyword:
                yield edit


def is_sure(finding: Finding) -> bool:
    """Whether both the error and its remedy are sure enough."""
    kind = KINDS[finding.kind]
    remedy = kind.removed or finding.suggestion is not None or finding.kind == "wrong_class"
    likely = finding.flagged and finding.confidence >= SURE_FROM
    return kind.about == "object" and remedy and likely and not finding.rough


def _is_disputed(finding: Finding, image: ImageResult) -> bool:
    """An object that some annotators did draw is for the vote, and for reviewers."""
    drawn = (result.region for result in image.regions)
    return bool(finding.suggestion and is_drawn(finding.suggestion, finding.suggested_label, drawn))
