"""Label Studio's two kinds of mask: the brush's run lengths, and the bitmask's PNG.

The brush codes an image's RGBA bytes, row by row, as a stream of bits. Its header has the count
of bytes (32 bits), the word size less one (5 bits), and four widths less one (4 bits each). A
block has a repeat flag, 2 bits that choose a width, its length less one in that width, and then
one word to repeat or that many words.

In both kinds a pixel is inside if it has any paint on it, as in Label Studio's own converter.
"""

import base64
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annograde.connectors.common.masks import check_mask_size, opened_mask
from annograde.core import Bits, Bounds, ItemError, Mask, Size

MAX_BRUSH_BYTES = 8_000_000

Numbers = NDArray[np.int64]

_HEADER_BITS = 53
_CHANNELS = 4
_LONGEST_BLOCK = 1 << 16
_DAMAGED = "the brush mask's run lengths are damaged"


def decode_brush(rle: Any, size: Size) -> Mask:
    """The painted part of an image of this size. The RGBA image is never built."""
    width, height = size
    check_mask_size(height, width)
    if not isinstance(rle, list):
        raise ItemError(_DAMAGED)
    if len(rle) > MAX_BRUSH_BYTES:
        raise ItemError(f"the brush mask has more than {MAX_BRUSH_BYTES:,} bytes")
    try:
        starts, stops = _painted_spans(bytes(rle), size)
    except (TypeError, ValueError, IndexError) as error:
        raise ItemError(_DAMAGED) from error
    if not len(starts):
        return Mask.from_bits([[False]])
    first_rows, first_columns = np.divmod(starts, width)
    last_rows, last_columns = np.divmod(stops - 1, width)
    top, bottom = int(first_rows[0]), int(last_rows[-1]) + 1
    wraps = (first_rows != last_rows).any()
    left, right = (0, width) if wraps else (int(first_columns.min()), int(last_columns.max()) + 1)
    columns = right - left
    begins = (first_rows - top) * columns + first_columns - left
    edges = np.column_stack([begins, begins + stops - starts]).ravel()
    lengths = np.diff(edges, prepend=0, append=(bottom - top) * columns)
    bits = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, columns)
    return Mask.from_bits(bits, Bounds(left, top, right, bottom))


def encode_brush(bits: Bits) -> list[int]:
    """A whole image's mask as the brush's `rle`, in repeat blocks of the widest kind."""
    flat = bits.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=~flat[:1]))
    cuts = np.union1d(starts * _CHANNELS, np.arange(0, flat.size * _CHANNELS, _LONGEST_BLOCK))
    lengths = np.diff(cuts, append=flat.size * _CHANNELS)
    blocks = 0b111 << 24 | (lengths - 1) << 8 | flat[cuts // _CHANNELS] * 255
    header = (flat.size * _CHANNELS << 5 | 7) << 16 | 0x237F
    stream = np.concatenate([_low_bits(np.array([header]), _HEADER_BITS), _low_bits(blocks, 27)])
    return list(np.packbits(stream).tobytes())


def decode_bitmask(address: Any) -> tuple[Mask, Size]:
    """The painted part of a PNG given as a `data:` address, and the size of the whole PNG."""
    try:
        content = base64.b64decode(str(address).partition(",")[2])
    except ValueError as error:
        raise ItemError("the bitmask's data address is damaged") from error
    with opened_mask(content) as png:
        layers = png if png.mode == "RGBA" else png.convert("LA")
        paint = layers.getchannel("A" if png.has_transparency_data else "L")
    box = paint.getbbox() or (0, 0, 1, 1)
    return Mask.from_bits(np.asarray(paint.crop(box)), Bounds(*box)), paint.size


def _painted_spans(code: bytes, size: Size) -> tuple[Numbers, Numbers]:
    """Where each span of painted pixels starts and stops, counting row by row."""
    header = int.from_bytes(code[:7]) >> 3
    total = header >> 21
    if len(code) < 8 or header >> 16 & 31 != 7:
        raise ItemError(_DAMAGED)
    if total != size[0] * size[1] * _CHANNELS:
        raise ItemError(f"the brush mask does not fit its image of {size[0]}x{size[1]}")
    widths = [(header >> shift & 15) + 1 for shift in (12, 8, 4, 0)]
    # The 32 bits that start at each byte: enough to hold any field, wherever in the byte it starts.
    windows = np.ndarray(len(code), ">u4", code + bytes(3), strides=1).astype(np.uint32)
    places, signed = _walk(windows.data, widths, total)
    repeats, counts = signed > 0, np.abs(signed)
    firsts = np.cumsum(counts) - counts
    # Alpha is a pixel's last byte, so bytes a to b hold the alpha of pixels a // 4 to b // 4.
    starts, stops = firsts // _CHANNELS, np.minimum(firsts + counts, total) // _CHANNELS
    spans = np.where(repeats, stops > starts, stops - starts)
    blocks = np.repeat(np.arange(len(spans)), spans)
    pixels = np.arange(len(blocks)) + (starts - np.cumsum(spans) + spans)[blocks]
    repeated = repeats[blocks]
    at = places[blocks] + np.where(repeated, 0, 8 * (pixels * _CHANNELS + 3 - firsts[blocks]))
    painted = (windows[at >> 3] >> (24 - (at & 7))) & 255 > 0
    return pixels[painted], np.where(repeated, stops[blocks], pixels + 1)[painted]


def _walk(windows: memoryview, widths: list[int], total: int) -> tuple[Numbers, Numbers]:
    """The bit at which each block's words start, and its length: negative unless it repeats."""
    kinds = [(3 + width, 29 - width, (1 << width) - 1) for width in widths]
    places, counts = array("q"), array("q")
    at = _HEADER_BITS
    while total > 0:
        word = windows[at >> 3] << (at & 7)
        skip, shift, mask = kinds[word >> 29 & 3]
        count = (word >> shift & mask) + 1
        total -= count
        at += skip
        places.append(at)
        if word & 0x80000000:
            counts.append(count)
            at += 8
        else:
            counts.append(-count)
            at += 8 * count
    if at > 8 * len(windows):
        raise ItemError(_DAMAGED)
    return np.frombuffer(places, np.int64), np.frombuffer(counts, np.int64)


def _low_bits(numbers: Numbers, width: int) -> NDArray[np.uint8]:
    bits = np.unpackbits(numbers.astype(">u8").view(np.uint8)).reshape(-1, 64)
    return bits[:, -width:].ravel()
