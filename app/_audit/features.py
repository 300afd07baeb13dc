"""Getting the encoder's features: from the cache where it has them, else from the workers."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annograde._engine.cache import Cache
from annograde._engine.image_content import ImageContent
from annograde._engine.pipeline import through_workers
from annograde._engine.settings import ScoreSettings
from annograde._engine.workers import Workers
from annograde.checks.learned.looking import Asked, Part, Seen
from annograde.core import Bounds, ItemError, Progress
from annograde.scorers import ENCODER, versions
from annograde.scorers.encoder.network import CLOSE_UP_WIDTH
from annograde.scorers.encoder.survey import Survey

from .job import STORED_AS, EncodingJob, run_encoding

_PLACES_PER_JOB = 100


@dataclass(frozen=True, slots=True)
class Features:
    """Called as `Look`. A survey owes nothing to the labels, and a close-up only to its bounds."""

    settings: ScoreSettings
    weights: Path
    progress: Progress

    def __call__(self, asked: Sequence[Asked], part: Part) -> Iterator[Seen | ItemError]:
        if not asked:
            return
        with closing(Cache("features")) as cache:

            def look(one: Asked, workers: Workers) -> Seen | ItemError:
                try:
                    return self._seen(one, cache, workers)
                except ItemError as error:
                    return error

            def progress(stage: str, done: int, _: int) -> None:
                self.progress(stage, part.before + done, part.total)

            yield from through_workers(look, asked, self.settings, progress, part.stage)

    def _seen(self, asked: Asked, cache: Cache, workers: Workers) -> Seen:
        close_ups = {place: cache.get(close_up_key(asked, place)) for place in asked.places}
        survey = cache.get(survey_key(asked)) if asked.cells else None
        due = [place for place, kept in close_ups.items() if kept is None]
        cells = 0 if survey else asked.cells
        if due or cells:
            record = asked.image.record
            file = ImageContent(record.fetch(), cache)
            if file.digest != asked.image.digest:
                raise ItemError("the image changed during the run; audit it again")
            shares = [due[at : at + _PLACES_PER_JOB] for at in range(0, len(due), _PLACES_PER_JOB)]
            jobs = [
                EncodingJob(
                    file.content,
                    record.size,
                    cells if number == max(len(shares), 1) - 1 else 0,
                    share,
                    asked.cells_a_side,
                    str(self.weights),
                )
                for number, share in enumerate(shares or [[]])
            ]
            made = [part for parts in workers.run(run_encoding, jobs) for part in parts]
            if cells:
                cache.put(survey_key(asked), survey := made.pop())
            for place, row in zip(due, made, strict=True):
                cache.put(close_up_key(asked, place), row)
                close_ups[place] = row
        rows = np.frombuffer(b"".join(close_ups[p] or b"" for p in asked.places), STORED_AS)
        return Seen(Survey(survey) if survey else None, rows.reshape(-1, CLOSE_UP_WIDTH))


def survey_key(asked: Asked) -> bytes:
    return _key(asked, asked.cells)


def close_up_key(asked: Asked, place: Bounds | None) -> bytes:
    return _key(asked, (asked.cells_a_side, place and tuple(map(float, place))))


def _key(asked: Asked, what: object) -> bytes:
    made_by = versions()["pixels"], versions()[ENCODER]
    return repr((made_by, asked.image.digest, asked.image.record.size, what)).encode()
