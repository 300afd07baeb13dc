"""Generated scenes, for what the photographs lack: faint cells, thin arms and flat drawings."""

import cv2
import numpy as np

from annograde.core import Bits, Box, Ellipse, Polygon, Window, rasterise

from ._chance import Field, Random, blurred, log_uniform, waves
from ._scenes import LONGEST_OBJECT, Scene


def micrograph(random: Random) -> Scene:
    """A cell under fluorescence or phase contrast, among debris and perhaps a second cell."""
    length = log_uniform(random, 24, LONGEST_OBJECT)
    side = int(2.1 * length) + 8
    truth = _cell(random, side, length)
    other = None
    if random.random() < 0.2:
        other = np.roll(_cell(random, side, length), random.integers(side // 8, side // 3), axis=0)
        other = np.rot90(other, int(random.integers(4))) & ~truth
    shade = _glowing if random.random() < 0.4 else _in_phase_contrast
    image = shade(random, truth, length)
    if other is not None and other.any():
        image += shade(random, other, length)
    if random.random() < 0.4:
        for x, y in random.integers(side, size=(random.integers(60), 2)).tolist():
            cv2.circle(image, (x, y), int(random.integers(1, 3)), (random.normal(0.6, 0.7),), -1)
    image = blurred(image, random.uniform(0.5, 1.3))
    image += waves(random, image.shape, side / 2) * random.uniform(0, 0.08)
    image += waves(random, image.shape, random.uniform(1, 2.5)) * log_uniform(random, 0.008, 0.14)
    grey = (image - image.min()) * (log_uniform(random, 40, 240) / np.ptp(image))
    pixels = cv2.cvtColor((grey + random.uniform(0, 15)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    return Scene(np.asarray(pixels, np.uint8), truth, other, leeway=1.7)


def drawing(random: Random) -> Scene:
    """A plain shape in one colour on another, under noise."""
    length = log_uniform(random, 14, LONGEST_OBJECT)
    side = int(2.4 * length) + 8
    width, height = length, length * log_uniform(random, 0.25, 1)
    turn = random.uniform(0, 180) * (random.random() < 0.6)
    corners = Box(0, 0, width, height, turn).outline
    shapes = (
        Ellipse(side / 2, side / 2, width / 2, height / 2, turn),
        Polygon.from_rings(corners - corners.mean(axis=0) + side / 2),
        Polygon.from_rings(_blob(random, int(random.integers(3, 9)), 0.3) * length / 2 + side / 2),
    )
    truth = rasterise(shapes[random.integers(3)], Window(0, 0, side, side))
    ground, ink = random.uniform(0, 255, (2, 3)).astype(np.float32)
    image = ground + blurred(truth, log_uniform(random, 0.2, 1.2))[..., None] * (ink - ground)
    image += waves(random, image.shape, random.uniform(1, 2)) * log_uniform(random, 0.3, 16)
    return Scene(image.clip(0, 255).astype(np.uint8), truth, leeway=0.4)


def _blob(random: Random, count: int, roughness: float) -> Field:
    """`count` points around a bumpy unit circle."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + random.uniform(0, 2 * np.pi)
    orders = np.arange(2, 14)[:, None]
    phases = random.uniform(0, 2 * np.pi, orders.shape)
    bumps = random.normal(size=orders.shape) / orders * np.cos(orders * angles + phases)
    radii = np.exp(roughness * bumps.sum(axis=0))
    ring: Field = np.column_stack([np.cos(angles), np.sin(angles)]) * (radii / radii.max())[:, None]
    return ring


def _cell(random: Random, side: int, length: float) -> Bits:
    """A round or spindle-shaped body, from which tapering arms may reach out."""
    arms = int(random.choice([0, 0, 0, 1, 2, 2, 3, 4, 6]))
    radius = length / 2 * (random.uniform(0.25, 0.85) if arms else 1)
    slim = log_uniform(random, 0.25, 1)
    rings = [_blob(random, 64, random.uniform(0.05, 0.45)) * (radius, radius * slim)]
    along = np.linspace(0, 1, 12)
    for arm in range(arms):
        heading = arm * np.pi + random.normal(0, 0.25 if arm < 2 else 1.5)
        headings = heading + np.cumsum(random.normal(0, 0.09, 12))
        steps = np.column_stack([np.cos(headings), np.sin(headings)])
        spine = np.cumsum(steps, axis=0) * length / 24 * random.uniform(0.65, 1.1)
        widths = radius * slim * random.uniform(0.4, 1) * (1 - along) ** random.uniform(0.8, 2.5)
        sideways = steps[:, ::-1] * (1, -1) * (widths + random.uniform(0.8, 2.5))[:, None]
        rings.append(np.concatenate([spine + sideways, (spine - sideways)[::-1]]))
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 1)[:, :2]
    body = Polygon.from_rings(*(ring @ turn + side / 2 for ring in rings))
    return blurred(rasterise(body, Window(0, 0, side, side)), random.uniform(0.5, 1.4)) > 0.45


def _depth(bits: Bits) -> Field:
    """Each pixel's distance from the background, as a share of the greatest."""
    depth = cv2.distanceTransform(bits.astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(depth / max(depth.max(), 1), np.float32)


def _glowing(random: Random, bits: Bits, length: float) -> Field:
    """Bright where the cell is thick, and fading towards its rim."""
    rim = log_uniform(random, 0.08, 0.8)
    glow = rim * bits + (1 - rim) * blurred(_depth(bits) ** random.uniform(0.6, 2), length / 40)
    glow *= np.exp(waves(random, bits.shape, length / 3) * random.uniform(0.05, 0.35)) * bits
    glow *= 1 + waves(random, bits.shape, random.uniform(2, 6)) * random.uniform(0, 0.12)
    return np.asarray(glow + blurred(glow, length / 15) * random.uniform(0, 0.3), np.float32)


def _in_phase_contrast(random: Random, bits: Bits, length: float) -> Field:
    """A dark, grainy body in an uneven bright halo."""
    depth = _depth(bits)
    thickness = bits * log_uniform(random, 0.2, 1) + depth * random.uniform(0, 1)
    thickness *= np.exp(waves(random, bits.shape, length / 3) * random.uniform(0.1, 0.5))
    halo = blurred(thickness, random.uniform(1.5, 3 + length / 40))
    image = halo * random.uniform(0.7, 1.3) - thickness
    grain = waves(random, bits.shape, random.uniform(2, 7)) * depth ** random.uniform(0.2, 1)
    image += grain * log_uniform(random, 0.04, 0.4) + depth * random.normal(0, 0.25)
    return np.asarray(image * 1.5, np.float32)
