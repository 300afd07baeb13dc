"""Deliveries in which most images have nothing drawn."""

from collections import defaultdict
from collections.abc import Iterator

from annograde.core import Annotation, Finding

from ._evidence import Evidence

# Background images are usual, and so are sets with as many of them as of the others.
_USUAL_SHARE = 0.5
_SUSPECT_SHARE = 0.6
_FEWEST_EMPTY = 3
_SUREST = 0.95


def empty_images(evidence: Evidence) -> Iterator[Finding]:
    """One finding for the dataset or else for each split, file or annotator that stands out.

    It counts images that were handed in with nothing. Tasks that await work, images that have
    keywords, and datasets of keywords alone have no part in it.
    """
    parts: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    whole = []
    for record in evidence.dataset.images:
        if record.annotations:
            whole.append(all(map(_is_empty, record.annotations)))
        if record.annotations and record.split:
            parts["split", record.split].append(whole[-1])
        for work in record.annotations:
            parts["annotator", work.annotator].append(_is_empty(work))
            if work.file:
                parts["file", work.file].append(_is_empty(work))
    if not all(whole) and not any(image.regions for image in evidence.images):
        return
    overall = _finding(whole, "images")
    if overall:
        yield overall
    if not (overall and overall.flagged):
        yield from _of_parts(parts)


def _of_parts(parts: dict[tuple[str, str], list[bool]]) -> Iterator[Finding]:
    """A split that is a file, or a file that is an annotator, is reported once."""
    told = set()
    for (what, name), empty in parts.items():
        finding = _finding(empty, f"images of {what} {name}", name if what == "annotator" else None)
        alike = (sum(empty), len(empty))
        if finding and finding.flagged and alike not in told:
            told.add(alike)
            yield finding


def _is_empty(work: Annotation) -> bool:
    return not (work.regions or work.keyword_sets)


def _finding(empty: list[bool], which: str, annotator: str | None = None) -> Finding | None:
    count = sum(empty)
    if count < _FEWEST_EMPTY or (share := count / len(empty)) <= _USUAL_SHARE:
        return None
    if share < _SUSPECT_SHARE:
        confidence = 0.5 * (share - _USUAL_SHARE) / (_SUSPECT_SHARE - _USUAL_SHARE)
    else:
        confidence = min(0.5 + share - _SUSPECT_SHARE, _SUREST)
    detail = f"{count:,} of {len(empty):,} {which} ({share:.0%}) have nothing drawn"
    return Finding("empty_images", confidence, detail, annotator=annotator)
