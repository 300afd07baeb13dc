"""The one image loader: any still image in, 8-bit RGB out, turned as the annotator saw it."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from ._errors import ItemError
from ._limits import MAX_PIXELS
from ._shapes import Size

Pixels = NDArray[np.uint8]
"""(rows, columns, 3) red, green and blue, 0 to 255."""

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
    | {".jp2", ".ppm", ".pgm", ".pbm"}
)
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "JPEG2000", "PPM")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = (5, 6, 7, 8)
_DEEP_MODES = ("I", "F")
_STRIP_PIXELS = 200_000
_PROPORTION_TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class ImageHeader:
    """An image's size as annotated, and whether it has an EXIF turn, on which readers differ."""

    size: Size
    has_turn: bool


def read_header(image: Path | bytes, *, annotated_size: Size | None = None) -> ImageHeader:
    """What `load_image` would give, without decoding."""
    with _opened(image) as picture:
        width, height = picture.size
        swap = _turn_to_apply(picture, annotated_size) in _QUARTER_TURNS
        size = (height, width) if swap else (width, height)
        return ImageHeader(size, has_turn=_orientation(picture) in _TURNS)


def load_image(image: Path | bytes, *, annotated_size: Size | None = None) -> Pixels:
    """Decode an image, or raise `ItemError`.

    EXIF orientation is applied as browsers apply it: to everything but WebP. Some tools ignore
    it, so where it swaps the sides, `annotated_size` decides. Transparency lies on white, and
    16-bit and floating-point grey is stretched from its darkest to its brightest value.
    """
    with _opened(image) as picture:
        if (turn := _turn_to_apply(picture, annotated_size)) in _TURNS:
            picture = picture.transpose(_TURNS[turn])
        if picture.mode.startswith(_DEEP_MODES):
            picture = _stretched(picture)
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return _as_array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def same_proportions(first: Size, second: Size) -> bool:
    """Whether one size could be the other, resized."""
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=_PROPORTION_TOLERANCE)


@contextmanager
def _opened(image: Path | bytes) -> Iterator[Image.Image]:
    too_large = f"the image has more than {MAX_PIXELS:,} pixels"
    source = io.BytesIO(image) if isinstance(image, bytes) else image
    try:
        with Image.open(source, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise ItemError(too_large)
            yield file
    except Image.DecompressionBombError as error:
        raise ItemError(too_large) from error
    except FileNotFoundError as error:
        raise ItemError(f"image file not found: {image!s}") from error
    except UnidentifiedImageError as error:
        raise ItemError("the file is not an image, or is damaged") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ItemError(f"the image cannot be read: {error}") from error


def _orientation(picture: Image.Image) -> int:
    """The EXIF orientation in the header. `getexif` would decode a whole PNG to look further."""
    exif = picture.getexif() if picture.format == "TIFF" else Image.Exif()
    # A browser shows an image whose EXIF data is damaged, unturned.
    with suppress(SyntaxError, struct.error):
        if "exif" in picture.info:
            exif.load(picture.info["exif"])
    orientation = exif.get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) else 1


def _turn_to_apply(picture: Image.Image, annotated_size: Size | None) -> int:
    # Pillow turns a TIFF by itself.
    orientation = 1 if picture.format == "TIFF" else _orientation(picture)
    if orientation in _QUARTER_TURNS and annotated_size:
        as_stored = same_proportions(picture.size, annotated_size)
        as_turned = same_proportions((picture.height, picture.width), annotated_size)
        if as_stored != as_turned:
            return orientation if as_turned else 1
    return 1 if picture.format == "WEBP" else orientation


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


def _stretched(picture: Image.Image) -> Image.Image:
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0, neginf=0)
    values -= values.min()
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.round().astype(np.uint8))
