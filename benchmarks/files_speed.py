"""Times reading and exporting files beside pycocotools and supervision.

python benchmarks/files_speed.py COCO_FILE [REGIONS...]

Each figure is the least CPU time of a few fresh processes, less their imports, and their peak
memory. The sets repeat the file's photographs that have seven objects. Linux only.
"""

import argparse
import contextlib
import io
import json
import multiprocessing
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

from workloads import REGIONS_EACH, scenes, write_set

import annograde
from annograde.connectors import open_source
from annograde.core import ReadOptions

Work = Callable[[], object]

_REPEATS = 3


def we_read(source: str) -> Work:
    return open_source([Path(source)], ReadOptions()).pull


def we_export(job: str) -> Work:
    export, (source, form) = annograde.export, job.split()
    return lambda: export(source, format=form, out="out", workers=0)


def pycocotools_reads(source: str) -> Work:
    from pycocotools.coco import COCO

    return lambda: COCO(source)


def supervision_reads(source: str) -> Work:
    from supervision import DetectionDataset

    if source == "yolo":
        places = ("yolo/images/train", "yolo/labels/train", "yolo/data.yaml")
        return lambda: DetectionDataset.from_yolo(*places)
    if source == "annotations":
        return lambda: DetectionDataset.from_pascal_voc("images", source)
    return lambda: DetectionDataset.from_coco("images", source)


def supervision_exports(source: str) -> Work:
    read = supervision_reads(source)
    return lambda: read().as_yolo("out/images", "out/labels", "out/data.yaml")  # type: ignore[attr-defined]


_JOBS = (
    ("read COCO polygons: annograde", we_read, "annotations.json"),
    ("read COCO polygons: pycocotools", pycocotools_reads, "annotations.json"),
    ("read COCO boxes: annograde", we_read, "boxes.json"),
    ("read COCO boxes: pycocotools", pycocotools_reads, "boxes.json"),
    ("read COCO boxes: supervision", supervision_reads, "boxes.json"),
    ("read YOLO boxes: annograde", we_read, "yolo"),
    ("read YOLO boxes: supervision", supervision_reads, "yolo"),
    ("read VOC boxes: annograde", we_read, "annotations"),
    ("read VOC boxes: supervision", supervision_reads, "annotations"),
    ("COCO boxes to YOLO: annograde", we_export, "boxes.json yolo"),
    ("COCO boxes to YOLO: supervision", supervision_exports, "boxes.json"),
    ("COCO polygons to YOLO: annograde", we_export, "annotations.json yolo-seg"),
    ("COCO polygons to COCO: annograde", we_export, "annotations.json coco"),
)


def measure(folder: Path, prepare: Callable[[str], Work], argument: str) -> tuple[float, float]:
    """The work's CPU seconds, and this process's peak megabytes."""
    os.chdir(folder)
    shutil.rmtree("out", ignore_errors=True)
    work = prepare(argument)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.process_time()
        kept = work()
        seconds = time.process_time() - start
    del kept
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return seconds, int(peak) / 1024


def report(name: str, folder: Path, prepare: Callable[[str], Work], argument: str) -> None:
    runs: list[tuple[float, float]] = []
    while len(runs) < _REPEATS and sum(seconds for seconds, _ in runs) < 10:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            runs.append(process.submit(measure, folder, prepare, argument).result())
    seconds, megabytes = min(runs)
    print(f"  {name:<44}{seconds:7.2f} s {megabytes:7,.0f} MB", flush=True)


def with_boxes(source: Path) -> None:
    """Give each polygon its box, and write the boxes alone to `boxes.json`.

    supervision is only given that file, since it builds a whole-image mask for every polygon.
    """
    document = json.loads(source.read_text())
    for entry in document["annotations"]:
        x, y = entry["segmentation"][0][::2], entry["segmentation"][0][1::2]
        box = [min(x), min(y), max(x) - min(x), max(y) - min(y)]
        entry |= {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        del entry["annotator"]
    source.write_text(json.dumps(document))
    for entry in document["annotations"]:
        del entry["segmentation"]
    source.with_name("boxes.json").write_text(json.dumps(document))


def write_voc(folder: Path) -> None:
    """The boxes as supervision writes Pascal VOC, in `annotations/`."""
    with contextlib.chdir(folder):
        supervision_reads("boxes.json")().as_pascal_voc(None, "annotations")  # type: ignore[attr-defined]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("regions", type=int, nargs="*", default=[20_000, 200_000])
    arguments = parser.parse_args()
    chosen = list(islice(scenes(arguments.coco), 50))
    for regions in arguments.regions:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "set"
            os.environ["ANNOGRADE_CACHE"] = f"{scratch}/cache"
            source = write_set(folder, chosen, regions // REGIONS_EACH)
            with_boxes(source)
            write_voc(folder)
            yolo = folder / "yolo"
            # These exports also fill the cache, as `score` would.
            for path in (source, folder / "boxes.json"):
                annograde.export(path, format="yolo", out=yolo, split="100", link=True, workers=0)
            print(f"{regions:,} regions, {source.stat().st_size >> 20} MB of COCO")
            for name, prepare, argument in _JOBS:
                report(name, folder, prepare, argument)


if __name__ == "__main__":
    main()
