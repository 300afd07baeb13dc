"""Simulated annotators: from a true mask to the outline or the box that a person might draw.

An outline goes through three stages, as a person's does: deciding what belongs to the object,
following its edge, and putting that down with a tool. Most mistakes are a pixel or two.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import Bits, Box, Vertices

from ._chance import Field, Random, blurred, log_uniform, waves
from ._scenes import Scene

_Cells = NDArray[np.uint8]
_SUBPIXEL_BITS = 4
_DOUBT_CELLS = 56
_STAND_OFF_PIXELS = 1.6


class Annotators:
    """People who annotate one scene. `careful` is the outline that the others are measured by.

    Even a careful person draws a little outside the edge, and wavers where it is faint.
    """

    def __init__(self, random: Random, scene: Scene) -> None:
        self.scene, self._random = scene, random
        cells = scene.truth.astype(np.uint8)
        self._length = float(max(cv2.boundingRect(cells)[2:]))
        self._doubt = _doubt(scene, self._length)
        if random.random() < 0.5:
            cells = _filled(cells)
        stand_off = random.uniform(0, _STAND_OFF_PIXELS * scene.leeway)
        careful = self._followed(cells, slack=random.uniform(0.2, 0.8), bias=stand_off, guess=0.004)
        self.careful = careful > 0 if np.count_nonzero(careful) > cells.sum() / 2 else scene.truth

    def outline(self) -> Bits:
        """Somebody's outline of the object, as a mask. It may be empty."""
        random, scene, length = self._random, self.scene, self._length
        slack = min((0.5 + 0.009 * length) * random.lognormal(0, 0.5), 0.1 * length)
        bits = self.careful if random.random() < 0.6 else scene.truth
        if scene.other is not None and random.random() < 0.35:
            bits = _confused(random, bits, scene.other)
        cells = bits.astype(np.uint8)
        if random.random() < 0.18 and cells.any():
            cells = _misjudged(random, cells, length)
        if random.random() < 0.95:
            bias, guess = slack * random.normal(0.25, 0.8), 0.04 * random.lognormal(0, 0.5)
            cells = self._followed(cells, slack=slack, bias=bias, guess=guess)
        if random.random() < 0.55:
            cells = _clicked(random, cells, slack, length)
        if random.random() < 0.45:
            cells = _moved(random, cells, slack, length)
        return cells > 0

    def box(self, rotation: float, twin: Bits | None = None) -> Box:
        """Somebody's box at the given angle, around the object and any `twin`."""
        random = self._random
        if twin is None and random.random() < 0.75 and (outline := self.outline()).any():
            return box_from(extent(outline, rotation), rotation)
        sides = extent(self.careful if twin is None else self.careful | twin, rotation)
        size, outwards = sides[1] - sides[0], np.array([[-1], [1]])
        slack = (0.8 + 0.006 * size) * random.lognormal(0, 0.8)
        sides += (random.standard_t(3, (2, 2)) + outwards * random.normal(0.3, 1)) * slack
        blunder = random.random() if twin is None else 1
        if blunder < 0.06:
            sides += random.normal(0, log_uniform(random, 0.06, 0.5), 2) * size
        elif blunder < 0.12:
            sides += outwards * size * (log_uniform(random, 0.55, 1.8) - 1) / 2
        elif blunder < 0.18:
            sides += random.normal(0, 0.22, (2, 2)) * size * (random.random((2, 2)) < 0.5)
        sides[1] = np.maximum(sides[1], sides[0] + 2)
        return box_from(sides, rotation)

    def _followed(self, cells: _Cells, *, slack: float, bias: float, guess: float) -> _Cells:
        """The edge as a hand follows it: `bias` pixels outside, give or take `slack`.

        Where the edge cannot be seen it is guessed, to within a share `guess` of the length.
        """
        random, length = self._random, self._length
        left, top, columns, rows = cv2.boundingRect(cells)
        reach = int(abs(bias) + 2 * (slack + guess * length)) + 3
        near = np.s_[
            max(top - reach, 0) : top + rows + reach, max(left - reach, 0) : left + columns + reach
        ]
        depth = _signed_depth(cells[near], length)
        drift = waves(random, depth.shape, max(length * log_uniform(random, 0.04, 0.6), 3))
        offset = bias + drift * (slack * random.uniform(0.3, 1))
        if random.random() < 0.2 and (edge := np.abs(depth) < 2 + slack).any():
            # Misled by the light: a halo is taken in, or a shaded side left out.
            light = blurred(self.scene.pixels[near][..., 1], 1 + length / 100)
            light = (light - light[edge].mean()) / (light[edge].std() + 2)
            offset += light.clip(-1.5, 1.5) * (slack * random.normal(0, 1.2))
        guesses = waves(random, depth.shape, max(length * log_uniform(random, 0.15, 0.6), 3))
        depth += offset + guesses * self._doubt[near] * (guess * length)
        if random.random() < 0.5:
            depth = blurred(depth, log_uniform(random, 0.7, 1.2 + 1.5 * slack))
        followed = np.zeros_like(cells)
        followed[near] = depth > 0
        return followed


