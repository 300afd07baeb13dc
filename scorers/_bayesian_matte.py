"""Bayesian matting, vectorised over tiles of pixels that share their colour models."""

import numpy as np
from numpy.typing import NDArray

from annograde.core import Bits, Pixels

from ._band import Floats

_TILE = 8
_FALLOFF_TILES = 1.0
_NOISE = 0.02
_OPACITIES = np.linspace(0, 1, 5, dtype=np.float32)

# A symmetric 3 by 3 matrix is held as its six distinct entries: rr, gg, bb, rg, gb, br.
_ROW, _COLUMN = [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]
_SQUARE = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])


def bayesian_matte(pixels: Pixels, foreground: Bits, background: Bits) -> Floats:
    """Each pixel's opacity, 0 to 1, given some that are surely foreground and surely background."""
    rows, columns = foreground.shape
    grid = (-(-rows // _TILE), -(-columns // _TILE))
    planes = np.zeros((6, grid[0] * _TILE, grid[1] * _TILE), np.uint8)
    planes[:3, :rows, :columns] = pixels.transpose(2, 0, 1)
    planes[3:, :rows, :columns] = foreground, background, ~(foreground | background)
    tiles = (
        planes.reshape(6, grid[0], _TILE, grid[1], _TILE).swapaxes(2, 3).reshape(6, -1, _TILE**2)
    )
    terms = _terms(tiles[:3] * np.float32(1 / 255) - np.float32(0.5))
    open_tiles = np.flatnonzero(tiles[5].any(axis=1))

    members = np.concatenate([_two_clusters(terms, side) for side in tiles[3:5].astype(np.float32)])
    sums = members.swapaxes(0, 1) @ terms.transpose(1, 2, 0)
    local = _nearness(open_tiles, grid) @ sums.reshape(len(sums), -1)
    coefficients = _log_likelihoods(local.reshape(-1, 4, 10).T)
    likelihood = coefficients @ terms[:, open_tiles].swapaxes(0, 1)
    likelihood -= likelihood.max(axis=1, keepdims=True)
    np.exp(np.maximum(likelihood, -30, out=likelihood), out=likelihood)

    alpha = np.zeros(tiles.shape[1:], np.float32)
    alpha[open_tiles] = np.tile(_OPACITIES, 4) @ likelihood / likelihood.sum(axis=1)
    matte = alpha.reshape(*grid, _TILE, _TILE).swapaxes(1, 2).reshape(planes.shape[1:])
    matte = matte[:rows, :columns]
    matte[foreground], matte[background] = 1, 0
    return matte


def _terms(colours: Floats) -> Floats:
    """1, the three channels and their six products."""
    terms = np.empty((10, *colours.shape[1:]), np.float32)
    terms[0], terms[1:4] = 1, colours
    for term, row, column in zip(terms[4:], _ROW, _COLUMN, strict=True):
        np.multiply(colours[row], colours[column], out=term)
    return terms


def _gaussians(sums: Floats) -> tuple[Floats, Floats]:
    moments = sums / np.maximum(sums[0], 1e-20)
    mean = moments[1:4]
    return mean, moments[4:] - mean[_ROW] * mean[_COLUMN]


def _two_clusters(terms: Floats, side: Floats) -> Floats:
    flat = terms.reshape(10, -1)
    mean, covariance = _gaussians(flat @ side.ravel())
    axis = np.linalg.eigh(covariance[_SQUARE])[1][:, -1]
    beyond = side * (axis @ flat[1:4] > axis @ mean).reshape(side.shape)
    return np.stack([beyond, side - beyond])


def _nearness(chosen: NDArray[np.intp], grid: tuple[int, int]) -> Floats:
    y, x = np.indices(grid, dtype=np.float32).reshape(2, -1)
    squared = (x[chosen, None] - x) ** 2 + (y[chosen, None] - y) ** 2
    weight = 1 / (1 + squared / (6 * _FALLOFF_TILES**2))
    weight *= weight
    return weight * weight


def _log_likelihoods(sums: Floats) -> Floats:
    mean, covariance = _gaussians(sums)
    front, back = np.s_[..., :2, None, None, :], np.s_[..., None, 2:, None, :]
    alpha = _OPACITIES[:, None]
    mean = alpha * mean[front] + (1 - alpha) * mean[back]
    spread = alpha**2 * covariance[front] + (1 - alpha) ** 2 * covariance[back]
    spread[:3] += _NOISE**2
    rr, gg, bb, rg, gb, br = spread
    inverse = np.array(
        [
            gg * bb - gb * gb,
            bb * rr - br * br,
            rr * gg - rg * rg,
            gb * br - rg * bb,
            br * rg - gb * rr,
            rg * gb - br * gg,
        ]
    )
    determinant = rr * inverse[0] + rg * inverse[3] + br * inverse[5]
    inverse /= determinant
    linear = (inverse[_SQUARE] * mean).sum(axis=1)
    count = np.log(np.maximum(sums[0], 1e-20))
    constant = count[front] + count[back] - (np.log(determinant) + (linear * mean).sum(axis=0)) / 2
    coefficients = np.concatenate([constant[None], linear, -inverse[:3] / 2, -inverse[3:]])
    return np.ascontiguousarray(coefficients.reshape(10, -1, sums.shape[-1]).T)
