"""A small fully connected network, and its training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .arrays import Array

_BATCH = 256
_FEWEST_STEPS = 150
_WARM_UP_STEPS = 30
_MOMENTUM = 0.9
_SQUARES_KEPT = 0.99

Slope = Callable[[Array, Array], Array]
"""The loss's gradient at a batch of outputs, given their targets."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """`decay` shrinks the weights at each step, and `dropout` hides that share of the inputs.

    Training ends after `steps`, or sooner if it has gone through its examples `rounds` times.
    """

    hidden: tuple[int, ...]
    outputs: int
    steps: int
    rate: float
    decay: float
    dropout: float
    rounds: int = 30


@dataclass(frozen=True, slots=True)
class Network:
    """Rectified layers. Inputs should vary by about 1, or by less where they matter less."""

    centre: Array
    weights: Sequence[Array]
    biases: Sequence[Array]

    def __call__(self, inputs: Array) -> Array:
        return self.layers(inputs - self.centre)[-1]

    def layers(self, centred: Array) -> list[Array]:
        values = [centred]
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            values.append(np.maximum(values[-1] @ weights + bias, 0))
        return [*values, values[-1] @ self.weights[-1] + self.biases[-1]]


def trained(
    inputs: Array,
    targets: Array,
    rows: Array,
    slope: Slope,
    recipe: Recipe,
    *,
    vary: Callable[[Array, Array, int], tuple[Array, Array]] = lambda x, y, step: (x, y),
) -> Network:
    """Learn from these `rows` by AdamW. `vary` may alter each step's batch. It is deterministic."""
    random = np.random.default_rng(len(rows))
    widths = list(pairwise([inputs.shape[1], *recipe.hidden, recipe.outputs]))
    weights = [
        random.standard_normal(shape, np.float32) / (2 * shape[0]) ** 0.5 for shape in widths
    ]
    biases = [np.zeros(width, np.float32) for _, width in widths]
    network = Network(inputs[rows[:: len(rows) // 3000 + 1]].mean(axis=0), weights, biases)
    states = [(part, np.zeros_like(part), np.zeros_like(part)) for part in (*weights, *biases)]
    shown = random.random((4 * _BATCH, inputs.shape[1])) >= recipe.dropout
    masks = shown / np.float32(1 - recipe.dropout)
    steps = int(np.clip(recipe.rounds * len(rows) // _BATCH, _FEWEST_STEPS, recipe.steps))
    rounds = steps * _BATCH // len(rows) + 1
    order = np.concatenate([random.permutation(rows) for _ in range(rounds)])
    for step, batch in enumerate(order[: steps * _BATCH].reshape(-1, _BATCH)):
        given, wanted = vary(inputs[batch], targets[batch], step)
        given -= network.centre
        given *= masks[random.integers(3 * _BATCH) :][:_BATCH]
        rate = recipe.rate * min((step + 1) / _WARM_UP_STEPS, 1) * (1 - step / steps)
        stride = rate * (1 - _SQUARES_KEPT ** (step + 1)) ** 0.5
        gradients = _gradients(network, given, wanted, slope)
        for (part, mean, squares), gradient in zip(states, gradients, strict=True):
            mean *= _MOMENTUM
            mean += (1 - _MOMENTUM) * gradient
            squares *= _SQUARES_KEPT
            squares += (1 - _SQUARES_KEPT) * gradient**2 + 1e-18
            part *= 1 - rate * recipe.decay
            part -= stride * mean / np.sqrt(squares)
    return network


def _gradients(network: Network, given: Array, wanted: Array, slope: Slope) -> list[Array]:
    """Of the weights, then of the biases."""
    *layers, outputs = network.layers(given)
    errors = [(slope(outputs, wanted) / len(given)).astype(np.float32)]
    for layer, weights in zip(layers[:0:-1], network.weights[:0:-1], strict=True):
        errors.insert(0, (errors[0] @ weights.T) * (layer > 0))
    of_weights = [layer.T @ error for layer, error in zip(layers, errors, strict=True)]
    return of_weights + [error.sum(axis=0) for error in errors]
