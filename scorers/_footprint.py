"""The cells that a region covers, found once for all the scorers that ask."""

from functools import lru_cache

from annograde.core import Area, Bits, Size, Window, rasterise

from ._band import REGIONS_AT_ONCE

# Longer regions get cells coarser than a pixel.
_SIDE = 320

_rasterised = lru_cache(maxsize=2 * REGIONS_AT_ONCE)(rasterise)


def footprint(shape: Area, size: Size, *, max_side: int = _SIDE) -> tuple[Bits, Window]:
    """The region's cells, which callers share and must not change, in a window within the image."""
    window = Window.around(shape.bounds, within=size, max_side=max_side)
    return _rasterised(shape, window), window
