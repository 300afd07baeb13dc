"""One object in its surroundings, cut from a picture at a random scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from annograde.core import Area, Bits, Bounds, Pixels, Window, bounds_iou, rasterise

from ._chance import Random, log_uniform
from ._pictures import Picture

LONGEST_OBJECT = 260
"""Larger objects are shrunk to this many pixels, since a view could not show more."""


@dataclass(frozen=True)
class Scene:
    """An image, its object's true mask, and perhaps a part or a neighbour of that object.

    `leeway` is greater where the edge fades out, so that people draw further from it.
    """

    pixels: Pixels
    truth: Bits
    other: Bits | None = None
    leeway: float = 1.0


def cut_scene(random: Random, picture: Picture, mask: Area) -> Scene:
    """The surroundings of `mask`, sometimes shrunk and sometimes cut short by the frame."""
    bounds = mask.bounds
    side = max(bounds.width, bounds.height)
    wanted = min(side, LONGEST_OBJECT)
    if random.random() < 0.2:
        wanted = log_uniform(random, min(side, 16), wanted)
    # The frame lies at a random distance, or its place would give the true outline away.
    reach = random.uniform(0.4, 0.9, 4) * side + 6 * side / wanted
    if random.random() < 0.2:
        edge = random.integers(4)
        reach[edge] = random.uniform(-0.3, 0.1) * (bounds.height if edge % 2 else bounds.width)
    window = Window.around(
        Bounds(*(bounds + reach * (-1, -1, 1, 1))), within=picture.pixels.shape[1::-1]
    )
    left, top, right, bottom = map(int, window.bounds)
    columns, rows = (max(round(n * wanted / side), 8) for n in (window.columns, window.rows))
    window = Window(left, top, columns, rows, window.columns / columns, window.rows / rows)
    part = picture.pixels[top:bottom, left:right]
    method = cv2.INTER_AREA if wanted < 0.5 * side else cv2.INTER_LINEAR
    pixels = np.asarray(cv2.resize(part, (columns, rows), interpolation=method), np.uint8)
    truth = rasterise(mask, window)
    near = _near(mask, picture) if random.random() < 0.55 else []
    if not near:
        return Scene(pixels, truth)
    other = rasterise(near[random.integers(len(near))], window)
    if random.random() < 0.01:
        return Scene(pixels, truth | other)
    return Scene(pixels, truth, other)


def off_centre(random: Random, scene: Scene) -> Scene:
    """A scene whose object lies in the middle, with a random strip taken off each side."""
    top, bottom, left, right = random.integers(1, len(scene.truth) // 5, 4)
    part = np.s_[top:-bottom, left:-right]
    other = None if scene.other is None else scene.other[part].copy()
    return Scene(scene.pixels[part], scene.truth[part].copy(), other, scene.leeway)


def _near(mask: Area, picture: Picture) -> list[Area]:
    others = [*picture.masks, *(m for m in picture.proposals if not picture.is_backdrop(m))]
    return [o for o in others if o is not mask and bounds_iou(o.bounds, mask.bounds) > 0.04]


def pasted(random: Random, scene: Scene, picture: Picture) -> Scene:
    """The object on a part of another picture, where its mask is exact by construction."""
    alpha = cv2.GaussianBlur(scene.truth.astype(np.float32), (0, 0), random.uniform(0.4, 1.0))
    pixels = cv2.blendLinear(scene.pixels, _patch(random, picture, alpha.shape), alpha, 1 - alpha)
    return Scene(np.asarray(pixels, np.uint8), scene.truth)


def _patch(random: Random, picture: Picture, shape: tuple[int, ...]) -> Pixels:
    """A random part of a picture, with this many rows and columns."""
    rows, columns = np.minimum(shape, picture.pixels.shape[:2])
    top, left = random.integers(np.subtract(picture.pixels.shape[:2], (rows, columns)) + 1)
    part = picture.pixels[top : top + rows, left : left + columns]
    return np.asarray(cv2.resize(part, (shape[1], shape[0])), np.uint8)
