"""Gathering a table's cells into an annotation for each image and annotator."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from annograde.core import Annotation, ImageRecord, Keyword, KeywordSet, Method


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """What one cell says. Equal cells share one entry, so entries are compared by identity."""

    question: str
    method: Method
    keywords: tuple[Keyword, ...]


class Gatherer:
    """Takes columns of answers for the same rows, and gives records.

    Rows are grouped by sorting numbers, and equal answers share their keyword sets, which keeps a
    million labels small and quick.
    """

    def __init__(self, images: Sequence[str], seconds: NDArray[np.float64]) -> None:
        self._images: dict[str, int] = {"": 0}
        self._annotators: dict[str, int] = {"": 0}
        self._row_image, self._row_seconds = _numbered(images, self._images), seconds
        self._rows: list[NDArray[np.int64]] = []
        self._who: list[NDArray[np.int64]] = []
        self._entries: list[Entry | None] = []

    def add(self, annotators: Sequence[str], entries: Sequence[Entry | None]) -> list[int]:
        """Add a column. Returns the rows whose answer has no image or no annotator."""
        who = _numbered(annotators, self._annotators)
        answered = np.fromiter(map(bool, entries), bool, len(entries))
        kept = answered & (who > 0) & (self._row_image > 0)
        self._rows.append(np.flatnonzero(kept))
        self._who.append(who[kept])
        self._entries += compress(entries, kept.tolist())
        return np.flatnonzero(answered & ~kept).tolist()

    def records(self, fields: Mapping[str, Mapping[str, str]]) -> tuple[ImageRecord, ...]:
        """A record for each image, in the order of the rows. An answer took its longest time."""
        rows, people = np.concatenate(self._rows), len(self._annotators)
        keys = self._row_image[rows] * people + np.concatenate(self._who)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        image, who = np.divmod(keys[order][starts], people)
        longest = np.fmax.reduceat(self._row_seconds[rows][order], starts).tolist()
        times = [None if math.isnan(seconds) else seconds for seconds in longest]
        entries = tuple(np.array(self._entries, dtype=object)[order])
        shared = cache(_keyword_sets)
        sets = (shared(entries[a:b]) for a, b in pairwise([*starts.tolist(), len(entries)]))
        names = np.array(list(self._annotators), dtype=object)[who]
        works = tuple(map(Annotation, names, repeat(()), sets, times))
        spans = pairwise(np.searchsorted(image, np.arange(len(self._images) + 1)).tolist())
        return tuple(
            ImageRecord(name, works[start:stop], fields=fields.get(name, {}))
            for name, (start, stop) in zip(self._images, spans, strict=True)
            if name
        )


def _numbered(names: Sequence[str], numbers: dict[str, int]) -> NDArray[np.int64]:
    for name in dict.fromkeys(names):
        numbers.setdefault(name, len(numbers))
    return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))


def _keyword_sets(entries: tuple[Entry, ...]) -> tuple[KeywordSet, ...]:
    merged: dict[tuple[str, Method], list[Keyword]] = {}
    for entry in entries:
        merged.setdefault((entry.question, entry.method), []).extend(entry.keywords)
    return tuple(KeywordSet(q, frozenset(found), method) for (q, method), found in merged.items())
