"""What the cache holds of one image. Each score is kept under its scorer's name and version."""

import base64
from dataclasses import dataclass, field
from typing import Any

import orjson

from annograde.core import Area, Box, Polygon, Size
from annograde.scorers import BUILT_IN, FIT, Measurement, versions

from .cache import Cache

_REGIONS_PER_IMAGE = 20_000


@dataclass(slots=True)
class SavedScores:
    """An image's size as annotated, its descriptions, and measurements by shape digest."""

    size: Size
    of_image: dict[str, bytes] = field(default_factory=dict)
    shapes: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, cache: Cache, digest: bytes, annotated_size: Size | None) -> SavedScores | None:
        """What was saved for this file, less the results of scorers that have changed since."""
        if (value := cache.get(_key(digest, annotated_size))) is None:
            return None
        then, (width, height), of_image, shapes = orjson.loads(value)
        now = versions()
        outdated = {name for name, version in then.items() if now.get(name) != version}
        described = {n: base64.b64decode(text) for n, text in of_image.items() if n not in outdated}
        if outdated:
            shapes = {shape: _without(outdated, *stored) for shape, stored in shapes.items()}
        return cls((width, height), described, shapes)

    def save(self, cache: Cache, digest: bytes, annotated_size: Size | None) -> None:
        of_image = {name: base64.b64encode(value).decode() for name, value in self.of_image.items()}
        newest = dict(list(self.shapes.items())[-_REGIONS_PER_IMAGE:])
        value = orjson.dumps([versions(), self.size, of_image, newest])
        cache.put(_key(digest, annotated_size), value)

    def get(self, digest: str) -> Measurement | None:
        if digest not in self.shapes:
            return None
        scores, reason, suggestion, unusable = self.shapes[digest]
        return Measurement(dict(scores), reason, _shape_from_json(suggestion), unusable)

    def put(self, digest: str, result: Measurement) -> None:
        """Keep our own scorers' results. A user's function has no version, so it always runs."""
        scores = {name: score for name, score in result.scores.items() if name in BUILT_IN}
        self.shapes.pop(digest, None)
        self.shapes[digest] = [scores, result.reason, _to_json(result.suggestion), result.unusable]


def _key(digest: bytes, annotated_size: Size | None) -> bytes:
    return repr(("scores", versions()["pixels"], annotated_size)).encode() + digest


def _without(
    names: set[str], scores: dict[str, Any], reason: Any, suggestion: Any, unusable: Any
) -> list[Any]:
    kept = {name: score for name, score in scores.items() if name not in names}
    return [kept, reason, suggestion, unusable] if FIT in kept else [kept, None, None, unusable]


def _to_json(shape: Area | None) -> Any:
    if isinstance(shape, Polygon):
        return {"parts": [[ring.round(1).ravel().tolist() for ring in p] for p in shape.parts]}
    if isinstance(shape, Box):
        numbers = (shape.x, shape.y, shape.width, shape.height, shape.rotation)
        return {"box": [round(float(number), 1) for number in numbers]}
    return None


def _shape_from_json(stored: Any) -> Area | None:
    if stored is None:
        return None
    return Box(*stored["box"]) if "box" in stored else Polygon.from_parts(stored["parts"])
