"""What the learned checks ask of the engine: the encoder's features, threads and a store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from annograde.checks import Evidence, Measured, originals
from annograde.core import Bounds, ItemError
from annograde.scorers.encoder.survey import Survey

from .arrays import Array, Each


class Asked(NamedTuple):
    """A survey of this many `cells` (0 for none), and close-ups of `places` at this resolution."""

    image: Measured
    cells: int
    places: Sequence[Bounds | None]
    cells_a_side: int


class Seen(NamedTuple):
    """The `close_ups` are as they are stored, in 16 bits."""

    survey: Survey | None
    close_ups: Array


class Part(NamedTuple):
    """Where some images stand in their `stage`, so that the time left is that of all its images."""

    stage: str
    before: int
    total: int


class Look(Protocol):
    def __call__(self, asked: Sequence[Asked], part: Part, /) -> Iterator[Seen | ItemError]:
        """The answers in order, of which only a few are in memory at once."""


class Store(Protocol):
    """Bytes by key, between runs. It may forget any of them."""

    def get(self, key: bytes) -> bytes | None: ...

    def put(self, key: bytes, value: bytes) -> None: ...


@dataclass(frozen=True, slots=True)
class Means:
    """Within `room_to_learn` nothing is looked at, so the memory for that can be freed."""

    look: Look
    each: Each
    open_store: Callable[[], AbstractContextManager[Store]]
    room_to_learn: Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True, slots=True)
class Groups:
    """Numbers images by their content, so that copies share one and the order does not matter."""

    of_copies: dict[bytes, bytes]

    def of(self, image: Measured) -> int:
        digest = image.digest or b""
        return int.from_bytes(self.of_copies.get(digest, digest)[:7])


def groups(evidence: Evidence) -> Groups:
    digests = [image.digest or b"" for image in evidence.measured]
    least: dict[int, bytes] = {}
    firsts = evidence.learned(originals)
    for position, first in firsts.items():
        least[first] = min(least.get(first, digests[position]), digests[position])
    return Groups({digests[position]: least[first] for position, first in firsts.items()})


def in_turns(labels: dict[int, Iterable[object]], numbers: dict[int, int]) -> list[int]:
    """The positions, ordered so that any first few hold some of every class.

    Each class ranks its images by their `numbers`, and an image goes by its best rank. So a small
    edit changes a sample little.
    """
    taken: dict[object, int] = {}
    ranks = {}
    for position in sorted(labels, key=numbers.__getitem__):
        own = set(labels[position])
        taken |= {label: taken.get(label, 0) + 1 for label in own}
        ranks[position] = min(taken[label] for label in own)
    return sorted(ranks, key=ranks.__getitem__)
