"""Running the chosen scorers on the regions of one image."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from annograde import core, scorers
from annograde.core import Area, ItemError, Pixels, Size, Window, rasterise

from ._grade import grade

Scorer = Callable[[Pixels, Area], float | None]
"""Pixels and one region in; a number out, higher for better, or None for no opinion."""

BUILT_IN = ("fit", "edge", "matting", "points", "size", "proposal")
"""Our scorers that look at one image. Each is the function of that name in this package."""

_DIGITS = 6
_FIRST_LOOK_SIDE = 64
_CLOSE_LOOK_SIDE = 4096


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
    return [_measure(pixels, shape, built_in, own) for shape in shapes]


def _measure(
    pixels: Pixels, shape: Area, built_in: Sequence[str], own: Mapping[str, Scorer]
) -> Measurement:
    result = Measurement(unusable=why_unusable(shape, (pixels.shape[1], pixels.shape[0])))
    for name in () if result.unusable else (*built_in, *own):
        try:
            if name == "fit":
                fit = scorers.fit_one(pixels, shape, lambda iou: grade(iou, shape) != "good")
                result.scores |= {"fit": _cell(fit.iou), "matting": _cell(fit.matting)}
                result.reason, result.suggestion = fit.reason, fit.suggestion
            elif name not in result.scores:
                scorer = own[name] if name in own else getattr(scorers, name)
                result.scores[name] = _cell(scorer(pixels, shape))
        except Exception as error:  # A user's scorer may raise anything.
            result.errors += (f"scorer '{name}' failed: {type(error).__name__}: {error}",)
    return result


@cache
def scorer_version() -> bytes:
    """A digest of the code and weights behind a score, so that nobody has to remember a bump."""
    digest = hashlib.sha256()
    for package in (core, scorers):
        for path in sorted(Path(package.__path__[0]).iterdir()):
            if path.suffix in (".py", ".onnx"):
                digest.update(path.read_bytes())
    return digest.digest()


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
        for side in (_FIRST_LOOK_SIDE, _CLOSE_LOOK_SIDE):
            if rasterise(shape, Window.around(bounds, within=size, max_side=side)).any():
                return None
    return "the shape covers no pixel"
