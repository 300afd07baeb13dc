"""Naming what is wrong with a region, from a map of where it is wrong."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_SECTORS = 16
_FEW_SECTORS = 6
_LOCAL_SHARE = 0.85
_BALANCE = 0.35
_ONE_WAY = 0.5


def reason(lack: NDArray[np.floating]) -> str:
    """The name of the main error in a square map centred on the region.

    `lack` is positive where the region lacks some of its object, and negative where it holds
    something else. It is summed in sectors around the centre. Lack on one side and excess on the
    other is a shift. Otherwise the larger of the two decides, and whether it lies all around or
    in one place.

    >>> reason(np.full((8, 8), -1.0))
    'too loose'
    """
    sectors = np.bincount(_sector_of_cells(len(lack)), lack.ravel(), _SECTORS)
    missing, extra = sectors.clip(min=0), (-sectors).clip(min=0)
    smaller, larger = sorted([missing, extra], key=np.sum)
    pull = abs(sectors @ np.exp(2j * np.pi * np.arange(_SECTORS) / _SECTORS))
    if smaller.sum() > _BALANCE * larger.sum() and pull > _ONE_WAY * np.abs(sectors).sum():
        return "shifted"
    is_local = np.sort(larger)[-_FEW_SECTORS:].sum() > _LOCAL_SHARE * larger.sum()
    if larger is missing:
        return "part missing" if is_local else "too tight"
    return "takes in background" if is_local else "too loose"


@cache
def _sector_of_cells(side: int) -> NDArray[np.intp]:
    offsets = np.arange(side) - (side - 1) / 2
    turns = np.arctan2(offsets[:, None], offsets).ravel() / (2 * np.pi)
    return np.asarray(np.floor(turns * _SECTORS) % _SECTORS, np.intp)