def extent(bits: Bits, rotation: float) -> Vertices:
    """The least and the greatest x, y of a mask, along axes turned by `rotation`."""
    rings = cv2.findContours(bits.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    points = (np.concatenate(rings)[:, 0] + 0.5) @ _axes(rotation).T
    return np.array([points.min(axis=0) - 0.5, points.max(axis=0) + 0.5])


def box_from(sides: Vertices, rotation: float) -> Box:
    """The box with this `extent`."""
    (x, y), (width, height) = sides[0] @ _axes(rotation), sides[1] - sides[0]
    return Box(x, y, width, height, rotation)


def _axes(rotation: float) -> Vertices:
    return np.asarray(cv2.getRotationMatrix2D((0, 0), rotation, 1)[:, :2], np.float64)


def _confused(random: Random, truth: Bits, other: Bits) -> Bits:
    """Its neighbour taken in, or less often a part of the object left out. The edges are real."""
    if np.count_nonzero(truth & other) <= 0.7 * np.count_nonzero(other):
        return truth | other
    if random.random() < 0.3:
        return truth & np.logical_not(cv2.dilate(other.view(np.uint8), np.ones((3, 3))))
    return truth


def _misjudged(random: Random, cells: _Cells, length: float) -> _Cells:
    """Thin parts dropped, gaps filled, a piece cut off or added, or a crude stand-in shape."""
    points = np.concatenate(cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])
    kind, changed = random.random(), cells.copy()
    if kind < 0.5:
        soft = blurred(cells, length * log_uniform(random, 0.015, 0.1))
        if kind < 0.22:
            core = (soft > 0.6 * soft.max()).astype(np.uint8)
            return cells & (blurred(core, length * 0.03) > 0.05)
        return cells | (soft > random.uniform(0.42, 0.5)) | _filled(cells)
    if kind < 0.88:
        x, y = points[random.integers(len(points)), 0].tolist()
        sides = [length * log_uniform(random, 0.15, 0.9) for _ in range(2)]
        piece = ((x, y), sides, random.uniform(0, 180))
        value = (int(random.random() < 0.65),)
        if random.random() < 0.5:
            cv2.ellipse(changed, piece, value, -1)
        else:
            cv2.fillConvexPoly(changed, cv2.boxPoints(piece).astype(np.int32), value)
    elif kind < 0.95:
        cv2.fillConvexPoly(changed, cv2.convexHull(points), (1,))
    elif kind < 0.975:
        cv2.rectangle(changed, cv2.boundingRect(points), (1,), -1)
    else:
        changed[:] = 0
        cv2.ellipse(changed, cv2.minAreaRect(points), (1,), -1)
    return changed


