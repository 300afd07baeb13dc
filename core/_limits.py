"""Sizes past which input is refused. `docs/limits.md` lists them for users."""

MAX_PIXELS = 170_000_000
"""Pixels in one image, or in the grid of one mask."""

MAX_VERTICES = 100_000
"""Vertices in one region."""

MAX_RUNS = 10_000_000
"""Run lengths in one mask."""

MAX_COORDINATE = 10_000_000.0
"""Distance of any coordinate from the origin, in pixels."""

MAX_IMAGE_BYTES = 1 << 30
"""Bytes in one image file or download."""
