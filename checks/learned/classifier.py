"""Kernel ridge regression that can forget any one image, so that none is judged by itself."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from .arrays import Array, closeness

_DOUBTED_MARGIN = 0.5
_DOUBTED_RIDGE = 10.0
_SHARPNESS = 6


@dataclass(frozen=True, slots=True)
class Opinion:
    """(queries, classes): `scores` near 1 for the right class and 0 for the others, and how `near`
    the nearest examples of each class are, 0 to 1. `counts` are the examples that it rests on."""

    scores: Array
    near: Array
    counts: Array


@dataclass(frozen=True, slots=True)
class Classifier:
    """Rows of `features` are scaled so that a distance of 1 is moderately alike."""

    features: Array
    classes: Array
    groups: Array
    inverse: Array
    weights: Array

    @classmethod
    def learn(cls, features: Array, classes: Array, groups: Array, *, ridge: float) -> Classifier:
        """`classes` is (examples, classes), true where an example has that class."""
        return cls._solved(
            features, classes.astype(np.float32), groups, np.full(len(groups), ridge)
        )

    def held_out_errors(self) -> Array:
        """(examples, classes): by how much the other groups miss each example's classes."""
        errors = np.zeros_like(self.classes)
        for group in np.unique(self.groups):
            own = np.flatnonzero(self.groups == group)
            errors[own] = np.linalg.solve(self.inverse[np.ix_(own, own)], self.weights[own])
        return errors

    def without_doubts(self, *, ridge: float) -> Classifier:
        """Learned again, with little weight on examples that the other images contradict."""
        scores = self.classes - self.held_out_errors()
        doubted = scores.max(axis=1) - (scores * self.classes).max(axis=1) > _DOUBTED_MARGIN
        ridges = np.where(doubted, _DOUBTED_RIDGE, ridge)
        return self._solved(self.features, self.classes, self.groups, ridges)

    @classmethod
    def _solved(cls, features: Array, classes: Array, groups: Array, ridges: Array) -> Classifier:
        kernel = closeness(features, features)
        kernel[np.diag_indices_from(kernel)] += ridges
        factor, _ = lapack.spotrf(kernel.T, overwrite_a=True)
        inverse, _ = lapack.spotri(factor, overwrite_c=True)
        for at in range(len(inverse)):  # LAPACK fills one half, and a copy would double the memory.
            inverse[at, :at] = inverse[:at, at]
        return cls(features, classes, groups, inverse.T, inverse @ classes)

    def __call__(self, queries: Array, group: int) -> Opinion:
        """Exactly what it would say had it never seen the images of this group."""
        kernel = closeness(queries, self.features)
        own = np.flatnonzero(self.groups == group)
        kernel[:, own] = 0
        rows = self.inverse[own]
        scores = kernel @ self.weights
        scores -= (kernel @ rows.T) @ np.linalg.solve(rows[:, own], self.weights[own])
        cubes = np.maximum(kernel * kernel * kernel, 1e-15)
        near = (cubes * cubes @ self.classes) ** (1 / _SHARPNESS)
        counts = np.ones(len(self.groups), np.float32) @ self.classes - self.classes[own].sum(
            axis=0
        )
        return Opinion(scores, near, counts)
