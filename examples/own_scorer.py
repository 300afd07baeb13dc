"""Add a scorer of your own, and export only the regions that pass it and ours.

python examples/own_scorer.py ANNOTATIONS OUT
"""

import sys

import annograde
from annograde.core import Area, Pixels, Window, crop, rasterise


def contrast(pixels: Pixels, shape: Area) -> float | None:
    """How far the region's brightness is from that of its surroundings, 0 to 1."""
    window = Window.around(shape.bounds, margin_pixels=8, max_side=128)
    inside, grey = rasterise(shape, window), crop(pixels, window).mean(axis=2) / 255
    if inside.all() or not inside.any():
        return None
    return float(abs(grey[inside].mean() - grey[~inside].mean()))


def clear_and_good(region: annograde.Candidate) -> bool:
    return region.grade == "good" and region.scores.get("contrast", 0) > 0.1


source, out = sys.argv[1:]
scores = annograde.score(source, scorers=["fit", contrast])
print(scores.regions.nsmallest(5, "contrast")[["image", "label", "quality", "contrast"]])
print(annograde.export(scores, format="coco", out=out, keep=clear_and_good).summary())
