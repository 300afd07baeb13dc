"""From one image's measurements to its qualities, grades, reasons and per-image fields."""

from collections import defaultdict
from statistics import fmean

from annograde.agreement import compare_regions
from annograde.core import Area, Grade, ImageRecord, ImageResult, Invalid, Region, RegionResult
from annograde.scorers import Fault, Measurement, find_faults, grade

from .measuring import Measured
from .settings import ScoreSettings

IMAGE_FIELDS = ("quality_min", "quality_mean", "flagged")
"""The per-image fields that rest on `quality`."""

_WORST_FIRST: tuple[Grade, ...] = ("poor", "check", "good")
_NOTHING = Measurement()
_DISPUTED = "differs from others"


def judge(measured: Measured, settings: ScoreSettings) -> ImageResult:
    """Combine pixel scores, peers and faults. The result depends on this image alone."""
    record = measured.record
    found = [measurement or _NOTHING for measurement in measured.measurements]
    graded = "fit" in settings.names
    shown = (*settings.built_in, *settings.own)
    comparison = compare_regions(record, [m.scores.get("fit") if graded else None for m in found])
    faults = _faults(record, found)
    best_shapes = {
        comparison.object_index[i]: region.scorable if found[i].scores else None
        for i, (_, region) in enumerate(record.regions())
        if comparison.best[i]
    }
    regions = []
    for i, (annotation, region) in enumerate(record.regions()):
        scores = {name: found[i].scores.get(name) for name in shown}
        scores |= {"quality": comparison.quality[i], "peer": comparison.peer[i]}
        verdict, reason = _verdict(region, found[i], comparison.quality[i], faults.get(i))
        if measured.failure and region.scorable:
            reason = "image unreadable"
        suggestion = found[i].suggestion
        if reason == _DISPUTED and not comparison.best[i]:
            # A clean outline of the wrong thing is put right by a peer, not by its own pixels.
            suggestion = best_shapes[comparison.object_index[i]]
        regions.append(
            RegionResult(
                annotation,
                region,
                {name: round(score, 6) for name, score in scores.items() if score is not None},
                grade=verdict if graded else None,
                reason=reason,
                object_index=comparison.object_index[i],
                best=comparison.best[i],
                suggestion=suggestion if graded and verdict != "good" else None,
                errors=_errors(region, found[i]),
            )
        )
    fields = _image_fields(regions) if graded and not measured.failure else {}
    if comparison.agreement is not None:
        fields["agreement"] = comparison.agreement
    return ImageResult(
        record, tuple(regions), fields, failure=measured.failure, pairs=comparison.pairs
    )


def _faults(record: ImageRecord, found: list[Measurement]) -> dict[int, Fault | None]:
    """Faults by region index, each found among the scored regions of its annotator and layer."""
    groups: defaultdict[tuple[str, str | None], dict[int, Region]] = defaultdict(dict)
    for i, (annotation, region) in enumerate(record.regions()):
        if found[i].scores:
            groups[annotation.annotator, region.layer][i] = region
    faults: dict[int, Fault | None] = {}
    for group in groups.values():
        faults.update(zip(group, find_faults(list(group.values()), record.size), strict=True))
    return faults


def _verdict(
    region: Region, found: Measurement, quality: float | None, fault: Fault | None
) -> tuple[Grade | None, str | None]:
    if why := _why_unusable(region, found):
        return "poor", why
    if quality is None or not isinstance(region.shape, Area):
        return None, fault.reason if fault else None
    by_quality = grade(quality, region.shape)
    if fault:
        return min(by_quality, fault.grade, key=_WORST_FIRST.index), fault.reason
    if by_quality == "good":
        return by_quality, None
    fits_pixels = grade(found.scores["fit"] or 0.0, region.shape) == "good"
    return by_quality, _DISPUTED if fits_pixels else found.reason


def _why_unusable(region: Region, found: Measurement) -> str | None:
    return region.shape.why if isinstance(region.shape, Invalid) else found.unusable


def _errors(region: Region, found: Measurement) -> tuple[str, ...]:
    why = _why_unusable(region, found)
    return (why,) if why else found.errors


def _image_fields(regions: list[RegionResult]) -> dict[str, float]:
    """Over each object's best region, so that a corrected annotation lifts them."""
    best = [region for region in regions if region.best and region.grade]
    qualities = [region.quality for region in best if region.quality is not None]
    fields: dict[str, float] = {}
    if qualities:
        fields = {"quality_min": min(qualities), "quality_mean": fmean(qualities)}
    if best:
        fields["flagged"] = sum(region.flagged for region in best)
    return fields
