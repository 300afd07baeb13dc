"""Getting one image's measurements: from the cache where it has them, else from a worker."""

from dataclasses import dataclass

from annograde.core import ImageRecord, ItemError, read_header, shape_digest
from annograde.scorers import Measurement

from .cache import ImageScores, ScoreCache
from .image_content import ImageContent
from .job import Job
from .settings import ScoreSettings
from .workers import Workers

# A crowded image is shared among workers. Each decodes it, which is little beside its share.
REGIONS_PER_JOB = 100
_JOBS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Measured:
    """A record with a measurement for each region (None if unscored), or the reason for none."""

    record: ImageRecord
    measurements: list[Measurement | None]
    failure: str | None = None


def measure_image(
    record: ImageRecord, settings: ScoreSettings, cache: ScoreCache, workers: Workers
) -> Measured:
    """Measure a record. An image with nothing to score is not fetched."""
    regions = [region for _, region in record.regions()]
    nothing: list[Measurement | None] = [None] * len(regions)
    if not (settings.built_in or settings.own) or not any(r.scorable for r in regions):
        return Measured(record, nothing)
    try:
        return _measure(record, settings, cache, workers)
    except ItemError as error:
        return Measured(record, nothing, failure=str(error))


def _measure(
    record: ImageRecord, settings: ScoreSettings, cache: ScoreCache, workers: Workers
) -> Measured:
    file = ImageContent(record.fetch(), cache)
    known = cache.load(file.digest, record.size) or ImageScores(
        read_header(file.content, annotated_size=record.size).size
    )
    fitted = record.fitted(known.size)
    shapes = [region.scorable for _, region in fitted.regions()]
    digests = [shape_digest(shape).hex() if shape else None for shape in shapes]
    distinct = {digest: s for digest, s in zip(digests, shapes, strict=True) if digest and s}
    results = {digest: known.get(digest) or Measurement() for digest in distinct}

    wanted = {*settings.built_in, *settings.own}
    due = [d for d, r in results.items() if not r.unusable and not wanted <= r.scores.keys()]
    missing = [n for n in settings.built_in if any(n not in results[d].scores for d in due)]
    for start in range(0, len(due), REGIONS_PER_JOB * _JOBS_AT_ONCE):
        batch = due[start : start + REGIONS_PER_JOB * _JOBS_AT_ONCE]
        shares = [batch[i : i + REGIONS_PER_JOB] for i in range(0, len(batch), REGIONS_PER_JOB)]
        jobs = [
            Job(file.content, record.size, [distinct[d] for d in share], missing, settings.own)
            for share in shares
        ]
        fresh = (result for results_of_job in workers.run(jobs) for result in results_of_job)
        for digest, new in zip(batch, fresh, strict=True):
            old = results[digest]
            new.scores = old.scores | new.scores
            new.reason, new.suggestion = new.reason or old.reason, new.suggestion or old.suggestion
            known.put(digest, new)
            results[digest] = new
        cache.save(file.digest, record.size, known)
    return Measured(fitted, [results[digest] if digest else None for digest in digests])
