"""Scenes made by pasting objects: crowded, hidden in part, thin or transparent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from annograde.core import Bits, Pixels

from ._chance import Field, Random, log_uniform
from ._pictures import Picture
from ._scenes import Scene

_LEAST_VISIBLE = 0.35
_LEAST_PIECE = 0.04


@dataclass(frozen=True)
class Cutout:
    """An object's pixels and its mask, cropped to it."""

    pixels: Pixels
    bits: Bits

    @classmethod
    def of(cls, scene: Scene) -> Cutout:
        left, top, columns, rows = cv2.boundingRect(scene.truth.view(np.uint8))
        part = np.s_[top : top + rows, left : left + columns]
        return cls(scene.pixels[part], scene.truth[part])

    @property
    def length(self) -> int:
        return int(max(self.bits.shape))

    def laid(
        self, shape: tuple[int, ...], middle: Field, scales: tuple[float, float], turn: float
    ) -> tuple[Pixels, Bits]:
        """Its pixels and its mask in an image of this shape. A negative scale mirrors it."""
        axes = np.asarray(cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2], np.float64) * scales
        matrix = np.column_stack([axes, middle - axes @ self.bits.shape[::-1] / 2])
        size = shape[1], shape[0]
        sigma = max(0.4 / max(map(abs, scales)), 0.1)
        soft = cv2.GaussianBlur(self.pixels, (0, 0), sigma)
        pixels = cv2.warpAffine(soft, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        cover = cv2.warpAffine(self.bits * np.uint8(255), matrix, size)
        return np.asarray(pixels, np.uint8), cover > 127


def pasted(random: Random, scene: Scene, picture: Picture) -> Scene:
    """The object on a part of another picture, where its mask is exact by construction."""
    ground = _patch(random, picture, scene.truth.shape)
    return Scene(_over(random, ground, scene.pixels, scene.truth), scene.truth)


def transformed(random: Random, scene: Scene, picture: Picture) -> Scene:
    """The object with room around it on another picture, perhaps turned, thin or transparent."""
    cutout = Cutout.of(scene)
    scale = min(1, 140 / cutout.length)
    shape = (round(3.6 * cutout.length * scale),) * 2
    thin = log_uniform(random, 0.1, 0.5) if random.random() < 0.25 else 1
    scales = (scale, scale * thin) if np.diff(cutout.bits.shape) > 0 else (scale * thin, scale)
    turn = random.uniform(0, 360) if thin < 1 or random.random() < 0.3 else 0
    middle = random.uniform(0.4, 0.6, 2).astype(np.float32) * shape[0]
    pixels, truth = cutout.laid(shape, middle, scales, turn)
    if not truth.any():
        return scene
    opacity = random.uniform(0.3, 0.7) if random.random() < 0.15 else 1
    return Scene(_over(random, _patch(random, picture, shape), pixels, truth, opacity), truth)


def twinned(random: Random, scene: Scene) -> Scene:
    """Up to four copies of the object, which overlap it, touch it or stand close by."""
    cutout, middle = Cutout.of(scene), _middle(scene.truth)
    sides = np.array(cutout.bits.shape[::-1], np.float32)
    for _ in range(random.choice([1, 1, 2, 4])):
        angle = random.choice([0, math.pi]) + random.normal(0, 0.8)
        way = np.array([math.cos(angle), math.sin(angle)], np.float32)
        place = middle + way / np.abs(way).max() * sides * random.uniform(0.45, 1.25)
        scale = random.uniform(0.7, 1.1)
        scales = scale * random.choice([-1, 1]) * random.uniform(0.85, 1.15), scale
        pixels, bits = cutout.laid(scene.truth.shape, place, scales, random.normal(0, 12))
        gains = random.normal(1, 0.12) * random.normal(1, 0.05, 3)
        pixels = np.asarray(cv2.transform(pixels, np.diag(gains)), np.uint8)
        scene, seen = _added(random, scene, pixels, bits, in_front=random.random() < 0.4)
        if np.count_nonzero(seen) > 0.3 * np.count_nonzero(scene.truth):
            scene = replace(scene, twin=seen)
    return scene


def cluttered(random: Random, scene: Scene, cutouts: Sequence[Cutout]) -> Scene:
    """Other things behind the object."""
    for _ in range(random.integers(1, 4)):
        pixels, bits = _nearby(random, scene, cutouts)
        scene, seen = _added(random, scene, pixels, bits, in_front=False)
        scene = replace(scene, other=seen)
    return scene


def occluded(random: Random, scene: Scene, cutouts: Sequence[Cutout]) -> Scene:
    """Another thing or some bars in front of the object. Only what shows of it is true."""
    pixels, bits = _nearby(random, scene, cutouts)
    if random.random() < 0.4:
        bits = _bars(random, scene.truth)
    hidden, _ = _added(random, scene, pixels, bits, in_front=True)
    return replace(hidden, other=scene.truth & bits)


def compressed(random: Random, scene: Scene) -> Scene:
    """Often as a JPEG shows it, which also hides the seams."""
    if random.random() < 0.5:
        return scene
    _, file = cv2.imencode(
        ".jpg", scene.pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 95))]
    )
    return replace(scene, pixels=np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8))


