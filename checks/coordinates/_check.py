"""Which parts of a dataset to try, and the finding for one that fails."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from annograde.core import Bounds, Finding, ItemError, Place, RegionResult
from annograde.scorers import shortfall

from .._evidence import Evidence

_FEWEST_REGIONS = 20
_FEWEST_IMAGES = 5
_SUSPECT_SHARE = 1 / 3
_IMAGES = 100
_PER_IMAGE = 6
_REGIONS = 240


class _Part(NamedTuple):
    """Work that one conversion may have spoiled. Without an annotator, it is several people's."""

    annotator: str | None
    file: str | None
    split: str | None


def coordinates(evidence: Evidence) -> Iterator[Finding]:
    """A finding for each annotator, file or split whose regions are all wrong in the same way.

    Only a part in which many score low is tried, on a bounded sample.
    """
    spoiled = evidence.learned(_spoiled)
    covers = defaultdict(list)
    for place, _, part in _drawn(evidence) if spoiled else ():
        covers[part if part in spoiled else part._replace(annotator=None)].append(place)
    yield from (replace(found, covers=tuple(covers[part])) for part, found in spoiled.items())


def _drawn(evidence: Evidence) -> Iterator[tuple[Place, RegionResult, _Part]]:
    """The regions that outline an object on an image that was read."""
    for place, result in evidence.regions():
        work, measured = result.annotation, evidence.measured[place[0]]
        if measured.digest and result.region.scorable:
            yield place, result, _Part(work.annotator, work.file, measured.record.split)


def _spoiled(evidence: Evidence) -> dict[_Part, Finding]:
    sizes = Counter(part for _, _, part in _drawn(evidence))
    parts: defaultdict[_Part, dict[Place, RegionResult]] = defaultdict(dict)
    for place, result, part in _drawn(evidence):
        alone = sizes[part] >= _FEWEST_REGIONS
        parts[part if alone else part._replace(annotator=None)][place] = result
    several = len({part.annotator for part in parts}) > 1
    found = {}
    for part, results in parts.items():
        if _is_suspect(results) and (verdict := _verdict(evidence, results)):
            detail, confidence = verdict
            where = part.file or part.split
            found[part] = Finding(
                "coordinates",
                confidence,
                f"{where}: {detail}" if where else detail,
                annotator=part.annotator if several else None,
            )
    return found


def _is_suspect(results: Mapping[Place, RegionResult]) -> bool:
    if len(results) < _FEWEST_REGIONS or len({image for image, _ in results}) < _FEWEST_IMAGES:
        return False
    if all(result.quality is None for result in results.values()):
        return False
    return sum(map(_is_low, results.values())) >= _SUSPECT_SHARE * len(results)


def _is_low(result: RegionResult) -> bool:
    shape = result.region.scorable
    return shape is None or result.quality is None or shortfall(result.quality, shape) > 0


def _verdict(evidence: Evidence, results: Mapping[Place, RegionResult]) -> tuple[str, float] | None:
    from ._trial import Trial

    boxes: defaultdict[int, list[Bounds]] = defaultdict(list)
    for (image, _), result in results.items():
        with suppress(ItemError):
            if shape := result.region.scorable:
                boxes[image].append(shape.bounds)
    few = {image: _spread(own, _PER_IMAGE) for image, own in boxes.items() if own}
    per_image = sum(map(len, few.values())) / len(few)
    images = _spread(list(few), min(round(_REGIONS / per_image), _IMAGES))
    records = [evidence.images[image].record for image in images]
    return Trial(evidence, records, [few[image] for image in images]).verdict()


def _spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly apart."""
    count = min(len(items), most)
    return [items[at * len(items) // count] for at in range(count)]
