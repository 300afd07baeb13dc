"""The encoder's unit of work, which runs wherever scoring does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from annograde.core import Bounds, Size, load_image
from annograde.scorers.encoder.network import Encoder
from annograde.scorers.encoder.weights import find_weights

STORED_AS = np.float16


@dataclass(frozen=True, slots=True)
class EncodingJob:
    """A survey in this many `cells`, unless that is 0, and a close-up of each place."""

    content: bytes
    size: Size | None
    cells: int
    places: Sequence[Bounds | None]
    cells_a_side: int
    weights: str


def run_encoding(job: EncodingJob) -> list[bytes]:
    """The close-ups, then any survey. Raises `ItemError` for an unreadable image."""
    pixels, encoder = load_image(job.content, annotated_size=job.size), _encoder(job.weights)
    close_ups = encoder.close_ups(pixels, job.places, job.cells_a_side).astype(STORED_AS)
    survey = [encoder.survey(pixels, job.cells).packed] if job.cells else []
    return [*(row.tobytes() for row in close_ups), *survey]


@cache
def _encoder(weights: str) -> Encoder:
    """A worker on another machine that lacks the caller's file gets its own."""
    return Encoder(find_weights(weights if Path(weights).exists() else None))
