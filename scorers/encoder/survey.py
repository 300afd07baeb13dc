"""What the encoder makes of a whole image, and the compact form in which that is kept."""

import struct
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import Pixels

PIXELS_PER_CELL = 10
_HEAD = struct.Struct("<3I")
_LEVELS = 15
_JPEG_QUALITY = 92

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Survey:
    """A grid of tokens over an image, and a small picture of it for finer detail.

    Tokens take four bits a number, between each channel's extremes in this image. The checks use
    only their leading principal components, in which that rounding averages out.
    """

    packed: bytes

    @classmethod
    def of(cls, tokens: Floats, picture: Pixels) -> Survey:
        """From (rows, columns, channels) tokens, and `PIXELS_PER_CELL` times as many pixels."""
        low = tokens.min(axis=(0, 1))
        step = np.maximum(tokens.max(axis=(0, 1)) - low, 1e-6) / _LEVELS
        first, second = np.split(np.rint((tokens - low) / step).astype(np.uint8), 2, axis=2)
        _, jpeg = cv2.imencode(
            ".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        )
        parts = (low, step, first << 4 | second, jpeg)
        return cls(_HEAD.pack(*tokens.shape) + b"".join(part.tobytes() for part in parts))

    def tokens(self) -> Floats:
        rows, columns, channels = _HEAD.unpack_from(self.packed)
        scale = np.frombuffer(self.packed, np.float32, 2 * channels, _HEAD.size)
        start = _HEAD.size + scale.nbytes
        flat = np.frombuffer(self.packed, np.uint8, rows * columns * channels // 2, start)
        pairs = flat.reshape(rows, columns, -1)
        tokens = np.concatenate([pairs >> 4, pairs & _LEVELS], axis=2, dtype=np.float32)
        tokens *= scale[channels:]
        tokens += scale[:channels]
        return tokens

    def jpeg(self) -> bytes:
        """The small picture, for `decoded`."""
        rows, columns, channels = _HEAD.unpack_from(self.packed)
        return self.packed[_HEAD.size + 8 * channels + rows * columns * channels // 2 :]


def decoded(jpeg: bytes) -> Pixels:
    return cast(Pixels, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
