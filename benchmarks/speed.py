"""Times the whole `annograde score` command beside its limits and SAM. Linux only.

python benchmarks/speed.py COCO_FILE [PART...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import psutil
from numpy.typing import NDArray
from PIL import Image
from turns import in_turns
from workloads import REGIONS_EACH, Scene, crowded, enlarged, scenes, write_set

from annograde.core import Polygon

Words = list[object]

_ROUNDS = 2


@dataclass(frozen=True)
class Cost:
    """Of a command and all its workers. Memory is the peak of their summed resident sizes."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.megabytes:,.0f} MB"


def run(*commands: Words, cache: Path | None = None) -> Cost:
    """Run `annograde` commands side by side, with an empty cache unless one is given."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"ANNOGRADE_CACHE": str(cache or empty)}
        before, start, peak = os.times(), time.perf_counter(), 0
        running = [
            psutil.Popen(
                [sys.executable, "-m", "annograde", *map(str, words)],
                env=environment,
                stdout=subprocess.DEVNULL,
            )
            for words in commands
        ]
        for process in running:
            while process.poll() is None:
                try:
                    process.wait(0.01 if time.perf_counter() - start < 3 else 0.25)
                except psutil.TimeoutExpired:
                    peak = max(peak, _resident_bytes(process))
        seconds, after = time.perf_counter() - start, os.times()
    if any(process.returncode for process in running):
        raise SystemExit(f"failed: {commands}")
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e6)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def spread(values: NDArray[np.float64], digits: int = 0) -> str:
    low, median, high = (f"{value:,.{digits}f}" for value in np.quantile(values, [0, 0.5, 1]))
    return f"{median} ({low} to {high})"


def start(folder: Path, photographs: list[Scene]) -> None:
    one = write_set(folder / "one", photographs[:1], 1)
    for name, words in {
        "--help": ["--help"],
        "score one image": ["score", one],
        "score one image, --out": ["score", one, "--out", folder / "scores.csv"],
    }.items():
        print(f"{name}: {statistics.median(run(words).cpu_seconds for _ in range(3)):.2f} s of CPU")


def sam(folder: Path, photographs: list[Scene]) -> None:
    from sam import sam_cpu_seconds

    images = 200
    coco = write_set(folder / "set", photographs, images)
    ours, theirs = in_turns(
        lambda: run(["score", coco, "--out", folder / "scores.csv"]).cpu_seconds / images,
        lambda: statistics.median(
            sam_cpu_seconds(pixels, [Polygon.from_rings(ring) for ring in rings])
            for pixels, rings in photographs[:3]
        ),
        rounds=_ROUNDS,
    )
    print(f"CPU an image: {spread(ours * 1000)} ms; SAM {spread(theirs * 1000)} ms")
    print(f"  {spread(theirs / ours)} times less")


def workers(folder: Path, photographs: list[Scene]) -> None:
    cores, each = len(os.sched_getaffinity(0)), 350
    whole = write_set(folder / "whole", photographs, each * cores)
    parts = [write_set(folder / f"part{i}", photographs, each) for i in range(cores)]
    alone = run(["score", whole, "--workers", 0]).seconds
    apart = alone / run(*(["score", part, "--workers", 0] for part in parts)).seconds
    pooled = alone / run(["score", whole, "--workers", cores]).seconds
    print(
        f"{cores} workers: {pooled:.2f}x; independent processes {apart:.2f}x; {pooled / apart:.0%}"
    )


def large(folder: Path, photographs: list[Scene]) -> None:
    images = 40
    coco = write_set(folder / "set", [enlarged(p, (6000, 4000)) for p in photographs[:4]], images)
    files = sorted((folder / "set" / "images").iterdir())
    cv2.setNumThreads(1)

    def decoding(decode: Callable[[Path], object]) -> float:
        began = time.process_time()
        for path in files:
            decode(path)
        return (time.process_time() - began) / images

    ours, opencv, pillow = in_turns(
        lambda: run(["score", coco]).cpu_seconds / images,
        lambda: decoding(lambda path: cv2.imread(str(path))),
        lambda: decoding(lambda path: Image.open(path).load()),
        rounds=_ROUNDS,
    )
    print(f"24 MP ({files[0].stat().st_size / 1e6:.1f} MB): {spread(ours * 1000)} ms of CPU each")
    for name, theirs in (("OpenCV", opencv), ("Pillow", pillow)):
        print(f"  {name} decodes in {spread(theirs * 1000)} ms: {spread(ours / theirs, 2)} times")


def scale(folder: Path, photographs: list[Scene]) -> None:
    for regions in (1000, 10_000):
        _rerun(folder / str(regions), photographs, regions)


def _rerun(folder: Path, photographs: list[Scene], regions: int) -> None:
    coco = write_set(folder / "set", photographs, regions // REGIONS_EACH + 1)
    words: Words = ["score", coco, "--out", folder / "scores.csv"]
    first, again = (run(words, cache=folder / "cache") for _ in range(2))
    print(f"{regions:,} regions: {first}")
    print(f"  rerun: {again}; {first.seconds / again.seconds:.0f} times faster")


def crowd(folder: Path, photographs: list[Scene]) -> None:
    for objects, annotators in ((500, 1), (5000, 1), (50, 5), (50, 50)):
        scene = crowded(objects, annotators)
        coco = write_set(folder / f"{objects}-{annotators}", [scene], 1, annotators=annotators)
        cost = run(["score", coco])
        each = cost.cpu_seconds / (objects * annotators) * 1000
        print(
            f"one image, {objects} objects, {annotators} annotators: {cost}; {each:.1f} ms a region"
        )


def main() -> None:
    parts = {part.__name__: part for part in (start, sam, workers, large, scale, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="photographs with seven or more outlines each")
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    photographs = list(scenes(arguments.coco))
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), photographs)


if __name__ == "__main__":
    main()
