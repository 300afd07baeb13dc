"""The GIST descriptor of Oliva and Torralba (2001): oriented energy, pooled on a coarse grid."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from annograde.core import Area, Pixels, Window, crop, rasterise

_SIDE = 96
_PADDING = 16
_SCALES, _ORIENTATIONS, _GRID = 4, 8, 4


def masked_gist(pixels: Pixels, shape: Area) -> NDArray[np.float32]:
    """512 numbers, of unit length, for a region's grey crop with all outside it set to zero."""
    bounds = shape.bounds
    steps = bounds.width / _SIDE, bounds.height / _SIDE
    window = Window(bounds.left, bounds.top, _SIDE, _SIDE, *steps)
    grey = cv2.cvtColor(crop(pixels, window), cv2.COLOR_RGB2GRAY) * rasterise(shape, window)
    spectrum = fft.fft2(_evened(np.pad(grey, _PADDING)))
    energy = np.abs(fft.ifft2(spectrum * _gabor_bank()))[:, _PADDING:-_PADDING, _PADDING:-_PADDING]
    pooled = energy.reshape(-1, _GRID, _SIDE // _GRID, _GRID, _SIDE // _GRID).mean(axis=(2, 4))
    descriptor: NDArray[np.float32] = pooled.ravel() / (np.linalg.norm(pooled) or 1)
    return descriptor


def _evened(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Log brightness, less its local mean and divided by its local contrast."""
    values = np.log1p(grey.astype(np.float32))
    values -= cv2.GaussianBlur(values, (0, 0), _SIDE / 20)
    values /= 0.2 + np.sqrt(cv2.GaussianBlur(values**2, (0, 0), _SIDE / 20))
    return values


@cache
def _gabor_bank() -> NDArray[np.float32]:
    """Each filter as a bump in frequency and direction."""
    frequencies = fft.fftfreq(_SIDE + 2 * _PADDING)
    waves = frequencies + 1j * frequencies[:, None]
    filters = [
        np.exp(
            -3.5 * (np.abs(waves) / (0.3 / 1.85**scale) - 1) ** 2
            - 2 * np.pi * np.angle(waves * np.exp(1j * np.pi * turn / _ORIENTATIONS)) ** 2
        )
        for scale in range(_SCALES)
        for turn in range(_ORIENTATIONS)
    ]
    return np.array(filters, dtype=np.float32)
