"""FiftyOne's masks: compressed `.npy` arrays in the database, or image files."""

import functools
import io
import math
import tokenize
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annograde.connectors.common import masks
from annograde.core import RELATIVE_FRAME, Bits, ItemError, Mask

from ._database import Document

_FIRST_BYTES = 1 << 14
_HEADER_START = 10
_MOST_CHANNELS = 4


def read_mask(label: Document, *, as_colours: bool = False) -> NDArray[Any] | None:
    """A label's mask as (rows, columns), with colours packed as 0xRRGGBB. Raises `ItemError`."""
    if label.get("mask") is not None:
        return masks.packed(_unpack(label["mask"]))
    # FiftyOne would turn a palette's indices into colours, whatever the targets are keyed by.
    path = label.get("mask_path")
    return masks.mask_values(Path(path), as_colours=as_colours) if path else None


def pack_mask(bits: Bits) -> bytes:
    """A mask as FiftyOne stores it."""
    stored = io.BytesIO()
    np.save(stored, np.ascontiguousarray(bits))
    return zlib.compress(stored.getbuffer(), 1)


def segments(label: Document, targets: Mapping[Any, str]) -> Iterator[tuple[str, Mask]]:
    """Each connected region of a Segmentation, with its class. Raises `ItemError`.

    As in the App, 0 is background, and so is any value that the mask targets leave out.
    """
    as_colours = any(str(key).startswith("#") for key in targets)
    values = read_mask(label, as_colours=as_colours)
    if values is None:
        return
    names = {int(k[1:], 16) if as_colours else int(k): name for k, name in targets.items()}
    if not as_colours:
        values = masks.without_grey_channels(values)
    if names and values.any():
        values = np.where(np.isin(values, list(names)), values, 0)
        if not values.any():
            raise ItemError("none of the segmentation's values is among the dataset's mask targets")
    x, y = RELATIVE_FRAME[0] / values.shape[1], RELATIVE_FRAME[1] / values.shape[0]
    for value, mask in masks.segments(values, masks.connected(values)):
        yield names.get(value, str(value)), mask.scaled(x, y)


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
    masks.check_mask_size(*shape[:2])
    return shape, by_column, dtype, math.prod(shape) * dtype.itemsize
