"""Shortening the encoder's features to what varies in one dataset."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array

# Between plain components (0) and whitened ones (0.5): fine marks count, but noise does not.
_EVENING = 0.3


@dataclass(frozen=True, slots=True)
class Projection:
    """Leading principal components, partly evened out, with a mean variance of 1."""

    matrix: Array
    offset: Array

    @classmethod
    def learn(cls, rows: Array, count: int) -> Projection:
        mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
        standard = (rows - mean) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(rows))
        variances = variances[::-1][:count].clip(0) + 0.1
        gains = variances**-_EVENING
        gains /= np.sqrt((variances * gains**2).mean())
        matrix = (axes[:, ::-1][:, :count] * gains / spread[:, None]).astype(np.float32)
        return cls(matrix, mean @ matrix)

    def __call__(self, features: Array) -> Array:
        rows = features.reshape(-1, len(self.matrix)) @ self.matrix - self.offset
        return np.asarray(rows.reshape(*features.shape[:-1], len(self.offset)))
