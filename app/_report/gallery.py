"""Choosing the worst regions, and getting a picture of each."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from annograde._engine.cache import Cache
from annograde._engine.image_content import ImageContent
from annograde._score.result import ScoreResult
from annograde.core import ImageRecord, ItemError, RegionResult, load_image, shape_digest
from annograde.scorers import versions

from . import thumbnail

_WORST_OVERALL = 60
_EACH_GROUP = 4
_MOST_CARDS = 200
_MOST_PICTURE_BYTES = 7_000_000


@dataclass(frozen=True, slots=True)
class Card:
    """A flagged region and its picture, as a data address."""

    record: ImageRecord
    result: RegionResult
    picture: str


def gallery(scores: ScoreResult) -> list[Card]:
    """The worst regions, and the worst few of each label, annotator and reason; worst first."""
    chosen = _choose(scores)
    by_image: defaultdict[int, list[int]] = defaultdict(list)
    for rank, (record, _) in enumerate(chosen):
        by_image[id(record)].append(rank)

    def of_image(ranks: list[int]) -> dict[int, str]:
        try:
            jpegs = _pictures(chosen[ranks[0]][0], [chosen[rank][1] for rank in ranks], store)
        except ItemError:
            return {}
        addresses = (f"data:image/jpeg;base64,{base64.b64encode(j).decode()}" for j in jpegs)
        return dict(zip(ranks, addresses, strict=True))

    with closing(Cache()) as store, ThreadPoolExecutor(2) as threads:
        pictures = {
            k: v for drawn in threads.map(of_image, by_image.values()) for k, v in drawn.items()
        }
    cards, room = [], _MOST_PICTURE_BYTES
    for rank, picture in sorted(pictures.items()):
        if (room := room - len(picture)) >= 0:
            cards.append(Card(*chosen[rank], picture))
    return cards


def _choose(scores: ScoreResult) -> list[tuple[ImageRecord, RegionResult]]:
    chosen: list[tuple[ImageRecord, RegionResult]] = []
    shown: Counter[tuple[int, str | None]] = Counter()
    for image, result in scores.worst(scores.grades.total()):
        groups = list(enumerate((result.region.label, result.annotation.annotator, result.reason)))
        if len(chosen) < _WORST_OVERALL or any(shown[group] < _EACH_GROUP for group in groups):
            chosen.append((image.record, result))
            shown.update(groups)
        if len(chosen) == _MOST_CARDS:
            break
    return chosen


def _pictures(record: ImageRecord, results: Sequence[RegionResult], store: Cache) -> list[bytes]:
    """The image is decoded only for a picture that the cache lacks."""
    file = ImageContent(record.fetch(), store)
    pixels = cache(lambda: load_image(file.content, annotated_size=record.size))

    def drawn(result: RegionResult) -> bytes:
        return thumbnail.picture(pixels(), result)

    def key(result: RegionResult) -> bytes:
        shapes = filter(None, (result.region.shape, result.suggestion))
        of_image = _drawing_code() + file.digest + repr(record.size).encode()
        return of_image + b"".join(map(shape_digest, shapes))

    return [store.kept(key(result), partial(drawn, result)) for result in results]


@cache
def _drawing_code() -> bytes:
    return repr(versions()["pixels"]).encode() + Path(thumbnail.__file__).read_bytes()
