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

    `leeway` is greater where the edge fades out, so that people draw further from it. `twin` is a
    separate object like it, close by.
    """

    pixels: Pixels
    truth: Bits
    other: Bits | None = None
    leeway: float = 1.0
    twin: Bits | None = None


def cut_scene(random: Random, picture: Picture, mask: Area, *, roomy: bool = False) -> Scene:
    """The surroundings of `mask`, sometimes shrunk and sometimes cut short by the frame.

    A `roomy` scene has space for a twin on any side, and has one if the picture does.
    """
    bounds = mask.bounds
    side = max(bounds.width, bounds.height)
    wanted = min(side, LONGEST_OBJECT / (1 + roomy))
    if random.random() < 0.2:
        wanted = log_uniform(random, min(side, 16), wanted)
    # The frame lies at a random distance, or its place would give the true outline away.
    reach = (random.uniform(0.4, 0.9, 4) + 0.8 * roomy) * side + 6 * side / wanted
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
    if roomy and (beside := _beside(mask, picture)):
        return Scene(pixels, truth, twin=rasterise(beside[random.integers(len(beside))], window))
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


def _beside(mask: Area, picture: Picture) -> list[Area]:
    """The other objects of about its size that lie within a third of its size."""
    own = mask.bounds
    reach = Bounds(*np.add(own, max(own.width, own.height) / 3 * np.array([-1, -1, 1, 1])))
    return [
        other
        for other in picture.masks
        if other is not mask
        and bounds_iou(other.bounds, reach) > 0
        and 0.25 < other.bounds.width * other.bounds.height / (own.width * own.height) < 1.5
    ]
