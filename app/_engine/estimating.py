"""From one image's measurements to its regions' scores and qualities."""

from annograde.agreement import compare_regions
from annograde.checks import Measured
from annograde.core import ImageRecord, ImageResult, Invalid, Region, RegionResult
from annograde.scorers import FIT, must_overhang, share_inside

from .settings import ScoreSettings


def estimated(measured: Measured, settings: ScoreSettings) -> ImageResult:
    """Combine pixel scores and peers. The result depends on this image alone, and has no grades."""
    record = measured.record
    shown = (*settings.built_in, *settings.own)
    comparison = compare_regions(
        record, [found.scores.get(FIT) if settings.graded else None for found in measured.regions]
    )
    regions = []
    for at, (annotation, region) in enumerate(record.regions()):
        found = measured.regions[at]
        scores = {name: found.scores.get(name) for name in shown}
        scores["quality"] = _bounded(comparison.quality[at], region, record)
        scores["peer"] = comparison.peer[at]
        unusable = region.shape.why if isinstance(region.shape, Invalid) else found.unusable
        regions.append(
            RegionResult(
                annotation,
                region,
                {name: round(score, 6) for name, score in scores.items() if score is not None},
                object_index=comparison.object_index[at],
                best=comparison.best[at],
                errors=(unusable,) if unusable else found.errors,
                unusable=unusable,
            )
        )
    fields = {} if comparison.agreement is None else {"agreement": comparison.agreement}
    return ImageResult(
        record,
        tuple(regions),
        fields,
        failure=measured.failure,
        pairs=comparison.pairs,
        decoded=bool(measured.digest),
    )


def _bounded(quality: float | None, region: Region, record: ImageRecord) -> float | None:
    """`fit` sees only what is in the frame, but the rest of a region adds to the union."""
    shape = region.scorable
    if quality is None or shape is None or record.size is None or must_overhang(shape):
        return quality
    return quality * share_inside(shape, record.size)
