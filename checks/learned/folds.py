"""Training one network for each fold, on the other folds' examples."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .arrays import Array, Each
from .network import Network
from .scene import FOLDS, Scene


def for_each_fold(
    scenes: Sequence[Scene],
    examples: Callable[[Scene], tuple[Array, Array]],
    train: Callable[[Array, Array, Array], Network],
    each: Each,
    topic: str,
) -> list[Network]:
    """`examples` gives a scene's float32 inputs and targets. `train` gets all, and its rows."""
    values, parts = bytearray(), []  # It grows in place, where stacking would double the memory.
    for given, wanted in each(examples, scenes, f"Seeing {topic}"):
        values += given.tobytes()
        parts.append(wanted)
    targets = np.vstack(parts)
    inputs = np.frombuffer(values, np.float32).reshape(len(targets), -1)
    folds = np.repeat([scene.fold for scene in scenes], [len(part) for part in parts])
    others = [np.flatnonzero(folds != fold) for fold in range(FOLDS)]
    return list(each(partial(train, inputs, targets), others, f"Learning {topic}"))
