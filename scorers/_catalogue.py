"""Our scorers' names and versions, which key their saved results.

Raise a version with any change to what its scorer returns: only that scorer then runs again.
"""

FIT = "fit"
"""The learned scorer, on which `quality` and the grades rest."""

FINGERPRINT = "fingerprint"
SKETCH = "sketch"

BUILT_IN = {FIT: 2, "edge": 1, "matting": 1, "points": 1, "size": 1, "proposal": 1}
"""Those that score a region. Each is the function of that name in this package."""

OF_IMAGE = {FINGERPRINT: 1, SKETCH: 1}
"""Those that describe a whole image, as bytes. Each is the function of that name too."""

ENCODER = "encoder"
ENCODER_VERSION = 1
"""Of the features that the learned checks rest on."""

PIXELS_VERSION = 1
"""Of what they all rest on: how images are decoded and shapes are rasterised."""


def versions() -> dict[str, int]:
    """Every version, by name. Two installations with the same ones give the same results."""
    return {"pixels": PIXELS_VERSION, ENCODER: ENCODER_VERSION, **BUILT_IN, **OF_IMAGE}
