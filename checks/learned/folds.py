"""Training one network for each fold, on the other folds' examples."""

from collections.abc import Callable, Sequence

import numpy as np

from .arrays import Array, Each
from .network import Network
from .scene import FOLDS, Scene


def for_each_fold(
    scenes: Sequence[Scene],
    examples: Callable[[Scene], tuple[Array, Array]],
    train: Callable[[Array, Array, Array], Network],
    each: Each,
) -> list[Network]:
    """`examples` gives a scene's inputs and targets; `train` gets them all, and the rows to use."""
    parts = list(each(examples, scenes))
    folds = np.repeat([scene.fold for scene in scenes], [len(wanted) for _, wanted in parts])
    inputs, targets = (np.vstack(column) for column in zip(*parts, strict=True))
    parts.clear()
    return list(each(lambda k: train(inputs, targets, np.flatnonzero(folds != k)), range(FOLDS)))
