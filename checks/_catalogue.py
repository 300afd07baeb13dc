"""The checks that `score` runs. A new one is a file in this package, and a line here."""

from ._convention import convention
from ._disputes import disputes
from ._evidence import Check
from ._geometry import geometry
from ._placement import placement

CHECKS: tuple[Check, ...] = (
    geometry,
    placement,
    convention,
    disputes,
)
