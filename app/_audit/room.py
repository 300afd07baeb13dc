"""Keeping the memory that learning needs apart from that of the encoder's workers."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from annograde._engine.workers import dismiss_workers


@contextmanager
def room_to_learn() -> Iterator[None]:
    """Each worker holds a third of a gigabyte, and glibc would keep half of one that is freed."""
    dismiss_workers()
    yield
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
