"""Results for an export that rests on no score and no finding: the labels as they are drawn."""

from collections.abc import Sequence
from dataclasses import replace

from annograde._engine.cache import trim_caches
from annograde._engine.estimating import estimated
from annograde._engine.pipeline import measure_images
from annograde._engine.settings import ScoreSettings
from annograde.checks import Measured, originals_among
from annograde.connectors import suffix_of
from annograde.core import Annotation, ImageRecord, ImageResult, Progress
from annograde.scorers import Measurement

_NOTHING = Measurement()


def unscored(
    records: Sequence[ImageRecord], settings: ScoreSettings, progress: Progress, *, copies: bool
) -> list[ImageResult]:
    """A JPEG is decoded only to find its `copies`, since `examine` can vouch for it without."""
    # `size` costs nothing, but finds the images and shapes that cannot be used.
    settings = replace(settings, names=("size",))
    jpegs = [suffix_of(record.name) in (".jpg", ".jpeg") for record in records]
    due = {
        at: _bare(record) if is_jpeg else record
        for at, (record, is_jpeg) in enumerate(zip(records, jpegs, strict=True))
        if copies or not is_jpeg
    }
    found = dict(zip(due, measure_images(list(due.values()), settings, progress), strict=True))
    trim_caches()
    originals = originals_among(list(found.values())) if copies else {}
    results = []
    for at, record in enumerate(records):
        measured = found.get(at)
        if measured is None or jpegs[at]:
            nothing = [_NOTHING for _ in record.regions()]
            measured = Measured(record, nothing, digest=measured.digest if measured else None)
        result = estimated(measured, settings)
        results.append(replace(result, original=originals[at]) if at in originals else result)
    return results


def _bare(record: ImageRecord) -> ImageRecord:
    return replace(record, annotations=(Annotation(),)) if record.annotations else record
