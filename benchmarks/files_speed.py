"""Times reading and exporting files beside pycocotools and supervision. Linux only.

python benchmarks/files_speed.py COCO_FILE PART [SIZE...]

Each figure is the least CPU time of a few fresh processes, less their imports, and their peak
memory. Rivals take turns. The sets repeat the file's photographs that have seven objects.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from workloads import (
    REGIONS_EACH,
    Scene,
    scenes,
    write_clips,
    write_like_coco,
    write_pictures,
    write_set,
)

import annograde

Work = Callable[[], object]
Job = Callable[[], Work]
"""Imports what its work needs, and gives the work."""

_ROUNDS = 3
_ENOUGH_SECONDS = 50
_FRAMES = 10
_FEW_IMAGES = Path("few/annotations.json")


def we_inspect(source: Path) -> Work:
    return partial(annograde.inspect, source)


def we_read(source: Path) -> Work:
    from annograde.connectors import open_source
    from annograde.core import ReadOptions

    return open_source(source, ReadOptions()).pull


def we_export(source: Path, split: str, *, cached: bool = False) -> Work:
    export = partial(annograde.export, format="yolo", split=split, workers=0)
    export(_FEW_IMAGES, dry_run=True)  # The libraries load on first use.
    if not cached:
        shutil.rmtree(os.environ["ANNOGRADE_CACHE"], ignore_errors=True)
    return partial(export, source, out="out")


def pycocotools_reads(source: Path) -> Work:
    from pycocotools.coco import COCO

    return partial(COCO, source)


def supervision_exports(source: Path) -> Work:
    from supervision import DetectionDataset

    return lambda: DetectionDataset.from_coco("images", str(source)).as_yolo(
        "out/images", "out/labels", "out/data.yaml"
    )


def measure(job: Job) -> tuple[float, float]:
    """The work's CPU seconds, with the freeing of its result, and this process's peak megabytes."""
    shutil.rmtree("out", ignore_errors=True)
    work = job()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.process_time()
        work()
        seconds = time.process_time() - start
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return seconds, int(peak) / 1024


def race(title: str, jobs: Mapping[str, Job]) -> None:
    """Print each job's cost, and its ratio to the first's."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(_ROUNDS):
        for name, job in jobs.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[name].append(process.submit(measure, job).result())
        if sum(seconds for own in runs.values() for seconds, _ in own) > _ENOUGH_SECONDS:
            break
    print(title)
    first_seconds, first_megabytes = min(next(iter(runs.values())))
    for name, own in runs.items():
        seconds, megabytes = min(own)
        print(
            f"  {name:<34}{seconds:7.2f} s ({seconds / first_seconds:.2f})"
            f"{megabytes:7,.0f} MB ({megabytes / first_megabytes:.2f})",
            flush=True,
        )


def inspect(chosen: list[Scene], regions: int = 860_000) -> None:
    for shapes in ("boxes", "polygons"):
        images = regions // REGIONS_EACH
        source = write_like_coco(Path(), chosen, images, polygons=shapes == "polygons")
        race(
            f"{regions:,} {shapes}, {source.stat().st_size >> 20} MB",
            {
                "pycocotools": partial(pycocotools_reads, source),
                "inspect": partial(we_inspect, source),
            },
        )


def export(chosen: list[Scene], regions: int = 20_000) -> None:
    """Only a split needs pixels, to keep copies together. `score` leaves those in the cache."""
    images = regions // REGIONS_EACH
    write_pictures(Path("images"), chosen, images)
    source = write_like_coco(Path(), chosen, images, polygons=False).rename("boxes.json")
    race(
        f"{regions:,} boxes as YOLO",
        {
            "supervision": partial(supervision_exports, source),
            "export": partial(we_export, source, "100"),
            "export, split 80/20": partial(we_export, source, "80/20"),
            "export, split 80/20, cached": partial(we_export, source, "80/20", cached=True),
        },
    )


def growth(chosen: list[Scene], regions: int = 860_000) -> None:
    """The images are light, to spare the disk."""
    jobs: dict[str, Job] = {}
    for number in (regions // 10, regions):
        folder, images = Path(str(number)), number // REGIONS_EACH
        write_pictures(folder / "images", chosen, images, quality=5)
        source = write_like_coco(folder, chosen, images, polygons=False)
        jobs[f"{number:,} boxes"] = partial(we_export, source, "100")
    race("export as YOLO", jobs)


def clips(_: list[Scene], count: int = 1000) -> None:
    for title, one_file in (("a COCO file each", False), ("one COCO file", True)):
        jobs: dict[str, Job] = {}
        for number in (count // 10, count):
            write_clips(folder := Path(title, str(number)), number, _FRAMES, one_file=one_file)
            jobs[f"{number:,} clips"] = partial(we_read, folder)
        race(f"clips of {_FRAMES} frames, {title}", jobs)


def main() -> None:
    parts = {part.__name__: part for part in (inspect, export, growth, clips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("sizes", type=int, nargs="*", help="in regions, or in clips")
    arguments = parser.parse_args()
    chosen = list(scenes(arguments.coco))
    for size in [[size] for size in arguments.sizes] or [[]]:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            os.environ["ANNOGRADE_CACHE"] = f"{scratch}/cache"
            write_set(_FEW_IMAGES.parent, chosen, 5)
            parts[arguments.part](chosen, *size)


if __name__ == "__main__":
    main()
