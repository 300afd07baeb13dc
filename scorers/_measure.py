"""Running the chosen scorers on the regions of one image."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from annograde import scorers
from annograde.core import Area, Box, ItemError, Pixels, Size, Window, rasterise

from ._band import REGIONS_AT_ONCE
from ._catalogue import FIT
from ._footprint import footprint

Scorer = Callable[[Pixels, Area], float | None]
"""Pixels and one region in; a number out, higher for better, or None for no opinion."""

_DIGITS = 6
_CLOSE_LOOK_SIDE = 4096
_SURELY_A_PIXEL = 2.0


@dataclass(slots=True)
class Measurement:
    """One region's scores: a key for each scorer that has run, None where it had no opinion.

    `reason` and `suggestion` come from `fit`, the latter only where it is not good. `unusable`
    says why no scorer could run, and `errors` holds a line for each scorer that raised.
    """

    scores: dict[str, float | None] = field(default_factory=dict)
    reason: str | None = None
    suggestion: Area | None = None
    unusable: str | None = None
    errors: tuple[str, ...] = ()


def measure(
    pixels: Pixels, shapes: Sequence[Area], built_in: Sequence[str], own: Mapping[str, Scorer]
) -> list[Measurement]:
    """Run our scorers by name, and the user's functions, on each shape."""
    size = (pixels.shape[1], pixels.shape[0])
    results = []
    for start in range(0, len(shapes), REGIONS_AT_ONCE):
        some = shapes[start : start + REGIONS_AT_ONCE]
        fresh = [Measurement(unusable=why_unusable(shape, size)) for shape in some]
        results += fresh
        batch = [pair for pair in zip(some, fresh, strict=True) if not pair[1].unusable]
        for name in (*built_in, *own):
            if name == FIT:
                _fit(pixels, batch)
                continue
            for shape, result in batch:
                if name not in result.scores:
                    _score(pixels, shape, result, name, own.get(name) or getattr(scorers, name))
    return results


def _fit(pixels: Pixels, batch: Sequence[tuple[Area, Measurement]]) -> None:
    try:
        found = scorers.fit(pixels, [shape for shape, _ in batch], suggest="unless good")
    except Exception as error:
        # Each is tried alone, so that a failure costs only its own region.
        if len(batch) == 1:
            _note(batch[0][1], FIT, error)
        else:
            for pair in batch:
                _fit(pixels, [pair])
        return
    for (_, result), fit in zip(batch, found, strict=True):
        result.scores |= {FIT: _cell(fit.iou), "matting": _cell(fit.matting)}
        result.reason, result.suggestion = fit.reason, fit.suggestion


def _score(pixels: Pixels, shape: Area, result: Measurement, name: str, scorer: Scorer) -> None:
    try:
        result.scores[name] = _cell(scorer(pixels, shape))
    except Exception as error:  # A user's scorer may raise anything.
        _note(result, name, error)


def _note(result: Measurement, name: str, error: Exception) -> None:
    result.errors += (f"scorer '{name}' failed: {type(error).__name__}: {error}",)


def _cell(score: float | None) -> float | None:
    return round(float(score), _DIGITS) if score is not None and math.isfinite(score) else None


def why_unusable(shape: Area, size: Size) -> str | None:
    """Why no scorer can judge this shape in an image of this size, if that is so."""
    try:
        bounds = shape.bounds
    except ItemError as error:
        return str(error)
    if bounds.width > 0 and bounds.height > 0:
        visible = bounds.clipped(size)
        if visible.width <= 0 or visible.height <= 0:
            return "outside the frame"
        is_plain = isinstance(shape, Box) and not shape.rotation
        if is_plain and min(visible.width, visible.height) >= _SURELY_A_PIXEL:
            return None
        if footprint(shape, size)[0].any():
            return None
        if rasterise(shape, Window.around(bounds, within=size, max_side=_CLOSE_LOOK_SIDE)).any():
            return None
    return "the shape covers no pixel"
