"""The paper's object-proposal score: whether a region is like something that stands out."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import felzenszwalb

from annograde.core import Area, Bits, Box, Pixels, Window, crop, rasterise, snapped

_SIDE = 64
_MARGIN = 0.15
_SCALES = (50, 200, 800)
_SMALLEST_SHARE = 0.005


def proposal(pixels: Pixels, shape: Area) -> float | None:
    """How object-like the proposal most like a region is: up to 1, for the best ranked.

    Vittayakorn and Hays (2011), section 3.4. The score is `1 - (rank - 1) / count`. The paper's
    proposals come from a learned method. Ours are graph-based segments of the region's
    surroundings at three scales, with each union of two neighbours, ranked by the mean contrast
    along their boundary. The one most like the region has the largest IoU with it. Boxes have no
    score.
    """
    if isinstance(shape, Box):
        return None
    size = (pixels.shape[1], pixels.shape[0])
    left, top, right, bottom = snapped(shape.bounds.clipped(size))
    margin = math.ceil(_MARGIN * math.hypot(right - left, bottom - top))
    window = Window.around(shape.bounds, margin_pixels=margin, within=size, max_side=_SIDE)
    inside = rasterise(shape, window)
    if inside.all() or not inside.any():
        return None
    colours = crop(pixels, window)
    gradient = cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    proposals = np.array(list(_proposals(colours)))
    overlap = (proposals & inside).sum(axis=(1, 2)) / (proposals | inside).sum(axis=(1, 2))
    contrast = _boundary_contrast(proposals, np.asarray(gradient.max(axis=2), np.uint8))
    # Proposals of equal contrast take the worst of their ranks, so a blank field scores low.
    rank = int(np.count_nonzero(contrast >= contrast[overlap.argmax()]))
    return 1 - (rank - 1) / len(proposals) if contrast.any() else 0.0


def _proposals(colours: Pixels) -> Iterator[Bits]:
    smallest = math.ceil(_SMALLEST_SHARE * colours.shape[0] * colours.shape[1])
    for scale in _SCALES:
        labels = felzenszwalb(colours, scale=scale, sigma=0.5, min_size=smallest)
        # A segment counts as its own neighbour, and so is proposed alone too.
        touching = np.eye(labels.max() + 1, dtype=bool)
        touching[labels[1:], labels[:-1]] = touching[labels[:, 1:], labels[:, :-1]] = True
        for first, second in np.argwhere(np.triu(touching | touching.T)):
            yield (labels == first) | (labels == second)


def _boundary_contrast(proposals: Bits, gradient: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The mean gradient along each proposal's boundary. The window's border counts as none."""
    padded = np.pad(proposals, ((0, 0), (1, 1), (1, 1)))
    interior = (
        padded[:, 2:, 1:-1] & padded[:, :-2, 1:-1] & padded[:, 1:-1, 2:] & padded[:, 1:-1, :-2]
    )
    boundary = proposals & ~interior
    total = (boundary * gradient)[:, 1:-1, 1:-1].sum(axis=(1, 2))
    contrast: NDArray[np.float64] = total / boundary.sum(axis=(1, 2))
    return contrast
