"""Random numbers and smooth random fields, shared by the scenes and the mistakes."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

Random = np.random.Generator
Field = NDArray[np.float32]


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def waves(random: Random, shape: tuple[int, ...], wavelength: float) -> Field:
    """Smooth noise of about unit strength, with a bump every `wavelength` pixels."""
    rows, columns = shape[:2]
    knots = (int(rows / wavelength) + 2, int(columns / wavelength) + 2, *shape[2:])
    coarse = random.standard_normal(knots, dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC), "f4")


def blurred(array: NDArray[np.generic], sigma: float) -> Field:
    """A Gaussian blur, made on a smaller copy where it is wide."""
    values = array.astype(np.float32)
    shrink = int(sigma / 1.5)
    if shrink < 2 or min(array.shape[:2]) < 4 * shrink:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)
    rows, columns = array.shape[:2]
    small = cv2.resize(values, (columns // shrink, rows // shrink))
    return np.asarray(cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / shrink), (columns, rows)))
