"""Averaging tokens and pixels over a lattice that is laid on a box and its surroundings."""

import cv2
import numpy as np

from annograde.scorers.encoder.survey import PIXELS_PER_CELL, decoded

from .arrays import Array, unit

# In widths of the box, and finest at its sides.
_LINES = np.array(
    [-0.6, -0.32, -0.13, 0, 0.13, 0.3, 0.5, 0.7, 0.87, 1, 1.13, 1.32, 1.6], np.float32
)
SIDE = len(_LINES) - 1
_MIDDLES = (_LINES[1:] + _LINES[:-1]) / 2
_INSIDE = (_MIDDLES > 0) & (_MIDDLES < 1)
_CORE = _INSIDE * np.diff(_LINES) * np.exp(-((_MIDDLES - 0.5) ** 2) / 0.1)
_CORE /= _CORE.sum()
_WHOLE = np.diff(_LINES) / np.ptp(_LINES)
CORE = np.outer(_CORE, _CORE).ravel()
"""Weights of the lattice's places that favour the middle of the box."""
OUTSIDE = ~np.outer(_INSIDE, _INSIDE).ravel() / np.float32(SIDE**2 - _INSIDE.sum() ** 2)
"""Weights of the places around the box."""


def pooled(grid: Array, boxes: Array) -> Array:
    """(boxes, places, features): means over the lattice's places, with zeros beyond the frame."""
    rows, columns, depth = grid.shape
    down, across = _shares(boxes[:, 1::2], rows), _shares(boxes[:, ::2], columns)
    bands = down.reshape(-1, rows) @ grid.reshape(rows, -1)
    means = across[:, None] @ bands.reshape(len(boxes), SIDE, columns, depth)
    return np.asarray(means.reshape(len(boxes), SIDE**2, depth))


def looks(grid: Array, boxes: Array) -> Array:
    """A unit vector for each box: what lies in its middle, and how that differs from all around."""
    rows, columns, depth = grid.shape
    down, across = _shares(boxes[:, 1::2], rows), _shares(boxes[:, ::2], columns)
    core, whole = (
        ((weights @ down)[:, :, None] * (weights @ across)[:, None]).reshape(-1, rows * columns)
        @ grid.reshape(-1, depth)
        for weights in (_CORE, _WHOLE)
    )
    return unit(np.hstack([unit(core), unit(core - whole) / 2]))


def _shares(spans: Array, cells: int) -> Array:
    """(boxes, bands, cells). A band is at least a cell wide, which interpolates between cells."""
    lines = _lines(spans)
    middles = (lines[:, 1:, None] + lines[:, :-1, None]) / 2
    reach = np.maximum(np.diff(lines), 1)[..., None] / 2
    starts = np.arange(cells, dtype=np.float32)
    inside = np.minimum(middles + reach, starts + 1) - np.maximum(middles - reach, starts)
    return np.asarray(np.maximum(inside, 0) / (2 * reach))


def _lines(spans: Array) -> Array:
    return np.asarray(spans[:, :1] + np.diff(spans) * _LINES, np.float32)


class Planes:
    """A picture's Lab colour and its horizontal and vertical gradients, ready to be averaged."""

    def __init__(self, jpeg: bytes) -> None:
        colour = cv2.cvtColor(decoded(jpeg), cv2.COLOR_RGB2LAB).astype(np.float32) - 128
        gradients = [
            np.sqrt(cv2.transform(cv2.Sobel(colour, -1, x, 1 - x, ksize=1) ** 2, np.ones((1, 3))))
            for x in (1, 0)
        ]
        self._sums = cv2.integral(np.dstack([colour, *gradients]), sdepth=cv2.CV_32F)

    def pooled(self, boxes: Array) -> Array:
        """(boxes, places, 5), with zeros beyond the frame."""
        height, width, depth = self._sums.shape
        # OpenCV interpolates in 32nds of a pixel, and the areas must match.
        xs, ys = (
            np.rint(_lines(spans * PIXELS_PER_CELL).clip(0, limit - 1) * 32) / 32
            for spans, limit in ((boxes[:, ::2], width), (boxes[:, 1::2], height))
        )
        corners = cv2.remap(
            self._sums,
            np.tile(xs, SIDE + 1),
            np.repeat(ys, SIDE + 1, axis=1),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        ).reshape(-1, SIDE + 1, SIDE + 1, depth)
        sums = np.diff(np.diff(corners, axis=1), axis=2).reshape(-1, SIDE**2, depth)
        areas = (np.diff(ys)[:, :, None] * np.diff(xs)[:, None]).reshape(-1, SIDE**2, 1)
        return np.asarray(sums / np.where(areas < 0.2, np.float32(np.inf), areas))
