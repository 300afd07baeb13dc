"""The checks that `score` runs. A new one is a file in this package, and a line here."""

from ._convention import convention
from ._disputes import disputes
from ._duplicate_images import duplicate_images
from ._empty_images import empty_images
from ._evidence import Check
from ._geometry import geometry
from ._placement import placement
from ._similar_classes import similar_classes
from .coordinates._check import coordinates

CHECKS: tuple[Check, ...] = (
    geometry,
    placement,
    convention,
    disputes,
    coordinates,
    duplicate_images,
    empty_images,
    similar_classes,
)
