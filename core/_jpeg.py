"""Telling that an ordinary JPEG can be decoded, in a small part of the time that decoding takes."""

import struct

import numpy as np
from PIL import Image

_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _SCAN = 0xFFC0, 0xFFDA
# Beside those: two kinds of table, the restart interval, a comment, and applications' data.
_SEGMENTS = {_BASELINE_FRAME, _SCAN, 0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)}
_WITHIN_DATA = bytes([0, *range(0xD0, 0xD8)])
_MODES = {1: "L", 3: "RGB"}
_LONGEST_SIDE = 65_500


def is_sound_jpeg(content: bytes) -> bool:
    """True only if decoding would succeed. Rarer kinds, such as progressive ones, give False.

    The decoder gives up on faulty tables and on a stray marker, and makes the best of any other
    data. So the tables are tried on one row of pixels, and the data must run unbroken to its end.
    """
    try:
        frame, data = _layout(content)
        height, width, channels = struct.unpack_from(">HHB", content, frame + 5)
        one_row = content[: frame + 5] + b"\0\1" + content[frame + 7 : data] + _END
        mode = _MODES[channels]
        Image.frombytes(mode, (width, 1), one_row, "jpeg", mode, "")
    except LookupError, ValueError, struct.error:
        return False
    return 0 < height <= _LONGEST_SIDE and _first_marker(content, data) == _END


def _layout(content: bytes) -> tuple[int, int]:
    """Where the frame's segment starts, and where the compressed data does."""
    starts: dict[int, int] = {}
    at = len(_START)
    while _SCAN not in starts:
        marker, length = struct.unpack_from(">HH", content, at)
        if not content.startswith(_START) or marker not in _SEGMENTS or length < 2:
            raise ValueError
        starts.setdefault(marker, at)
        at += 2 + length
    return starts[_BASELINE_FRAME], at


def _first_marker(content: bytes, start: int) -> bytes:
    """Within the data, 0xFF is followed only by a zero or by the number of a restart."""
    data = np.frombuffer(content, np.uint8, offset=start)
    codes = data[1:][data[:-1] == 0xFF]
    return b"\xff" + codes.tobytes().translate(None, _WITHIN_DATA)[:1]
