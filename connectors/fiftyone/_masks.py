"""FiftyOne's masks: compressed `.npy` arrays in the database, or image files."""

import functools
import io
import math
import tokenize
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from annograde.core import MAX_PIXELS, RELATIVE_FRAME, Bits, Bounds, ItemError, Mask

from ._database import Document

MAX_SEGMENTS = 10_000
"""Connected regions in one Segmentation."""

_FIRST_BYTES = 1 << 14
_HEADER_START = 10
_MOST_CHANNELS = 4


def read_mask(label: Document, *, as_colours: bool = False) -> NDArray[Any] | None:
    """A label's mask as (rows, columns), with colours packed as 0xRRGGBB. Raises `ItemError`."""
    if label.get("mask") is not None:
        values = _unpack(label["mask"])
    elif label.get("mask_path"):
        values = _read_file(label["mask_path"], as_colours)
    else:
        return None
    if values.ndim == 3 and values.shape[2] >= 3:
        return np.asarray(values[..., :3].astype(np.int32) @ np.array([1 << 16, 1 << 8, 1]))
    return values[..., 0] if values.ndim == 3 else values


def pack_mask(bits: Bits) -> bytes:
    """A mask as FiftyOne stores it."""
    stored = io.BytesIO()
    np.save(stored, np.ascontiguousarray(bits))
    return zlib.compress(stored.getbuffer(), 1)


def segments(label: Document, targets: Mapping[Any, str]) -> Iterator[tuple[str, Mask]]:
    """Each connected region of a Segmentation, with its class. Raises `ItemError`.

    As in the App, 0 is background, and so is any value that the mask targets leave out.
    """
    from scipy.ndimage import find_objects
    from skimage.measure import label as number_components

    as_colours = any(str(key).startswith("#") for key in targets)
    values = read_mask(label, as_colours=as_colours)
    if values is None:
        return
    names = {int(k[1:], 16) if as_colours else int(k): name for k, name in targets.items()}
    if not as_colours and values.max() > 0xFFFF and not (values % 0x010101).any():
        values = values // 0x010101  # Class numbers, saved as grey in three channels.
    if names and values.any():
        values = np.where(np.isin(values, list(names)), values, 0)
        if not values.any():
            raise ItemError("none of the segmentation's values is among the dataset's mask targets")
    numbered, count = number_components(values, connectivity=2, return_num=True)
    if count > MAX_SEGMENTS:
        raise ItemError(f"the segmentation has more than {MAX_SEGMENTS:,} separate regions")
    x, y = RELATIVE_FRAME[0] / values.shape[1], RELATIVE_FRAME[1] / values.shape[0]
    for number, (rows, columns) in enumerate(find_objects(numbered), 1):
        bits = numbered[rows, columns] == number
        value = int(values[rows.start, columns.start + bits[0].argmax()])
        extent = Bounds(columns.start * x, rows.start * y, columns.stop * x, rows.stop * y)
        yield names.get(value, str(value)), Mask.from_bits(bits, extent)


def _unpack(stored: bytes) -> NDArray[Any]:
    """Inflate no more than the array's header promises."""
    try:
        stream = zlib.decompressobj()
        data = stream.decompress(stored, _FIRST_BYTES)
        start = _HEADER_START + int.from_bytes(data[_HEADER_START - 2 : _HEADER_START], "little")
        shape, by_column, dtype, size = _layout(data[:start])
        if (missing := start + size - len(data)) > 0:
            data += stream.decompress(stream.unconsumed_tail, missing)
        values = np.frombuffer(data, dtype, offset=start)
        return values.reshape(shape, order="F" if by_column else "C")
    except (zlib.error, ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise ItemError("the stored mask is damaged") from error


@functools.lru_cache(maxsize=1 << 14)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """Parsing a header takes longer than inflating a small mask."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
    if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape[2:]) > _MOST_CHANNELS:
        raise ItemError(f"the mask should be a grid of pixels, but has shape {shape}")
    if dtype.kind not in "buif":
        raise ItemError("the mask does not hold numbers")
    _check_size(*shape[:2])
    return shape, by_column, dtype, math.prod(shape) * dtype.itemsize


def _read_file(path: str, as_colours: bool) -> NDArray[Any]:
    """FiftyOne would turn a palette's indices into colours, whatever the targets are keyed by."""
    try:
        with Image.open(path) as file:
            _check_size(*file.size)
            return np.asarray(file.convert("RGB") if as_colours else file)
    except FileNotFoundError as error:
        raise ItemError(f"mask file not found: {path}") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ItemError(f"the mask file {path} cannot be read: {error}") from error


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise ItemError(f"the mask has more than {MAX_PIXELS:,} pixels")
