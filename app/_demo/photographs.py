"""Public-domain photographs that scikit-image ships, with a model-labelled outline per object."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import data, filters, measure, segmentation

from annograde.core import Ellipse, Pixels, Vertices

_COIN_ROWS = (0, 86, 151, 224, 303)
_COIN_SPLITS = (184, 178, 180, 210)


@dataclass(frozen=True, slots=True)
class Photograph:
    """`objects` are labels with outlines; `subject` is a path in the keyword hierarchy."""

    name: str
    pixels: Pixels
    objects: list[tuple[str, Vertices]]
    subject: tuple[str, ...]
    traits: tuple[str, ...]


def photographs() -> list[Photograph]:
    """Four whole photographs, then eight cuts of a fifth with three coins in each."""
    head = [(203, 16), (240, 16), (272, 30), (294, 56), (298, 92), (287, 120), (268, 134)]
    head += [(258, 160), (240, 175), (218, 177), (196, 164), (182, 133), (163, 120), (153, 92)]
    head += [(155, 60), (175, 40), (184, 24)]
    name_tag = [(277, 338), (325, 343), (330, 378), (283, 373)]
    nose = [(230, 228), (262, 226), (291, 229), (283, 245), (266, 264), (256, 264), (240, 246)]
    return [
        Photograph(
            "astronaut.jpg",
            data.astronaut(),
            [
                ("head", np.array(head, float)),
                ("badge", _ring(170, 386, 37, 38)),
                ("badge", np.array(name_tag, float)),
            ],
            ("living", "person"),
            ("colour", "indoors", "face"),
        ),
        Photograph(
            "coffee.jpg",
            data.coffee(),
            [("rim", _ring(291, 111, 118, 94, 6)), ("spoon bowl", _ring(365, 282, 39, 42, 20))],
            ("thing", "tableware"),
            ("colour", "indoors", "round", "shiny"),
        ),
        Photograph(
            "cat.jpg",
            data.chelsea(),
            [
                ("eye", _ring(171, 116, 37, 29, 22)),
                ("eye", _ring(319, 137, 22, 26, 30)),
                ("nose", np.array(nose, float)),
            ],
            ("living", "animal"),
            ("colour", "face", "close-up"),
        ),
        Photograph(
            "cell.jpg",
            data.cell(),
            [("cell", _ring(428, 375, 64, 64))],
            ("living", "cell"),
            ("round", "close-up"),
        ),
        *_coins(),
    ]


def _ring(x: float, y: float, radius_x: float, radius_y: float, turn: float = 0) -> Vertices:
    return Ellipse(x, y, radius_x, radius_y, turn).outline[::3]


def _coins() -> list[Photograph]:
    """The coins stand out well enough for a watershed to outline them."""
    pixels = data.coins()
    seeds = (pixels < 30) + 2 * (pixels > 150)
    inside = ndimage.binary_fill_holes(segmentation.watershed(filters.sobel(pixels), seeds) == 2)
    contours = measure.find_contours(ndimage.binary_opening(inside, iterations=3))
    rings = [measure.approximate_polygon(c, 0.6)[:-1, ::-1] + 0.5 for c in contours if len(c) > 80]
    cuts: list[Photograph] = []
    for top, bottom, split in zip(_COIN_ROWS, _COIN_ROWS[1:], _COIN_SPLITS, strict=False):
        for left, right in ((0, split), (split, pixels.shape[1])):
            corner, end = (left, top), (right, bottom)
            coins = [r - corner for r in rings if ((r.mean(0) > corner) & (r.mean(0) < end)).all()]
            cuts.append(
                Photograph(
                    f"coins-{len(cuts) + 1}.jpg",
                    pixels[top:bottom, left:right],
                    [("coin", ring) for ring in coins],
                    ("thing", "coin"),
                    ("round", "shiny"),
                )
            )
    return cuts
