"""Masks that are stored as images."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from annograde.core import MAX_PIXELS, Bounds, ItemError, Mask

MAX_SEGMENTS = 10_000
"""Separate regions in one mask of classes."""

Values = NDArray[Any]
"""(rows, columns) of class numbers, or of colours packed as 0xRRGGBB."""

_FORMATS = ("PNG", "TIFF", "BMP", "GIF", "WEBP", "JPEG", "PPM")
_TOO_LARGE = f"the mask has more than {MAX_PIXELS:,} pixels"
_GREY = 0x010101


def check_mask_size(rows: int, columns: int) -> None:
    """Raise `ItemError` before a grid past the limit is built."""
    if rows * columns > MAX_PIXELS:
        raise ItemError(_TOO_LARGE)


@contextmanager
def opened_mask(source: Path | bytes) -> Iterator[Image.Image]:
    """A mask's file or content, to be decoded within the block. Raises `ItemError`."""
    name = "the mask's image" if isinstance(source, bytes) else f"the mask file {source}"
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as mask:
            check_mask_size(*mask.size)
            yield mask
    except Image.DecompressionBombError as error:
        raise ItemError(_TOO_LARGE) from error
    except FileNotFoundError as error:
        raise ItemError(f"mask file not found: {source!s}") from error
    except UnidentifiedImageError as error:
        raise ItemError(f"{name} cannot be read: it is no image, or is damaged") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ItemError(f"{name} cannot be read: {error}") from error


def mask_values(source: Path | bytes, *, as_colours: bool = False) -> Values:
    """A mask's values. A palette gives its indices, unless `as_colours`. Raises `ItemError`."""
    with opened_mask(source) as mask:
        return packed(np.asarray(mask.convert("RGB") if as_colours else mask))


def packed(channels: NDArray[Any]) -> Values:
    """One value for each pixel of an array that may have channels. Alpha is dropped."""
    if channels.ndim == 3 and channels.shape[2] >= 3:
        red, green, blue = (channels[..., at].astype(np.int32) for at in range(3))
        return np.asarray(red << 16 | green << 8 | blue)
    return channels[..., 0] if channels.ndim == 3 else channels


def without_grey_channels(values: Values) -> Values:
    """Class numbers that were saved as grey in three channels; other values as they are."""
    return values // _GREY if values.max() > 0xFFFF and not (values % _GREY).any() else values


def connected(values: Values) -> NDArray[np.int64]:
    """Each area of one value other than 0, numbered from 1."""
    from skimage.measure import label

    return np.asarray(label(values, connectivity=2))


def segments(values: Values, numbered: NDArray[np.int64]) -> Iterator[tuple[int, Mask]]:
    """Each numbered area with its value, as a mask in pixels. Raises `ItemError`."""
    from scipy.ndimage import find_objects

    if numbered.max() > MAX_SEGMENTS:
        raise ItemError(f"the mask has more than {MAX_SEGMENTS:,} separate regions")
    for number, (rows, columns) in enumerate(find_objects(numbered), 1):
        bits = numbered[rows, columns] == number
        value = int(values[rows.start, columns.start + bits[0].argmax()])
        yield (
            value,
            Mask.from_bits(bits, Bounds(columns.start, rows.start, columns.stop, rows.stop)),
        )
