"""The one image loader: any still image in, 8-bit RGB out, turned as the annotator saw it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ._image_files import opened
from ._shapes import Size
from ._stored_image import TURNS, StoredImage, stretched

Pixels = NDArray[np.uint8]
"""(rows, columns, 3) red, green and blue, 0 to 255."""

_QUARTER_TURNS = (5, 6, 7, 8)
_DEEP_MODES = ("I", "F")
_STRIP_PIXELS = 200_000
_PROPORTION_TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class ImageHeader:
    """An image's size as annotated, and whether it has an EXIF turn, on which readers differ.

    `format` is Pillow's name for what the file holds, whatever its suffix.
    """

    size: Size
    has_turn: bool
    format: str


def read_header(image: Path | bytes, *, annotated_size: Size | None = None) -> ImageHeader:
    """What `load_image` would give, without decoding."""
    with opened(image) as stored:
        swap = _turn_to_apply(stored, annotated_size) in _QUARTER_TURNS
        size = stored.size[::-1] if swap else stored.size
        return ImageHeader(size, stored.orientation in TURNS, stored.format)


def load_image(image: Path | bytes, *, annotated_size: Size | None = None) -> Pixels:
    """Decode an image, or raise `ItemError`.

    EXIF orientation is applied as browsers apply it: to everything but WebP. Some tools ignore
    it, so where it swaps the sides, `annotated_size` decides. Transparency lies on white, and
    deep grey and deep TIFF are stretched from their darkest to their brightest value.
    """
    with opened(image) as stored:
        picture = stored.decode()
        if (turn := _turn_to_apply(stored, annotated_size)) in TURNS:
            picture = picture.transpose(TURNS[turn])
        if picture.mode.startswith(_DEEP_MODES):
            picture = Image.fromarray(stretched(np.asarray(picture)))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return _as_array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def same_proportions(first: Size, second: Size) -> bool:
    """Whether one size could be the other, resized."""
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=_PROPORTION_TOLERANCE)


def _turn_to_apply(stored: StoredImage, annotated_size: Size | None) -> int:
    if stored.orientation in _QUARTER_TURNS and annotated_size:
        as_stored = same_proportions(stored.size, annotated_size)
        as_turned = same_proportions(stored.size[::-1], annotated_size)
        if as_stored != as_turned:
            return stored.orientation if as_turned else 1
    return 1 if stored.format == "WEBP" else stored.orientation


def _as_array(picture: Image.Image) -> Pixels:
    """Copied in strips: `np.asarray` on a whole photograph costs as much again as decoding it."""
    import cv2  # Reading a header should not wait for it.

    width, height = picture.size
    pixels = np.empty((height, width, 3), np.uint8)
    rows = _STRIP_PIXELS // width + 1
    for top in range(0, height, rows):
        # Pillow holds four bytes a pixel, and OpenCV drops the fourth sooner.
        strip = picture.crop((0, top, width, min(top + rows, height))).tobytes("raw", "RGBX")
        padded = np.frombuffer(strip, np.uint8).reshape(-1, width, 4)
        cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB, pixels[top : top + rows])
    return pixels
