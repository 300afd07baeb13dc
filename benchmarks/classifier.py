"""Section 6 of Vittayakorn and Hays: do top-ranked outlines train a better classifier?

    python benchmarks/classifier.py DATA/pairs

For each seed, a third of the images is held out, with its objects masked by their truth. Each other
object brings one of its crowd outlines. A quarter of each class, chosen at random or by rank,
trains one-against-all linear SVMs on GIST descriptors. The five largest classes are used.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from gist import masked_gist
from numpy.typing import NDArray
from outlines import read
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import LinearSVC

import annograde
from annograde.core import Area, load_image

# `everyday` has only one or two objects of each class.
SETS = ("brush", "cells")
CLASSES = 5
RANKINGS = {"random": "At random", "final": "`final`", "fit": "`fit`", "true_score": "Ground truth"}

Descriptors = dict[str, NDArray[np.float32]]


def descriptors(path: Path, ids: set[str]) -> Descriptors:
    """The descriptors of a file's regions that have these ids."""
    found = {}
    for record in read(path).images:
        pixels = load_image(record.fetch())
        for _, region in record.regions():
            if region.id in ids and isinstance(region.shape, Area):
                found[region.id] = masked_gist(pixels, region.shape)
    return found


def trial(regions: pd.DataFrame, crowd: Descriptors, truth: Descriptors, seed: int) -> list[float]:
    """The mean accuracy over the classes, for each ranking."""
    random = np.random.default_rng(seed)
    objects = regions.sample(frac=1, random_state=random).drop_duplicates("object")
    images = (
        objects.drop_duplicates("image").groupby("label").sample(frac=1 / 3, random_state=random)
    )
    held_out = objects["image"].isin(images["image"])
    test, pool = objects[held_out], objects[~held_out]
    pool = pool.assign(random=random.random(len(pool)))
    accuracies = []
    for ranking in RANKINGS:
        rank = pool.groupby("label")[ranking].rank(ascending=False, pct=True, method="first")
        train = pool[(rank <= 0.25).fillna(False)]
        machine = LinearSVC(C=10, class_weight="balanced", random_state=seed)
        machine.fit([crowd[i] for i in train["region_id"]], list(train["label"]))
        guesses = machine.predict([truth[i] for i in test["truth_id"]])
        accuracies.append(balanced_accuracy_score(list(test["label"]), guesses))
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="the folder that holds the sets of outlines")
    parser.add_argument("--seeds", type=int, default=200)
    arguments = parser.parse_args()
    print("| Set | Chosen by | Accuracy | Gain over random | Seeds that gain |")
    print("|---" * 5 + "|")
    for name in SETS:
        crowd_path, truth_path = (arguments.pairs / name / f for f in ("crowd.json", "truth.json"))
        regions = annograde.evaluate(crowd_path, truth=truth_path, scorers="fit,final").regions
        largest = regions["label"].value_counts().index[:CLASSES]
        regions = regions[regions["label"].isin(largest)]
        crowd = descriptors(crowd_path, set(regions["region_id"]))
        truth = descriptors(truth_path, set(regions["truth_id"]))
        results = np.array([trial(regions, crowd, truth, seed) for seed in range(arguments.seeds)])
        for title, accuracy in zip(RANKINGS.values(), 100 * results.T, strict=True):
            gain = accuracy - 100 * results[:, 0]
            compared = f"{gain.mean():+.1f} ± {gain.std(ddof=1):.1f} | {(gain > 0).mean():.0%}"
            shown = compared if gain.any() else "|"
            print(f"| `{name}` | {title} | {accuracy.mean():.1f}% | {shown} |")


if __name__ == "__main__":
    main()
