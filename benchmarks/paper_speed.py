"""Time `edge` plus `matting` against scikit-image's Canny plus pymatting, on 128-pixel crops.

    python benchmarks/paper_speed.py DATA/pairs

Both sides get the same crops, on one thread. Ours starts from the shape and ends with both scores.
The peers are handed a ready trimap, and stop at the edge map and the matte.
"""

import argparse
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from outlines import OUTLINE_SETS, sample
from pymatting import estimate_alpha_cf
from scipy.ndimage import distance_transform_edt
from skimage.color import rgb2gray
from skimage.feature import canny
from threadpoolctl import threadpool_limits
from turns import in_turns

from annograde.core import Mask, Pixels, Window, crop, rasterise
from annograde.scorers import edge, matting

SIDE = 128
MARGIN = 0.15
HALF_WIDTH = 0.03

Case = tuple[Pixels, Mask, NDArray[np.float64]]


def crops(path: Path) -> Iterator[Case]:
    """Square crops around a sample of regions, each with its mask and trimap."""
    for image in sample(path, images=30, regions_each=20):
        pixels = image.pixels()
        for shape in image.shapes.values():
            left, top, right, bottom = shape.bounds
            side = max(right - left, bottom - top) * (1 + 2 * MARGIN)
            corner = (left + right - side) / 2, (top + bottom - side) / 2
            window = Window(*corner, SIDE, SIDE, side / SIDE, side / SIDE)
            inside = rasterise(shape, window)
            half_width = HALF_WIDTH * math.hypot(right - left, bottom - top) * SIDE / side
            trimap = np.full(inside.shape, 0.5)
            trimap[distance_transform_edt(inside) > half_width] = 1
            trimap[distance_transform_edt(~inside) > half_width] = 0
            # pymatting refuses a trimap without a sure core.
            if trimap.max() == 1:
                yield crop(pixels, window), Mask.from_bits(inside), trimap


def ours(cases: Sequence[Case]) -> None:
    for pixels, mask, _ in cases:
        edge(pixels, mask)
        matting(pixels, mask)


def peers(cases: Sequence[Case]) -> None:
    for pixels, _, trimap in cases:
        colours = pixels / 255
        canny(rgb2gray(colours))
        estimate_alpha_cf(colours, trimap)


def milliseconds(side: Callable[[Sequence[Case]], None], cases: Sequence[Case]) -> float:
    """Processor time for each region."""
    start = time.process_time()
    side(cases)
    return (time.process_time() - start) * 1000 / len(cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="the folder that holds the sets of outlines")
    pairs = parser.parse_args().pairs
    warnings.filterwarnings("ignore", module="pymatting")
    cv2.setNumThreads(1)
    threadpool_limits(1)
    print("| Set | Crops | `edge` and `matting` | Canny and pymatting | Times faster |")
    print("|---" * 5 + "|")
    for name in OUTLINE_SETS:
        cases = list(crops(pairs / name / "crowd.json"))
        # The median passes over the first round, in which pymatting compiles.
        timings = (partial(milliseconds, side, cases) for side in (ours, peers))
        own, other = np.median(in_turns(*timings), axis=1)
        print(f"| `{name}` | {len(cases)} | {own:.2f} ms | {other:.2f} ms | {other / own:.1f} |")


if __name__ == "__main__":
    main()
