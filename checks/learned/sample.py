"""Choosing how closely to look at a dataset, and which of its images to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .looking import Groups, in_turns
from .scene import FOLDS
from .subjects import Subject

FEWEST_IMAGES = 20
FEWEST_OBJECTS = 40
MOST_CELLS = 600_000
MOST_IMAGES = 800
MOST_OBJECTS = 20_000

_SHARE_OF_EMPTY = 0.15


class Scale(NamedTuple):
    """The cells in the survey of an image, and along the side of a close-up."""

    cells: int
    cells_a_side: int


# Large objects need few cells, which leaves time for finer close-ups. The steps are few and wide
# apart, since a change of scale means encoding every image again.
_LARGE, _USUAL, _TINY = Scale(400, 14), Scale(1200, 7), Scale(3600, 7)
_LARGE_FROM = 0.18
_TINY_UNDER = 0.035


def scale_for(subjects: Sequence[Subject]) -> Scale:
    """By the objects' sides, as shares of their images' sides."""
    shares = [p.width * p.height / (s.size[0] * s.size[1]) for s in subjects for p in s.places]
    small, median = np.sqrt(np.quantile(shares, [0.2, 0.5]))
    return _LARGE if small >= _LARGE_FROM else _TINY if median < _TINY_UNDER else _USUAL


def sample_of(subjects: Sequence[Subject], groups: Groups, scale: Scale) -> list[Subject]:
    """A bounded sample with some of every class, in an order that the source's does not affect.

    Few empty images are taken: they may be work that was never done.
    """
    whole = {subject.position: subject for subject in subjects if subject.complete}
    numbers = {position: groups.of(subject.measured) for position, subject in whole.items()}
    order = in_turns({at: s.labels for at, s in whole.items() if s.labels}, numbers)
    empty = sorted((at for at, s in whole.items() if not s.labels), key=numbers.__getitem__)
    room = min(MOST_CELLS // scale.cells, MOST_IMAGES)
    empty = empty[: int(_SHARE_OF_EMPTY * min(room, len(order)))]
    objects = np.cumsum([len(whole[position].labels) for position in order])
    count = min(room - len(empty), max(int((objects <= MOST_OBJECTS).sum()), 2 * FEWEST_IMAGES))
    return [whole[at] for at in sorted(order[:count] + empty, key=numbers.__getitem__)]


def is_enough(sample: Sequence[Subject], groups: Groups) -> bool:
    """Copies count once, and there must be images in more than one fold."""
    distinct = {groups.of(s.measured): len(s.labels) for s in sample if s.labels}
    folds = {group % FOLDS for group in distinct}
    enough = len(distinct) >= FEWEST_IMAGES and sum(distinct.values()) >= FEWEST_OBJECTS
    return enough and len(folds) > 1
