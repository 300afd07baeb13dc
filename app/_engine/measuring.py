"""Getting one image's measurements: from the cache where it has them, else from a worker."""

from dataclasses import replace

from annograde.checks import Measured
from annograde.core import ImageRecord, ItemError, read_header, shape_digest
from annograde.scorers import Measurement

from .cache import Cache
from .image_content import ImageContent
from .job import Job, run_job
from .saved import SavedScores
from .settings import ScoreSettings
from .workers import Workers

# A crowded image is shared among workers. Each decodes it, which is little beside its share.
REGIONS_PER_JOB = 100
_REGIONS_AT_ONCE = 8 * REGIONS_PER_JOB
_NOTHING = Measurement()


def measure_image(
    record: ImageRecord, settings: ScoreSettings, cache: Cache, workers: Workers
) -> Measured:
    """Measure a record. An image that nobody has labelled or put in a split is not fetched.

    One without a region to score is no failure if it cannot be had: keywords need no pixels.
    """
    regions = [region for _, region in record.regions()]
    unmeasured = Measured(record, [_NOTHING] * len(regions))
    scored = bool(settings.built_in or settings.own) and any(r.scorable for r in regions)
    described = settings.of_image and record.file and (record.annotations or record.split)
    if not (scored or described):
        return unmeasured
    try:
        return _measure(record, settings, cache, workers)
    except ItemError as error:
        return replace(unmeasured, failure=str(error)) if scored else unmeasured


def _measure(
    record: ImageRecord, settings: ScoreSettings, cache: Cache, workers: Workers
) -> Measured:
    file = ImageContent(record.fetch(), cache)
    known = SavedScores.load(cache, file.digest, record.size) or SavedScores(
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
    while (undescribed := [n for n in settings.of_image if n not in known.of_image]) or due:
        batch, due = due[:_REGIONS_AT_ONCE], due[_REGIONS_AT_ONCE:]
        job = Job(file.content, record.size, [], missing, settings.own)
        jobs = [
            replace(job, shapes=[distinct[d] for d in batch[start : start + REGIONS_PER_JOB]])
            for start in range(0, len(batch), REGIONS_PER_JOB)
        ] or [job]
        done = workers.run(run_job, [replace(jobs[0], of_image=undescribed), *jobs[1:]])
        known.of_image |= done[0].of_image
        for digest, new in zip(batch, (m for part in done for m in part.shapes), strict=True):
            old = results[digest]
            new.scores = old.scores | new.scores
            new.reason, new.suggestion = new.reason or old.reason, new.suggestion or old.suggestion
            known.put(digest, new)
            results[digest] = new
        known.save(cache, file.digest, record.size)
    measurements = [results[digest] if digest else _NOTHING for digest in digests]
    described = {name: known.of_image[name] for name in settings.of_image}
    return Measured(fitted, measurements, described, file.digest)
