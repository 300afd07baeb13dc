"""Bayesian matting, vectorised over tiles of pixels that share their colour models."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from annograde.core import Bits, Pixels

from ._band import Floats

_TILE = 8
_HALF_WEIGHT_TILES = 0.55
_CAMERA_NOISE = 0.025
_NO_WEIGHT = 1e-20

# Each row is one way to explain a colour: its shares of the two foreground clusters and of the two
# background clusters. First come the pure ones, then each pair at two opacities.
_PURE = np.eye(4)
_BLENDS = np.array(
    [*_PURE, *(a * f + (1 - a) * b for f in _PURE[:2] for b in _PURE[2:] for a in (1 / 3, 2 / 3))]
)
_OPACITIES = _BLENDS[:, :2].sum(axis=1, dtype=np.float32)

# A symmetric 3 by 3 matrix is held as its six distinct entries: rr, gg, bb, rg, gb, br.
_ROW, _COLUMN = np.array([[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]])
_SQUARE = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])


def bayesian_matte(pixels: Pixels, foreground: Bits, background: Bits) -> Floats:
    """Each pixel's opacity, 0 to 1, given some that are surely foreground and surely background.

    The model is that of Chuang and others (2001): a colour is `alpha F + (1 - alpha) B` plus
    camera noise, where F and B each come from a mixture of Gaussians fitted to nearby sure pixels.
    They search for the likeliest F, B and alpha, pixel by pixel. Here F and B are integrated out,
    which leaves one Gaussian for each blend of clusters, and alpha is its posterior mean. Fitting
    and weighing those Gaussians are both linear in a colour's ten `_terms`, so each is one matrix
    product a tile.
    """
    rows, columns = foreground.shape
    grid = (-(-rows // _TILE), -(-columns // _TILE))
    planes = np.zeros((6, grid[0] * _TILE, grid[1] * _TILE), np.uint8)
    planes[:3, :rows, :columns] = pixels.transpose(2, 0, 1)
    planes[3:, :rows, :columns] = foreground, background, ~(foreground | background)
    # A tile's row is moved as one item, which is quicker than pixel by pixel.
    strips = planes.view(f"V{_TILE}").reshape(6, grid[0], _TILE, grid[1])
    tiles = strips.swapaxes(2, 3).copy().view(np.uint8).reshape(6, -1, _TILE**2)
    terms = _terms(tiles[:3])
    unsure = np.flatnonzero(tiles[5].any(axis=1))

    members = _clusters(terms, tiles[3:5].astype(np.float32))
    tile_sums = terms.swapaxes(0, 1) @ members.transpose(1, 2, 0)
    local_sums = tile_sums.reshape(len(tile_sums), -1).T @ _nearness(grid)[unsure].T
    models = _blend_models(local_sums.reshape(len(terms), len(members), -1))
    likelihood = np.empty((len(_BLENDS), len(unsure), _TILE**2), np.float32)
    np.matmul(models, terms.swapaxes(0, 1)[unsure], out=likelihood.swapaxes(0, 1))
    likelihood -= likelihood.max(axis=0)
    # The floor keeps clear of subnormal numbers, on which processors are slow.
    np.exp(np.maximum(likelihood, -30, out=likelihood), out=likelihood)

    alpha = np.zeros(tiles.shape[1:], np.float32)
    alpha[unsure] = np.tensordot(_OPACITIES, likelihood, axes=1) / likelihood.sum(axis=0)
    alpha = alpha * tiles[5] + tiles[3]
    matte: Floats = alpha.reshape(*grid, _TILE, _TILE).swapaxes(1, 2).reshape(planes.shape[1:])
    return matte[:rows, :columns]


def _terms(colours: NDArray[np.uint8]) -> Floats:
    """From (3, ...) colours to (10, ...): 1, the three channels and their six products."""
    terms = np.empty((10, *colours.shape[1:]), np.float32)
    terms[0], terms[1:4] = 1, colours
    channels = terms[1:4]
    channels -= 128
    channels *= 1 / 255
    np.square(channels, out=terms[4:7])
    np.multiply(channels[:2], channels[1:], out=terms[7:9])
    np.multiply(channels[2], channels[0], out=terms[9])
    return terms


def _gaussians(sums: Floats) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The (3, ...) means and (6, ...) covariances of colours whose terms have these sums."""
    # Grey colours make covariances nearly singular, which single precision cannot invert.
    moments = sums / np.maximum(sums[0], _NO_WEIGHT, dtype=np.float64)
    mean = moments[1:4]
    return mean, moments[4:] - mean[_ROW] * mean[_COLUMN]


def _clusters(terms: Floats, sides: Floats) -> Floats:
    """From two sides' masks to four: each is parted at its mean, in its most varied channel."""
    mean, covariance = _gaussians(terms.reshape(len(terms), -1) @ sides.reshape(2, -1).T)
    members = np.empty((4, *sides.shape[1:]), np.float32)
    for side, channel in enumerate(covariance[:3].argmax(axis=0)):
        above = terms[1 + channel] > float(mean[channel, side])
        np.multiply(sides[side], above, out=members[2 * side])
    np.subtract(sides, members[::2], out=members[1::2])
    return members


@cache
def _nearness(grid: tuple[int, int]) -> Floats:
    """The weight of every tile in every tile's models. Its long tail leaves none empty."""
    y, x = np.indices(grid, dtype=np.float32).reshape(2, -1)
    squared = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2
    weight: Floats = (1 + squared * ((2**0.25 - 1) / _HALF_WEIGHT_TILES**2)) ** -4
    return weight


def _blend_models(sums: Floats) -> Floats:
    """From (terms, clusters, tiles) sums to (tiles, blends, terms) log-likelihood coefficients."""
    mean, covariance = _gaussians(sums)
    mean, covariance = _BLENDS @ mean, _BLENDS**2 @ covariance
    covariance[:3] += _CAMERA_NOISE**2
    # The inverse by cofactors is far quicker than LAPACK on many small matrices.
    rr, gg, bb, rg, gb, br = covariance
    diagonal = [gg * bb - gb * gb, bb * rr - br * br, rr * gg - rg * rg]
    inverse = np.array([*diagonal, gb * br - rg * bb, br * rg - gb * rr, rg * gb - br * gg])
    determinant = rr * inverse[0] + rg * inverse[3] + br * inverse[5]
    inverse /= determinant
    linear = (inverse[_SQUARE] * mean).sum(axis=1)

    counts = sums[0].reshape(2, 2, -1) + _NO_WEIGHT
    prior = np.sign(_BLENDS) @ np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(4, -1)
    constant = prior - (np.log(determinant) + (linear * mean).sum(axis=0)) / 2
    coefficients = np.concatenate([constant[None], linear, inverse[:3] / -2, -inverse[3:]])
    return np.ascontiguousarray(coefficients.T, dtype=np.float32)
