"""Bayesian matting, vectorised over tiles of pixels that share their colour models."""

import numpy as np
from numpy.typing import NDArray

from annograde.core import Bits, Pixels

from ._band import Floats

_TILE = 8
_HALF_WEIGHT_TILES = 0.55
_CAMERA_NOISE = 0.025
_OPACITIES = np.linspace(0, 1, 5, dtype=np.float32)
_NO_WEIGHT = 1e-20

# A symmetric 3 by 3 matrix is held as its six distinct entries: rr, gg, bb, rg, gb, br.
_ROW, _COLUMN = [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]
_SQUARE = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])


def bayesian_matte(pixels: Pixels, foreground: Bits, background: Bits) -> Floats:
    """Each pixel's opacity, 0 to 1, given some that are surely foreground and surely background.

    The model is that of Chuang and others (2001): a colour is `alpha F + (1 - alpha) B` plus
    camera noise, where F and B each come from a mixture of Gaussians fitted to nearby sure pixels.
    They search for the likeliest F, B and alpha, pixel by pixel. Here F and B are integrated out,
    which leaves one Gaussian for each pair of clusters at each of five opacities, and alpha is
    its posterior mean. Both fitting and weighing those Gaussians are linear in a colour's ten
    `_terms`, so each is one matrix product a tile.
    """
    rows, columns = foreground.shape
    grid = (-(-rows // _TILE), -(-columns // _TILE))
    planes = np.zeros((6, grid[0] * _TILE, grid[1] * _TILE), np.uint8)
    planes[:3, :rows, :columns] = pixels.transpose(2, 0, 1)
    planes[3:, :rows, :columns] = foreground, background, ~(foreground | background)
    tiles = planes.reshape(6, grid[0], _TILE, grid[1], _TILE).swapaxes(2, 3)
    tiles = tiles.reshape(6, -1, _TILE**2)
    terms = _terms(tiles[:3] * np.float32(1 / 255) - np.float32(0.5))
    unsure = np.flatnonzero(tiles[5].any(axis=1))

    members = np.concatenate([_two_clusters(terms, side) for side in tiles[3:5].astype(np.float32)])
    tile_sums = members.swapaxes(0, 1) @ terms.transpose(1, 2, 0)
    local_sums = _nearness(unsure, grid) @ tile_sums.reshape(len(tile_sums), -1)
    models = _blend_models(local_sums.reshape(-1, len(members), len(terms)).T)
    likelihood = models @ terms[:, unsure].swapaxes(0, 1)
    likelihood -= likelihood.max(axis=1, keepdims=True)
    # The floor keeps clear of subnormal numbers, on which processors are slow.
    np.exp(np.maximum(likelihood, -30, out=likelihood), out=likelihood)

    alpha = np.zeros(tiles.shape[1:], np.float32)
    alpha[unsure] = np.resize(_OPACITIES, models.shape[1]) @ likelihood / likelihood.sum(axis=1)
    matte = alpha.reshape(*grid, _TILE, _TILE).swapaxes(1, 2).reshape(planes.shape[1:])
    matte = matte[:rows, :columns]
    matte[foreground], matte[background] = 1, 0
    return matte


def _terms(colours: Floats) -> Floats:
    """From (3, ...) colours to (10, ...): 1, the three channels and their six products."""
    terms = np.empty((10, *colours.shape[1:]), np.float32)
    terms[0], terms[1:4] = 1, colours
    for term, row, column in zip(terms[4:], _ROW, _COLUMN, strict=True):
        np.multiply(colours[row], colours[column], out=term)
    return terms


def _gaussians(sums: Floats) -> tuple[Floats, Floats]:
    """The (3, ...) means and (6, ...) covariances of colours whose terms have these sums."""
    moments = sums / np.maximum(sums[0], _NO_WEIGHT)
    mean = moments[1:4]
    return mean, moments[4:] - mean[_ROW] * mean[_COLUMN]


def _two_clusters(terms: Floats, side: Floats) -> Floats:
    """Part one side's pixels across the main axis of their colours."""
    flat = terms.reshape(len(terms), -1)
    mean, covariance = _gaussians(flat @ side.ravel())
    axis = np.linalg.eigh(covariance[_SQUARE])[1][:, -1]
    beyond = side * (axis @ flat[1:4] > axis @ mean).reshape(side.shape)
    return np.stack([beyond, side - beyond])


def _nearness(chosen: NDArray[np.intp], grid: tuple[int, int]) -> Floats:
    """The weight of every tile in each chosen tile's models. Its long tail leaves none empty."""
    y, x = np.indices(grid, dtype=np.float32).reshape(2, -1)
    squared = (x[chosen, None] - x) ** 2 + (y[chosen, None] - y) ** 2
    weight = 1 / (1 + squared * ((2**0.25 - 1) / _HALF_WEIGHT_TILES**2))
    return np.square(np.square(weight))


def _blend_models(sums: Floats) -> Floats:
    """From (terms, clusters, tiles) sums to (tiles, blends, terms) log-likelihood coefficients.

    A blend is one of two foreground clusters, one of two background clusters and an opacity.
    """
    front, back = np.s_[..., :2, None, None, :], np.s_[..., None, 2:, None, :]
    alpha = _OPACITIES[:, None]
    mean, covariance = _gaussians(sums)
    mean = alpha * mean[front] + (1 - alpha) * mean[back]
    covariance = alpha**2 * covariance[front] + (1 - alpha) ** 2 * covariance[back]
    covariance[:3] += _CAMERA_NOISE**2
    inverse, determinant = _inverted(covariance)
    linear = (inverse[_SQUARE] * mean).sum(axis=1)
    prior = np.log(np.maximum(sums[0], _NO_WEIGHT))
    constant = prior[front] + prior[back] - (np.log(determinant) + (linear * mean).sum(axis=0)) / 2
    coefficients = np.concatenate([constant[None], linear, -inverse[:3] / 2, -inverse[3:]])
    return np.ascontiguousarray(coefficients.reshape(len(sums), -1, sums.shape[-1]).T)


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and determinants by cofactors, far quicker than LAPACK on many small matrices."""
    # Grey colours make them nearly singular, which single precision cannot resolve.
    rr, gg, bb, rg, gb, br = matrices.astype(np.float64)
    diagonal = [gg * bb - gb * gb, bb * rr - br * br, rr * gg - rg * rg]
    cofactors = np.array([*diagonal, gb * br - rg * bb, br * rg - gb * rr, rg * gb - br * gg])
    determinant = rr * cofactors[0] + rg * cofactors[3] + br * cofactors[5]
    return (cofactors / determinant).astype(np.float32), determinant.astype(np.float32)
