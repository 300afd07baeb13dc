"""The ways in which a conversion goes wrong, each with how to undo it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._contrast import Contrast, Floats

_MOST_OFFSET = 0.3
_STEPS = 25
_FINE_STEPS = 7
_REFINEMENTS = 2
# The boxes reach between this much of the way across the frame that they were drawn in, and all.
_LEAST_REACH = 0.6
_SEARCHED_BOXES = 80


@dataclass(frozen=True, slots=True)
class Placed:
    """(n, 4) corners in pixels, and the image that each lies on, among some of (m, 2) `sizes`."""

    boxes: Floats
    images: NDArray[np.intp]
    sizes: Floats

    @property
    def frames(self) -> Floats:
        """Each box's image's width and height, twice."""
        return np.tile(self.sizes[self.images], 2)

    def moved(self, boxes: Floats) -> Placed:
        return Placed(boxes, self.images, self.sizes)

    def on(self, images: NDArray[np.intp]) -> Placed:
        """The same share of other images."""
        return Placed(self.boxes / self.frames * np.tile(self.sizes[images], 2), images, self.sizes)

    def contrast(self, contrast: Contrast) -> Floats:
        return contrast.of(self.images, self.boxes / self.frames)


class Mistake(NamedTuple):
    """What was done, in words, and the boxes with that undone. A `searched` one has parameters."""

    detail: str
    undone: Placed
    searched: bool = True


def mistakes(drawn: Placed, contrast: Contrast) -> Iterator[Mistake]:
    """Each mistake that has no parameters, then the best offset and the best scales."""
    yield from _mixed_up(drawn)
    yield from _measured(drawn, contrast)


def _mixed_up(drawn: Placed) -> Iterator[Mistake]:
    left, top, right, bottom = drawn.boxes.T
    width, height = right - left, bottom - top
    across, down = drawn.frames.T[:2]
    wide = across / down
    undone = {
        "corners for sizes: the far corner was written as width and height": (
            left,
            top,
            width,
            height,
        ),
        "offset: centres were written as top-left corners": (
            *(left - width / 2, top - height / 2, right - width / 2, bottom - height / 2),
        ),
        "offset: top-left corners were written as centres": (
            *(left + width / 2, top + height / 2, right + width / 2, bottom + height / 2),
        ),
        "transposed: x and y are swapped": (top, left, bottom, right),
        "transposed: x and y are swapped, as shares of the sides": (
            *(top * wide, left / wide, bottom * wide, right / wide),
        ),
        "transposed: width and height are swapped": (left, top, left + height, top + width),
        "scaled as if the image's width and height were swapped": (
            *(left * wide, top / wide, right * wide, bottom / wide),
        ),
        "scaled: shares of the sides were written as pixels": tuple((drawn.boxes * drawn.frames).T),
        "scaled: percentages were written as pixels": tuple((drawn.boxes * drawn.frames).T / 100),
        "mirrored: y runs upwards": (left, down - bottom, right, down - top),
        "mirrored: x runs leftwards": (across - right, top, across - left, bottom),
        "turned by 180 degrees": (across - right, down - bottom, across - left, down - top),
        "turned by 90 degrees clockwise": (top, down - right, bottom, down - left),
        "turned by 90 degrees anticlockwise": (across - bottom, left, across - top, right),
    }
    for detail, corners in undone.items():
        yield Mistake(detail, drawn.moved(np.column_stack(corners)), searched=False)


def _measured(drawn: Placed, contrast: Contrast) -> Iterator[Mistake]:
    def best(undo: Callable[[Floats], Floats], low: Floats, high: Floats) -> tuple[Floats, Placed]:
        found = _best_pair(
            lambda pairs: undo(np.tile(pairs, 2)[:, None]), low, high, drawn, contrast
        )
        return found, drawn.moved(undo(np.tile(found, 2)))

    boxes, frames = drawn.boxes, drawn.frames
    reach = _MOST_OFFSET * np.median(drawn.sizes, axis=0)
    (x, y), undone = best(lambda offset: boxes - offset, -reach, reach)
    yield Mistake(f"offset by about {x:+z.0f} pixels across and {y:+z.0f} down", undone)

    wider = np.log([[0.95], [1 / _LEAST_REACH]])
    far = np.log(np.quantile(boxes[:, 2:] / frames[:, 2:], 0.98, axis=0).clip(1e-9))
    logs, undone = best(lambda log_scale: boxes / np.exp(log_scale), *(far + wider))
    x, y = np.exp(logs)
    yield Mistake(f"scaled by about {x:.3g} across and {y:.3g} down", undone)

    if len(np.unique(drawn.sizes, axis=0)) > 1:
        far = np.log(np.quantile(boxes[:, 2:], 0.98, axis=0).clip(1e-9))
        logs, undone = best(lambda log_size: boxes / np.exp(log_size) * frames, *(far + wider))
        x, y = np.exp(logs)
        yield Mistake(f"scaled for images of about {x:,.0f} by {y:,.0f} pixels", undone)


def _best_pair(
    undo: Callable[[Floats], Floats], low: Floats, high: Floats, drawn: Placed, contrast: Contrast
) -> Floats:
    """The two parameters under which the boxes stand out most, on ever finer grids."""
    some = slice(None, None, len(drawn.boxes) // _SEARCHED_BOXES + 1)
    found = (low + high) / 2
    for steps in (_STEPS, *[_FINE_STEPS] * _REFINEMENTS):
        pairs = np.array(list(product(*np.linspace(low, high, steps).T)))
        shares = undo(pairs)[:, some] / drawn.frames[some]
        found = pairs[contrast.of(drawn.images[some], shares).mean(axis=1).argmax()]
        step = (high - low) / (steps - 1)
        low, high, some = found - step, found + step, slice(None)
    return found
