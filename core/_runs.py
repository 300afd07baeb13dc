"""COCO's run-length text: alternating runs of 0 and 1, column by column."""

import functools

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
# Numbers nearer to zero than this take at most three characters, and are looked up.
_SHORT = 1 << 14


def runs_from_bits(bits: NDArray[np.bool_]) -> Runs:
    """Run lengths of a (rows, columns) mask. The first run is background, and may be empty."""
    flat = bits.ravel(order="F")
    ends_run = np.empty(flat.size + 1, dtype=bool)
    ends_run[0], ends_run[-1] = flat[0], True
    np.not_equal(flat[1:], flat[:-1], out=ends_run[1:-1])
    ends = ends_run.nonzero()[0]
    runs = ends.astype(np.int64)
    runs[1:] -= ends[:-1]
    return runs


def encode_runs(runs: Runs) -> bytes:
    """Write run lengths as COCO's `counts` text."""
    _check_count(len(runs))
    values = runs.copy()
    values[3:] -= runs[1:-2]
    short = np.abs(values).max(initial=0) < _SHORT
    spelt = _short_spellings().take(values) if short else _spell(values)
    return spelt.tobytes().translate(None, b"\0")


def _spell(values: Runs) -> NDArray[np.uint8]:
    """A row of characters for each number, padded with zeros."""
    rest = values[:, None] >> (_BITS * np.arange(_MOST_CHARACTERS))
    digits = rest & (_MORE - 1)
    more = (rest >> _BITS) != np.where(digits & _NEGATIVE, -1, 0)
    written = np.ones_like(more)
    written[:, 1:] = np.logical_and.accumulate(more[:, :-1], axis=1)
    return np.asarray((digits + more * _MORE + _ZERO) * written, dtype=np.uint8)


@functools.cache
def _short_spellings() -> NDArray[np.uint32]:
    """The spelling of each short number, at that number as an index."""
    return _spell(np.r_[0:_SHORT, -_SHORT:0])[:, :4].copy().view(np.uint32).ravel()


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