def _added(
    random: Random, scene: Scene, pixels: Pixels, bits: Bits, *, in_front: bool
) -> tuple[Scene, Bits]:
    """The scene with one more thing in it, and what shows of that thing."""
    truth = _pieces(scene.truth & ~bits) if in_front else scene.truth
    if np.count_nonzero(truth) < _LEAST_VISIBLE * np.count_nonzero(scene.truth):
        truth = scene.truth
    seen = bits & ~truth
    other, twin = (None if old is None else old & ~seen for old in (scene.other, scene.twin))
    return Scene(_over(random, scene.pixels, pixels, seen), truth, other, twin=twin), seen


def _pieces(bits: Bits) -> Bits:
    """Without the scraps that nobody would notice."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(bits.view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= _LEAST_PIECE * np.count_nonzero(bits)
    return np.asarray(kept[labels.astype(np.intp)] & bits)


def _nearby(random: Random, scene: Scene, cutouts: Sequence[Cutout]) -> tuple[Pixels, Bits]:
    cutout, length = cutouts[int(random.integers(len(cutouts)))], Cutout.of(scene).length
    scale = length / cutout.length * log_uniform(random, 0.4, 1.6)
    place = _middle(scene.truth) + random.normal(0, 0.35 * length, 2).astype(np.float32)
    return cutout.laid(scene.truth.shape, place, (scale, scale), random.normal(0, 30))


def _bars(random: Random, truth: Bits) -> Bits:
    """A pole, a rail or a fence across the object."""
    length, count = max(cv2.boundingRect(truth.view(np.uint8))[2:]), random.choice([1, 1, 2, 5])
    turn = random.choice([0, 90]) + random.normal(0, 20)
    bars = np.zeros(truth.shape, np.uint8)
    for _ in range(count):
        x, y = _middle(truth) + random.normal(0, 0.2 * length, 2)
        width = 1 + length * log_uniform(random, 0.02, 0.3) / count
        corners = cv2.boxPoints(((x, y), (width, 6 * length), turn + random.normal(0, 4)))
        cv2.fillConvexPoly(bars, corners.astype(np.int32), (1,))
    return bars > 0


def _middle(bits: Bits) -> Field:
    left, top, columns, rows = cv2.boundingRect(bits.view(np.uint8))
    return np.array([left + columns / 2, top + rows / 2], np.float32)


def _over(random: Random, below: Pixels, above: Pixels, bits: Bits, opacity: float = 1) -> Pixels:
    alpha = cv2.GaussianBlur(bits.astype(np.float32), (0, 0), random.uniform(0.4, 1.0)) * opacity
    return np.asarray(cv2.blendLinear(above, below, alpha, 1 - alpha), np.uint8)


def _patch(random: Random, picture: Picture, shape: tuple[int, ...]) -> Pixels:
    """A random part of a picture, with this many rows and columns."""
    rows, columns = np.minimum(shape, picture.pixels.shape[:2])
    top, left = random.integers(np.subtract(picture.pixels.shape[:2], (rows, columns)) + 1)
    part = picture.pixels[top : top + rows, left : left + columns]
    return np.asarray(cv2.resize(part, (shape[1], shape[0])), np.uint8)
