"""Keyword consensus beside crowd-kit's Dawid-Skene, and the cost of the whole `agree` command.

    python benchmarks/agreement_keywords.py DATA/keywords

Each folder there holds `labels.csv` and `gold.csv`. The million labels are generated.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

import annograde
from annograde.agreement import dawid_skene

GOLD_SETS = ("bluebirds", "dogs", "face_sentiment")
IMAGES, PER_IMAGE, ANNOTATORS, CLASSES, WORDS = 200_000, 5, 1_000, 10, 50_000
CROWD_KIT_NAMES = {"image": "task", "annotator": "worker", "keyword": "label"}


def accuracies(folder: Path) -> dict[str, float]:
    """The share of images on which each consensus is the gold keyword."""
    labels = pd.read_csv(folder / "labels.csv", dtype=str).rename(columns=CROWD_KIT_NAMES)
    gold = pd.read_csv(folder / "gold.csv", dtype=str).set_index("image")["keyword"]
    winners = {
        "majority vote": MajorityVote().fit_predict(labels),
        "crowd-kit": DawidSkene(n_iter=100).fit_predict(labels),
        "annograde": annograde.agree(folder / "labels.csv").consensus.set_index("image")["keyword"],
    }
    return {name: (won[gold.index] == gold).mean() for name, won in winners.items()}


def generated(names: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """A million labels from annotators who are right 40% to 95% of the time, and the truth."""
    random = np.random.default_rng(0)
    image = np.repeat(np.arange(IMAGES), PER_IMAGE)
    steps = random.integers(1, ANNOTATORS // PER_IMAGE, (IMAGES, PER_IMAGE)).cumsum(axis=1)
    annotator = (steps + random.integers(ANNOTATORS, size=(IMAGES, 1))).ravel() % ANNOTATORS
    truth = random.integers(len(names), size=IMAGES)
    right = random.random(len(image)) < random.uniform(0.4, 0.95, ANNOTATORS)[annotator]
    given = np.where(right, truth[image], random.integers(len(names), size=len(image)))
    files = np.array([f"image_{at:06}.jpg" for at in range(IMAGES)], dtype=object)
    people = np.array([f"worker_{at}" for at in range(ANNOTATORS)], dtype=object)
    keywords = np.array(names, dtype=object)
    labels = {"image": files[image], "annotator": people[annotator], "keyword": keywords[given]}
    return pd.DataFrame(labels), pd.Series(keywords[truth], index=files)


def our_consensus(labels: pd.DataFrame) -> pd.Series:
    """From the same table of text that crowd-kit is given, to a winner for each image."""
    (item, images), (worker, _), (choice, names) = (pd.factorize(labels[c]) for c in labels)
    belief = dawid_skene(item, worker, choice, np.ones(len(labels)))
    return pd.Series(names[belief.argmax(axis=1)], index=images)


def race(labels: pd.DataFrame, truth: pd.Series) -> None:
    table = labels.rename(columns=CROWD_KIT_NAMES)
    rivals: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
        "crowd-kit": DawidSkene(n_iter=100).fit_predict,
        "annograde": our_consensus,
    }
    seconds = {}
    for name, consensus in rivals.items():
        start = time.process_time()
        winners = consensus(table)
        seconds[name] = time.process_time() - start
        right = (winners[truth.index].to_numpy() == truth.to_numpy()).mean()
        print(f"{name}: {seconds[name]:.2f} s of CPU, accuracy {right:.4f}")
    print(f"annograde is {seconds['crowd-kit'] / seconds['annograde']:.1f} times faster")


def whole_command(title: str, labels: pd.DataFrame, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        labels.to_csv(f"{folder}/labels.csv", index=False)
        arguments = ["agree", f"{folder}/labels.csv", "--out", f"{folder}/out", *options]
        # A child's peak memory starts at its parent's, so a small parent starts the command.
        launch = [sys.executable, "-c", _LAUNCHER, str(Path(sys.executable).parent / "annograde")]
        report = subprocess.check_output([*launch, *arguments], text=True)
    print(f"agree, {title}: {report.strip()}")


_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = used.ru_utime + used.ru_stime
print(f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", type=Path)
    folder = parser.parse_args().keywords
    print(pd.DataFrame({name: accuracies(folder / name) for name in GOLD_SETS}).T.round(3))
    labels, truth = generated([f"class_{at}" for at in range(CLASSES)])
    race(labels, truth)
    whole_command(f"{CLASSES} classes", labels)
    letters = np.random.default_rng(1).integers(ord("a"), ord("z") + 1, (WORDS, 8), dtype=np.uint8)
    typed, _ = generated([bytes(word).decode() for word in letters])
    whole_command(f"{WORDS:,} free keywords", typed, "--free-text", "keyword")


if __name__ == "__main__":
    main()
