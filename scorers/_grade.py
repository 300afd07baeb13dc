"""From a region's quality to a word."""

from annograde.core import Area, Grade


def grade(quality: float, shape: Area) -> Grade:
    """`good`, `check` or `poor`. docs/model-card.md has the measurements behind the limits."""
    if quality >= 0.8:
        return "good"
    return "check" if quality >= 0.65 else "poor"
