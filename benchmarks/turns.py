"""Timing rivals in alternating rounds, since a machine's pace drifts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

ROUNDS = 5


def in_turns(*timings: Callable[[], float], rounds: int = ROUNDS) -> NDArray[np.float64]:
    """A row of results for each timing."""
    return np.array([[timing() for timing in timings] for _ in range(rounds)]).T
