"""Running the encoder on an image, and on crops of it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from annograde.core import Bounds, Pixels

from .graph import PATCH, WIDTH, build_graph
from .survey import PIXELS_PER_CELL, Floats, Survey

CLOSE_UP_WIDTH = 3 * WIDTH

# Middle layers know where an object ends, and the last knows what it is.
_LAYERS = (6, 9, 12)
_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_SPREAD = np.array([58.395, 57.12, 57.375], np.float32)
_LEAST_PIXELS_PER_CELL = 7
_FEWEST_CELLS = 256
_LEAST_CELLS_A_SIDE = 2
# Attention costs the square of the cells, so more than these are encoded in tiles.
_CELLS_AT_ONCE = 1400
_CROP_MARGIN = 1.2
_CROP_MARGIN_PIXELS = 4
_LEAST_CROP_PIXELS = 12


class Encoder:
    """DINOv2-small with 8-bit arithmetic. It uses one thread, and several may call it at once."""

    def __init__(self, weights: Path) -> None:
        values = load_file(weights)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            build_graph(values, _LAYERS), options, providers=["CPUExecutionProvider"]
        )
        positions = values["embeddings.position_embeddings"][0, 1:]
        self._positions = positions.reshape(math.isqrt(len(positions)), -1, WIDTH)

    def survey(self, pixels: Pixels, cells: int) -> Survey:
        """Tokens for about this many square cells, or for fewer if the image is small."""
        height, width = pixels.shape[:2]
        cells = min(cells, max(height * width // _LEAST_PIXELS_PER_CELL**2, _FEWEST_CELLS))
        rows, columns = (
            int(np.clip(round(math.sqrt(cells * ratio)), _LEAST_CELLS_A_SIDE, cells // 2))
            for ratio in (height / width, width / height)
        )
        picture = _resized(pixels, columns * PATCH, rows * PATCH)
        parts = math.ceil(math.sqrt(cells / _CELLS_AT_ONCE))
        down, across = (
            list(pairwise(np.unique(np.linspace(0, side, parts + 1).astype(int)) * PATCH))
            for side in (rows, columns)
        )
        tiles = [
            np.hstack([self.encode(picture[top:bottom, left:right])[1] for left, right in across])
            for top, bottom in down
        ]
        small = _resized(pixels, columns * PIXELS_PER_CELL, rows * PIXELS_PER_CELL)
        return Survey.of(np.vstack(tiles), small)

    def close_ups(
        self, pixels: Pixels, places: Sequence[Bounds | None], cells_a_side: int
    ) -> Floats:
        """A row for each place, from a crop of its own. None stands for the whole image."""
        side = cells_a_side * PATCH
        middle = np.exp(-(((np.arange(cells_a_side) + 0.5) / cells_a_side - 0.5) ** 2) / 0.08)
        weights = np.outer(middle, middle) / middle.sum() ** 2
        rows = []
        for place in places:
            whole, grid = self.encode(
                _resized(pixels if place is None else _crop(pixels, place), side, side)
            )
            rows.append(np.r_[whole[-WIDTH:], np.tensordot(weights, grid[..., WIDTH:])])
        return np.array(rows, np.float32).reshape(len(places), CLOSE_UP_WIDTH)

    def encode(self, picture: Pixels) -> tuple[Floats, Floats]:
        """The token of the whole and the grid of the others, with the layers side by side.

        The picture's sides are multiples of 14. Pictures go one at a time: in a batch they would
        share a scale of rounding, and each answer would depend on the others.
        """
        rows, columns = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        patches = ((picture - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        positions = cv2.resize(self._positions, (columns, rows), interpolation=cv2.INTER_CUBIC)
        given = {
            "patches": patches.reshape(1, rows * columns, -1),
            "positions": positions.reshape(-1, WIDTH),
        }
        tokens = np.concatenate(self._session.run(None, given), axis=2)[0]
        return tokens[0], tokens[1:].reshape(rows, columns, -1)


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinks = width * height < pixels.shape[0] * pixels.shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=how))


def _crop(pixels: Pixels, place: Bounds) -> Pixels:
    """The place with a margin. A thin one is widened halfway to a square."""
    sides = np.array([place.width, place.height])
    sides = np.sqrt(sides * sides.max()) * _CROP_MARGIN + _CROP_MARGIN_PIXELS
    width, height = np.ceil(sides.clip(_LEAST_CROP_PIXELS)).astype(int).tolist()
    centre = ((place.left + place.right - 1) / 2, (place.top + place.bottom - 1) / 2)
    return cast(Pixels, cv2.getRectSubPix(pixels, (width, height), centre))