def _filled(cells: _Cells) -> _Cells:
    rings = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.fillPoly(cells.copy(), rings, (1,)), np.uint8)


def _signed_depth(cells: _Cells, most: float) -> Field:
    """Each pixel's distance from the edge: positive inside, negative outside."""
    inner, outer = (cv2.distanceTransform(c, cv2.DIST_L2, 3) for c in (cells, 1 - cells))
    return np.asarray((inner - outer).clip(-most, most) - cells + 0.5, np.float32)


def _doubt(scene: Scene, length: float) -> Field:
    """How hard the edge is to see near each pixel: 0 where colours part cleanly, 1 where not."""
    rows, columns = scene.truth.shape
    scale = min(_DOUBT_CELLS / length, 1)
    size = (max(round(columns * scale), 1), max(round(rows * scale), 1))
    colours = cv2.resize(scene.pixels, size).astype(np.float32)
    inside = cv2.resize(scene.truth.astype(np.float32), size)[..., None]
    values = np.dstack([colours, (colours * colours).sum(axis=2)])
    sides = [
        blurred(values * side, 2.5) / (blurred(side, 2.5)[..., None] + 1e-6)
        for side in (inside, 1 - inside)
    ]
    gap = ((sides[0] - sides[1])[..., :3] ** 2).sum(axis=2)
    variances = [side[..., 3] - (side[..., :3] ** 2).sum(axis=2) for side in sides]
    noise = np.sum(variances, axis=0).clip(0) + 20
    # Far from the edge nothing is measured, so values spread out from it.
    weight = blurred(inside, 1) * blurred(1 - inside, 1) + 1e-6
    doubt = blurred(weight * noise / (noise + gap), 2) / blurred(weight, 2)
    return np.asarray(cv2.resize(doubt**2, (columns, rows)), np.float32)


def _clicked(random: Random, cells: _Cells, slack: float, length: float) -> _Cells:
    """A polygon with few vertices, placed at corners or at a steady pace, each a little off."""
    mode = cv2.RETR_EXTERNAL if random.random() < 0.8 else cv2.RETR_LIST
    tolerance = 0.3 + slack * log_uniform(random, 0.3, 1.6)
    at_corners, pace = random.random() < 0.7, np.sqrt(tolerance * length) * random.uniform(0.5, 1.2)
    rings = []
    for ring in cv2.findContours(cells, mode, cv2.CHAIN_APPROX_NONE)[0]:
        if at_corners:
            vertices = cv2.approxPolyDP(ring, tolerance, closed=True)
        else:
            gaps = np.cumsum(random.uniform(0.4, 1.6, max(int(len(ring) / pace), 4)))
            vertices = ring[(gaps / gaps[-1] * (len(ring) - 1)).astype(int)]
        if len(vertices) > 2:
            clicks = vertices + random.normal(0, slack * random.uniform(0.1, 0.6), vertices.shape)
            rings.append((clicks * 2**_SUBPIXEL_BITS).round().astype(np.int32))
    drawn = np.zeros_like(cells)
    return np.asarray(cv2.fillPoly(drawn, rings, (1,), shift=_SUBPIXEL_BITS), np.uint8)


def _moved(random: Random, cells: _Cells, slack: float, length: float) -> _Cells:
    """The whole outline shifted or resized: usually a little, and sometimes off the object."""
    left, top, width, height = cv2.boundingRect(cells)
    shift, scale, blunder = random.normal(0, 0.7 * slack, 2), 1.0, random.random()
    if blunder < 0.07:
        shift = random.normal(0, length * log_uniform(random, 0.03, 0.45), 2)
    elif blunder < 0.11:
        scale = log_uniform(random, 0.6, 1.6)
    middle = left + width / 2, top + height / 2
    matrix = np.asarray(cv2.getRotationMatrix2D(middle, 0, scale), np.float64)
    matrix[:, 2] += shift
    moved = cv2.warpAffine(cells, matrix, cells.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)
