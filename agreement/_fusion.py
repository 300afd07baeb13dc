"""One region from several annotators' regions of an object."""

from collections.abc import Sequence

import numpy as np

from annograde.core import Area, Bounds, Box, Mask, Window, rasterise

_MAX_SIDE = 2048


def consensus_region(shapes: Sequence[Area], qualities: Sequence[float | None]) -> Area:
    """The weighted vote of the shapes, in which a better region counts for more."""
    weights = 1 / (1.05 - np.array([0.8 if q is None else q for q in qualities]))
    weights /= weights.sum()
    if len(shapes) == 1:
        return shapes[0]
    edges = np.array([shape.bounds for shape in shapes])
    if all(shape.kind == "box" for shape in shapes):
        return Box.from_bounds(Bounds(*(weights @ edges).tolist()))
    around = Bounds.of(edges.reshape(-1, 2))
    window = Window.around(around, max_side=_MAX_SIDE)
    votes = sum(w * rasterise(shape, window) for w, shape in zip(weights, shapes, strict=True))
    return Mask.from_bits(votes > 0.5, window.bounds)
