"""What the `fit` network sees of a region. Training builds its samples with the same functions.

IoU does not change under an affine map, so each region is stretched to fill a square view. A thin
or slanted object then gets as many cells across as a round one.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import Area, Bits, Box, Pixels, Size, Vertices, Window, snapped

from ._footprint import footprint

SIDE = 160
"""A view's cells, each way."""
MARGIN = 0.15
"""The share of a view that lies beyond the region, on each side."""

Affine = NDArray[np.float64]
"""A 3 by 3 map of continuous x, y coordinates."""
Plane = NDArray[np.uint8]

_MOST_STRETCH = 3.0
_LEAST_SPAN_PIXELS = 8.0
_COLOUR_LEVELS = 12
_EDGE_CELLS = 11
_RARE_SHARE = 3e-4
_WARP_LIMIT = 32_000  # OpenCV cannot warp an image with a longer side.


@dataclass(frozen=True, slots=True)
class View:
    """A square picture of a region, and the map from its unit square to the image.

    `planes` is (6, SIDE, SIDE), each 0 to 255: red, green, blue, the region, the image's frame, and
    how much commoner each cell's colour is inside the region than around it.
    """

    planes: Plane
    placement: Affine
    is_box: bool

    @property
    def facts(self) -> NDArray[np.float32]:
        """The view's width and height in image pixels, and 1 for a box."""
        return np.array([*np.hypot(*self.placement[:2, :2]), self.is_box], dtype=np.float32)

    def in_image(self, points: Vertices) -> Vertices:
        """Points of the unit square, in image pixels."""
        return np.asarray(points @ self.placement[:2, :2].T + self.placement[:2, 2])


def view_of(pixels: Pixels, shape: Area) -> View:
    """The view of a region that has some area in the frame."""
    if isinstance(shape, Box):
        return box_view(pixels, shape)
    return outline_view(pixels, *footprint(shape, _size(pixels)))


def box_view(pixels: Pixels, box: Box) -> View:
    """A view along the box's own sides, in which every box lies at the same place."""
    corners = snapped(box.outline)
    if box.upright:
        corners = corners.clip(0, _size(pixels))
    across = max(math.dist(corners[0], corners[1]), 1), max(math.dist(corners[0], corners[3]), 1)
    turn = math.radians(float(snapped(box.rotation)))
    axes = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
    placement = _placement(axes * across, corners.mean(axis=0))
    cover = np.zeros((SIDE, SIDE), dtype=np.uint8)
    border = round(MARGIN * SIDE)
    cover[border:-border, border:-border] = 255
    return View(_planes(pixels, cover, placement), placement, is_box=True)


def outline_view(pixels: Pixels, bits: Bits, window: Window) -> View:
    """A view of the cells `bits` of `window`, evened out along their principal axes."""
    # A hairline can pass between the centres of coarse cells.
    inside = (bits if bits.any() else ~bits).astype(np.uint8)
    to_image = np.array(
        [[window.step_x, 0, window.left], [0, window.step_y, window.top], [0, 0, 1]]
    )
    moments = cv2.moments(inside, binaryImage=True)
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, directions = np.linalg.eigh(spread / moments["m00"] + np.eye(2))
    stretch = min(math.sqrt(variances[1] / variances[0]), _MOST_STRETCH)
    axes = directions * (1 / stretch, 1) @ directions.T
    rings = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    points = (np.concatenate(rings)[:, 0] + 0.5) @ np.linalg.inv(axes).T
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.maximum(high - low + stretch, _LEAST_SPAN_PIXELS)
    in_window = _placement(axes * np.maximum(span, span.max() / 2), axes @ (low + high) / 2)
    placement = to_image @ in_window
    cover = warp(inside * np.uint8(255), in_window)
    return View(_planes(pixels, cover, placement), placement, is_box=False)


def warp(array: Plane, placement: Affine, *, fine: int = 1, border: int = 0) -> Plane:
    """An array's values in the view's cells, each averaged from `fine` samples either way."""
    side = SIDE * fine
    matrix = placement[:2] / (side, side, 1)
    # OpenCV counts from the centre of the first cell, in the view and in the array.
    matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(array, matrix, (side, side), flags=flags, borderMode=border)
    return np.asarray(cv2.resize(warped, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _placement(sides: NDArray[np.float64], centre: NDArray[np.float64]) -> Affine:
    """The view whose middle part is the parallelogram with the columns of `sides` as sides."""
    placement = np.eye(3)
    placement[:2, :2] = sides / (1 - 2 * MARGIN)
    placement[:2, 2] = centre - placement[:2, :2].sum(axis=1) / 2
    return placement


def _planes(pixels: Pixels, cover: Plane, placement: Affine) -> Plane:
    width, height = _size(pixels)
    skip = math.ceil(max(width, height) / _WARP_LIMIT)
    fine = 2 if np.hypot(*placement[:2, :2]).max() > 1.5 * SIDE else 1
    thinned = np.diag([1 / skip, 1 / skip, 1]) @ placement
    picture = warp(pixels[::skip, ::skip], thinned, fine=fine, border=cv2.BORDER_REPLICATE)
    colours = np.array(cv2.split(picture), np.uint8)
    steps = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE
    x, y = (a * steps + (b * steps + c)[:, None] for a, b, c in placement[:2].tolist())
    frame = ((x >= 0) & (x < width) & (y >= 0) & (y < height)) * np.uint8(255)
    region = cover & frame
    return np.stack([*colours, region, frame, _likeness(colours, region, frame)])


def _likeness(colours: Plane, region: Plane, frame: Plane) -> Plane:
    """255 for a colour found only in the region, 0 only around it. Its edge counts for little."""
    rows = colours.reshape(-1, SIDE)
    levels = cv2.normalize(rows, rows.copy(), 0, _COLOUR_LEVELS - 1, cv2.NORM_MINMAX)
    red, green, blue = levels.reshape(colours.shape)
    bins = (red * _COLOUR_LEVELS + green).astype(np.uint16) * _COLOUR_LEVELS + blue
    some = np.s_[::2, ::2]
    depth = cv2.blur(region, (_EDGE_CELLS, _EDGE_CELLS))[some] / np.float32(255)
    counted = bins[some].ravel().astype(np.intp)
    inside, around = (
        np.bincount(counted, weights.ravel(), _COLOUR_LEVELS**3) / (weights.sum() + 1)
        for weights in (
            region[some] * np.square(depth**2),
            (frame - region)[some] * np.square((1 - depth) ** 2),
        )
    )
    table = 127.5 * (1 + (inside - around) / (inside + around + _RARE_SHARE))
    return np.asarray(table.astype(np.uint8).take(bins), np.uint8)


def _size(pixels: Pixels) -> Size:
    return pixels.shape[1], pixels.shape[0]
