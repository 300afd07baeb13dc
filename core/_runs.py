"""COCO's run-length text: alternating runs of 0 and 1, column by column."""

import numpy as np
from numpy.typing import NDArray

from ._errors import ItemError
from ._limits import MAX_RUNS

Runs = NDArray[np.int64]

# A number is written five bits to a character, lowest first, from the character "0" up.
_ZERO = ord("0")
_BITS = 5
_MORE = 0x20
_NEGATIVE = 0x10
_MOST_CHARACTERS = 7


def runs_from_bits(bits: NDArray[np.bool_]) -> Runs:
    """Run lengths of a (rows, columns) mask. The first run is background, and may be empty."""
    flat = bits.ravel(order="F")
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    start = [0, 0] if flat[0] else [0]
    return np.diff(np.concatenate([start, changes, [flat.size]])).astype(np.int64)


def encode_runs(runs: Runs) -> bytes:
    """Write run lengths as COCO's `counts` text."""
    _check_count(len(runs))
    values = runs.copy()
    values[3:] -= runs[1:-2]
    rest = values[:, None] >> (_BITS * np.arange(_MOST_CHARACTERS))
    digits = rest & (_MORE - 1)
    more = (rest >> _BITS) != np.where(digits & _NEGATIVE, -1, 0)
    written = np.ones_like(more)
    written[:, 1:] = np.logical_and.accumulate(more[:, :-1], axis=1)
    return bytes((digits + more * _MORE + _ZERO)[written].astype(np.uint8))


def decode_runs(text: bytes) -> Runs:
    """Read COCO's `counts` text. pycocotools trusts its input, so we check and decode here."""
    _check_count(len(text) // _MOST_CHARACTERS)
    codes = np.frombuffer(text, np.uint8) - np.uint8(_ZERO)
    if not len(codes) or codes.max() >= 2 * _MORE or codes[-1] & _MORE:
        raise ItemError("the mask's run-length text is damaged")
    ends = np.flatnonzero(codes < _MORE)
    _check_count(len(ends))
    starts = np.concatenate([[0], ends[:-1] + 1])
    lengths = ends - starts + 1
    if lengths.max() > _MOST_CHARACTERS:
        raise ItemError("the mask's run-length text is damaged")
    shifts = _BITS * (np.arange(len(codes)) - np.repeat(starts, lengths))
    runs: Runs = np.add.reduceat((codes & (_MORE - 1)).astype(np.int64) << shifts, starts)
    runs -= (codes[ends] >= _NEGATIVE).astype(np.int64) << (_BITS * lengths)
    # From the fourth on, each number is the difference from the run two places back.
    runs[1::2] = np.cumsum(runs[1::2])
    runs[2::2] = np.cumsum(runs[2::2])
    return runs


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise ItemError(f"the mask has more than {MAX_RUNS:,} runs")
