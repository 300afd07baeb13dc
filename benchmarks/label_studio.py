"""Times pulling from and pushing to a real Label Studio, and decoding brush masks.

python benchmarks/label_studio.py
"""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from label_studio_sdk.converter import brush
from scipy import ndimage
from turns import ROUNDS, in_turns

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import annograde
from annograde._engine.run import to_push
from annograde._engine.settings import ScoreSettings
from annograde.connectors.label_studio import LabelStudioProject
from annograde.connectors.label_studio._masks import decode_brush
from annograde.core import Box, ReadOptions
from support.label_studio import TOKEN, LabelStudio, Project, on_sqlite, region
from support.scenes import outline

TASKS = 500
PUSHED_TASKS = 100


def fastest(runs: dict[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Each one's least time, taking turns."""
    timings = (partial(timeit, run, setup=gc.enable, number=1) for run in runs.values())
    return dict(zip(runs, in_turns(*timings, rounds=rounds).min(axis=1).tolist(), strict=True))


def filled(server: LabelStudio, tasks: int) -> Project:
    """A project in which two people have each drawn two boxes and a polygon on every task."""
    project = server.project()
    data = {"image": project.image()}

    def work(name: str, shift: float) -> object:
        shapes = [Box(5 + shift, 5, 40, 30), Box(180, 110, 40, 30 + shift), outline(shift=shift)]
        return project.work(*(region(s, str(i)) for i, s in enumerate(shapes)), by=name)

    project.add(
        *(
            {"data": data, "annotations": [work("A", i / tasks), work("B", 2 + i / tasks)]}
            for i in range(tasks)
        )
    )
    return project


def pulling(server: LabelStudio) -> None:
    project = filled(server, TASKS)
    lean = {
        "include": "id,data,annotations.id,annotations.result,annotations.completed_by",
        "expand": "annotations",
        "review": True,
    }

    def listing(page_size: int, **query: object) -> Callable[[], object]:
        pages = range(1, TASKS // page_size + 1)
        return lambda: [project.tasks(page=n, page_size=page_size, **query) for n in pages]

    seconds = fastest(
        {
            "listing, all fields, 500 a page": listing(500),
            "JSON export": project.export,
            "listing, fewest fields, 500 a page": listing(500, **lean),
            "listing, fewest fields, one page": listing(TASKS, **lean),
            "annograde": lambda: LabelStudioProject(project.address, ReadOptions()).pull(),
        }
    )
    bare = min(took for name, took in seconds.items() if name != "annograde")
    print(f"Pulling {TASKS:,} tasks, each with two annotations of three regions")
    for name, took in seconds.items():
        print(f"  {name:36} {took:5.2f} s  {took / bare:.2f} times the fastest bare listing")


def pushing(server: LabelStudio) -> None:
    project = filled(server, PUSHED_TASKS)
    source, settings = LabelStudioProject(project.address, ReadOptions()), ScoreSettings()
    for name in ("First push", "Second push"):
        before = {number: task["updated_at"] for number, task in project.tasks().items()}
        results = to_push(annograde.score(source).images, settings)
        started = time.perf_counter()
        source.push(results)
        took = time.perf_counter() - started
        changed = sum(task["updated_at"] != before[n] for n, task in project.tasks().items())
        print(f"{name}: {changed} of {PUSHED_TASKS} tasks changed on the server, in {took:.1f} s")
    task_id, task = next(iter(project.tasks().items()))
    bare = fastest(
        {"": lambda: server.api("PATCH", f"/api/tasks/{task_id}/", {"data": task["data"]})}
    )
    print(f"  {PUSHED_TASKS} bare, unchecked writes would take {PUSHED_TASKS * bare['']:.1f} s")


def decoding() -> None:
    rows, columns = np.ogrid[:3000, :4000]
    disc = np.hypot(rows - 1500, columns - 2000) < 600
    noise = ndimage.zoom(np.random.default_rng(0).random((375, 500)) > 0.5, 8, order=0)
    for name, bits in {"disc": disc, "ragged mask": noise}.items():
        rle = brush.mask2rle(bits.astype(np.uint8) * 255)
        ours, theirs = fastest(
            {
                "ours": lambda r=rle: decode_brush(r, (4000, 3000)),
                "theirs": lambda r=rle: brush.decode_rle(r),
            },
            rounds=2,
        ).values()
        print(
            f"Brush, 12 MP {name}: {ours:.3f} s; the SDK {theirs:.3f} s, {theirs / ours:.0f} times"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, on_sqlite(Path(folder)) as server:
        os.environ.update(LABEL_STUDIO_API_KEY=TOKEN, ANNOGRADE_CACHE=f"{folder}/cache")
        pulling(server)
        pushing(server)
    decoding()


if __name__ == "__main__":
    main()
