"""Arithmetic on many boxes at once. Boxes are (n, 4) rows of left, top, right, bottom."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LEAST_SIDE = 0.15


class Each(Protocol):
    """Like `map`, but it may use threads. It shows its progress as a `stage`, if one is named."""

    def __call__[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item], stage: str = "", /
    ) -> Iterator[Result]: ...


def sides(boxes: Array) -> Array:
    """Widths and heights."""
    return np.asarray(boxes[..., 2:] - boxes[..., :2])


def areas(boxes: Array) -> Array:
    return np.asarray(sides(boxes).prod(axis=-1))


def shared(ones: Array, others: Array) -> Array:
    """The area of intersection. The arguments broadcast, as in `shared(a[:, None], b)`."""
    width = np.minimum(ones[..., 2], others[..., 2]) - np.maximum(ones[..., 0], others[..., 0])
    height = np.minimum(ones[..., 3], others[..., 3]) - np.maximum(ones[..., 1], others[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def ious(ones: Array, others: Array) -> Array:
    """Intersection over union. The arguments broadcast."""
    both = shared(ones, others)
    return np.asarray(both / np.maximum(areas(ones) + areas(others) - both, 1e-9))


def covered(boxes: Array, by: Array) -> Array:
    """The largest share of each box that one of the others covers."""
    return np.asarray(most(shared(boxes[:, None], by)) / areas(boxes))


def most(values: Array) -> Array:
    """Each row's maximum, and 0 for an empty one."""
    return np.asarray(values.max(axis=-1, initial=0))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6))


def within(boxes: Array, size: Array) -> Array:
    """The boxes, cut to a frame of this width and height, and never without area."""
    low = boxes[:, :2].clip(0, size - _LEAST_SIDE)
    return np.hstack([low, boxes[:, 2:].clip(low + _LEAST_SIDE, size)], dtype=np.float32)


def outward(boxes: Array, targets: Array) -> Array:
    """How far out each side must move to meet its target's, in widths or heights of its box."""
    return np.asarray((targets - boxes) / _outward_steps(boxes))


def pushed(boxes: Array, moves: Array) -> Array:
    """The inverse of `outward`."""
    return np.asarray(boxes + moves * _outward_steps(boxes))


def _outward_steps(boxes: Array) -> Array:
    return np.hstack([-sides(boxes), sides(boxes)])


def proportions(boxes: Array) -> Array:
    """The logarithms of each box's mean side, and of its width over its height."""
    width, height = np.log(sides(boxes)).T
    return np.column_stack([(width + height) / 2, width - height])


def distinct(boxes: Array, scores: Array, *, overlap: float) -> Array:
    """Positions of the boxes that no better one overlaps by more than this IoU, best first."""
    order = np.argsort(-scores, kind="stable")
    clash = ious(boxes[order, None], boxes[order]) > overlap
    kept = np.ones(len(order), bool)
    for at in range(len(order)):
        if kept[at]:
            kept[at + 1 :] &= ~clash[at, at + 1 :]
    return order[kept]


def closeness(ones: Array, others: Array) -> Array:
    """The Gaussian kernel between every two rows: exp(-distance² / 2)."""
    values = ones @ others.T
    values -= (ones**2).sum(axis=1)[:, None] / 2
    values -= (others**2).sum(axis=1) / 2
    return np.asarray(np.exp(values.clip(-30, 0, out=values), out=values))
