"""`quality` and the consensus region, with three annotators an object.

    python benchmarks/agreement_regions.py DATA/pairs

Each draw takes three crowd outlines of one object and gives them to the product as one image, so
that it must match them itself. The sets hold one outline of an object from each person.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from outlines import read

import annograde
from annograde.agreement import compare_regions, consensus_region
from annograde.core import Annotation, Area, Bounds, Box, Mask, Window, iou, rasterise

SETS = ("everyday", "cells")
ANNOTATORS = 3


def pixel_majority(shapes: list[Area]) -> Area:
    """The pixels that more than half of the shapes cover."""
    window = Window.around(Bounds.of(np.array([shape.bounds for shape in shapes]).reshape(-1, 2)))
    votes = np.sum([rasterise(shape, window) for shape in shapes], axis=0)
    return Mask.from_bits(2 * votes > len(shapes), window.bounds)


def boxed(shape: Area) -> Area:
    return Box.from_bounds(shape.bounds)


def measure(folder: Path, draws: int) -> dict[str, float]:
    """One set's rank correlations and mean overlaps with the truth."""
    crowd, truth = folder / "crowd.json", folder / "truth.json"
    scored = annograde.evaluate(crowd, truth=truth, scorers="fit").regions.set_index("region_id")
    truths = {g.id: g.shape for record in read(truth).images for _, g in record.regions()}
    objects = defaultdict(list)
    for record in read(crowd).images:
        for _, region in record.regions():
            objects[str(region.attributes["truth_id"])].append((record, region))
    random = np.random.default_rng(1)
    rows, fused = [], []
    for draw in range(draws):
        truth_id, attempts = list(objects.items())[draw % len(objects)]
        picked = [attempts[at] for at in random.permutation(len(attempts))[:ANNOTATORS]]
        regions = [region for _, region in picked]
        shapes = [region.shape for region in regions if isinstance(region.shape, Area)]
        known = scored.loc[[region.id for region in regions]]
        works = tuple(Annotation(str(at), (region,)) for at, region in enumerate(regions))
        found = compare_regions(replace(picked[0][0], annotations=works), known["fit"].tolist())
        plain = [fmean(iou(a, b) for b in shapes if b is not a) for a in shapes]
        rows.append(known.assign(plain=plain, quality=found.quality))

        main = max(found.object_index, key=found.object_index.count)
        voters = [at for at, index in enumerate(found.object_index) if index == main]
        qualities = [found.quality[at] for at in voters]
        careful = truths[truth_id]
        assert isinstance(careful, Area)
        candidates = {
            "pixel majority": pixel_majority(shapes),
            "consensus": consensus_region([shapes[at] for at in voters], qualities),
        }
        boxes = {
            "pixel majority, boxes": pixel_majority([boxed(shape) for shape in shapes]),
            "consensus, boxes": consensus_region([boxed(shapes[at]) for at in voters], qualities),
        }
        fused.append(
            {name: iou(shape, careful) for name, shape in candidates.items()}
            | {name: iou(shape, boxed(careful)) for name, shape in boxes.items()}
        )
    table = pd.concat(rows)[["true_score", "true_iou", "fit", "plain", "quality"]].astype(float)
    ranks = table.corr(method="spearman")["true_score"]
    return {
        "Spearman: fit": ranks["fit"],
        "Spearman: plain IoU with the peers": ranks["plain"],
        "Spearman: quality": ranks["quality"],
        "mean error of quality as IoU": (table["quality"] - table["true_iou"]).abs().mean(),
        **{f"IoU with the truth: {name}": v for name, v in pd.DataFrame(fused).mean().items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--draws", type=int, default=3432)
    arguments = parser.parse_args()
    table = pd.DataFrame({name: measure(arguments.pairs / name, arguments.draws) for name in SETS})
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
