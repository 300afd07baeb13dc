"""From findings to grades, reasons and per-image fields."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from annograde.core import (
    CHECK,
    GOOD,
    KINDS,
    POOR,
    POOR_FROM,
    Finding,
    Grade,
    ImageResult,
    RegionResult,
)


def graded(
    images: Sequence[ImageResult], findings: Iterable[Finding], *, has_quality: bool
) -> list[ImageResult]:
    """The results, each with its findings. Without `quality` there are reasons, but no grades."""
    by_image: defaultdict[int | None, defaultdict[int | None, list[Finding]]]
    by_image = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        by_image[finding.image][finding.region].append(finding)
    results = []
    for position, image in enumerate(images):
        own = by_image.pop(position, defaultdict(list))
        regions = tuple(
            _graded_region(result, own[at], image, has_quality=has_quality)
            for at, result in enumerate(image.regions)
        )
        result = replace(image, regions=regions, findings=tuple(own[None]))
        if has_quality and not image.failure:
            result = replace(result, fields={**_image_fields(result), **image.fields})
        results.append(result)
    return results


def _graded_region(
    result: RegionResult, findings: list[Finding], image: ImageResult, *, has_quality: bool
) -> RegionResult:
    """A region with a flagged finding is never good, and one without is."""
    findings.sort(key=lambda f: (not f.flagged, not KINDS[f.kind].exact, -f.confidence))
    flagged = [finding for finding in findings if finding.flagged]
    reason = flagged[0].detail if flagged else None
    grade: Grade | None = None
    if image.failure and result.region.scorable:
        reason = "image unreadable"
    elif has_quality and flagged:
        grade = POOR if max(finding.confidence for finding in flagged) >= POOR_FROM else CHECK
    elif has_quality and (result.quality is not None or result.unusable):
        grade = GOOD
    suggestion = next((f.suggestion for f in flagged if f.suggestion), None)
    return replace(
        result, grade=grade, reason=reason, suggestion=suggestion, findings=tuple(findings)
    )


def _image_fields(image: ImageResult) -> dict[str, float]:
    """Over each object's best region, so that a corrected annotation lifts them."""
    worths = [r.worth for r in image.regions if r.best and r.worth is not None]
    fields = {"quality_min": min(worths), "quality_mean": fmean(worths)} if worths else {}
    objects = {result.object_index for result in image.regions if result.needs_review}
    flagged = len(objects) + sum(finding.flagged for finding in image.findings)
    return {**fields, "flagged": flagged} if worths or flagged else fields
