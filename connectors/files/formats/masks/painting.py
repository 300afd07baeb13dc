"""From one mask file to its areas."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from annograde.connectors.common.masks import (
    Values,
    connected,
    mask_values,
    opened_mask,
    packed,
    segments,
    without_grey_channels,
)
from annograde.core import ItemError, Mask, Size

from .legend import Legend

WHITE = 255

_HIGHEST_USUAL_CLASS = 32
_MOST_LEVEL_SHARE = 0.25


class Painted(NamedTuple):
    """A mask's areas, each with its value. `softened` says that grey edges were rounded."""

    size: Size
    areas: list[tuple[int, Mask]]
    coloured: bool
    softened: bool


def read_painted(mask: Path, instances: Path | None, legend: Legend) -> Painted:
    """An area for each object of `instances`, or else each connected one. Raises `ItemError`."""
    values, coloured, lossy = _decoded(mask, by_colour=bool(legend.colours))
    one_class = not coloured and len(legend.classes) < 2
    if lossy and not one_class:
        raise ItemError("JPEG blurs a mask's classes into each other; save the masks as PNG")
    if softened := lossy or (one_class and _has_grey_edges(values)):
        values = np.where(values > WHITE // 2, WHITE, 0)
    names = legend.colours if coloured else legend.values
    # From here on, 0 is the background, whichever value the legend gives it.
    background = [value for value, name in names.items() if not name] + ([] if 0 in names else [0])
    shifted = np.where(np.isin(values, background), 0, values + 1)
    areas = segments(shifted, _objects(shifted, instances) if instances else connected(shifted))
    size = values.shape[1], values.shape[0]
    return Painted(size, [(value - 1, area) for value, area in areas], coloured, softened)


def highest_class(mask: Path) -> int:
    """The highest value short of white; 0 for a mask that is coloured or cannot be read."""
    try:
        values, coloured, _ = _decoded(mask, by_colour=False)
    except ItemError:
        return 0
    return 0 if coloured else int(values.max(where=values != WHITE, initial=0))


def _decoded(mask: Path, *, by_colour: bool) -> tuple[Values, bool, bool]:
    """The values, whether they are colours, and whether JPEG has changed them."""
    with opened_mask(mask) as picture:
        lossy = picture.format == "JPEG"
        coloured = picture.mode in ("RGB", "RGBA") or (picture.mode == "P" and by_colour)
        values = packed(np.asarray(picture.convert("RGB") if coloured else picture)).astype(
            np.int32
        )
        alpha = np.asarray(picture.getchannel("A")) if picture.mode in ("RGBA", "LA") else None
    if alpha is not None and not alpha.all():
        values = np.where(alpha > 0, values, 0)
        if not values.any():
            return alpha.astype(np.int32), False, lossy
    if coloured and not by_colour:
        grey = without_grey_channels(values)
        return grey, grey is values and bool(values.any()), lossy
    return values, coloured, lossy


def _has_grey_edges(values: Values) -> bool:
    """Whether greys only lead from black to white, as resizing leaves them, and fill no area."""
    inner = values[:-1, :-1]
    grey = (inner > 0) & (inner < WHITE)
    if values.max() != WHITE or not (inner[grey] > _HIGHEST_USUAL_CLASS).any():
        return False
    level = (inner == values[1:, :-1]) & (inner == values[:-1, 1:])
    return bool(level[grey].mean() < _MOST_LEVEL_SHARE)


def _objects(values: Values, instances: Path) -> Values:
    """A number from 1 for each class and object. Pixels of no object go by their connected area."""
    objects = mask_values(instances).astype(np.int64)
    if objects.shape != values.shape:
        raise ItemError(f"it differs in size from {instances}")
    objects = np.where(objects > 0, objects, -connected(np.where(objects > 0, 0, values)))
    numbered = np.zeros(values.shape, np.int64)
    inside = values != 0
    numbered[inside] = np.unique(objects[inside] << 32 | values[inside], return_inverse=True)[1] + 1
    return numbered
