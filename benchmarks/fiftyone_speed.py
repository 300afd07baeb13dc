"""Time the FiftyOne connector against iteration over samples, and the operator against the CLI.

    python benchmarks/fiftyone_speed.py connector [--samples 5000] [--shapes boxes masks polylines]
    python benchmarks/fiftyone_speed.py operator [--samples 5000]

It makes its datasets in the database that FiftyOne is configured with, and deletes them.
"""

import argparse
import io
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fiftyone as fo
import httpx
import numpy as np
from PIL import Image
from skimage import data

from annograde.connectors.fiftyone import FiftyOneSource, create_dataset
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Ellipse,
    Finding,
    ImageRecord,
    ImageResult,
    LocalImage,
    Mask,
    Polygon,
    Push,
    ReadOptions,
    Region,
    RegionResult,
    Shape,
    Window,
    no_progress,
    rasterise,
)

COINS = [(335, 44, 29), (155, 51, 23), (215, 51, 22), (277, 52, 20), (44, 54, 22), (100, 56, 19)]
COINS += [(271, 119, 25), (45, 124, 21), (206, 124, 20), (337, 125, 19)]
GRID = """query($d: String!) {
    samples(dataset: $d, view: [], first: 20) {
        ... on SampleItemStrConnection { edges { cursor } }
    }
}"""
SCORES = ("quality", "fit", "edge", "matting", "points", "size")
SHAPES: dict[str, Callable[[Ellipse], Shape]] = {
    "boxes": lambda coin: Box.from_bounds(coin.bounds),
    "masks": lambda coin: Mask.from_bits(
        rasterise(coin, w := Window.around(coin.bounds)), w.bounds
    ),
    "polylines": lambda coin: Polygon.from_rings(coin.outline[::5]),
}


@contextmanager
def coins(samples: int, shape: str, folder: Path) -> Iterator[Any]:
    """A dataset of one photograph in many files, each with ten labels of its own."""
    photograph = io.BytesIO()
    Image.fromarray(data.coins()).convert("RGB").save(photograph, "JPEG")
    random = np.random.default_rng(0)
    records = []
    for i in range(samples):
        (folder / f"{i}.jpg").write_bytes(photograph.getvalue() + str(i).encode())
        drawn = [Ellipse(*np.add((x, y, r, r), random.normal(0, 2, 4))) for x, y, r in COINS]
        regions = tuple(Region(str(n), SHAPES[shape](coin), "coin") for n, coin in enumerate(drawn))
        work = (Annotation(regions=regions),)
        records.append(ImageRecord(f"{i}.jpg", work, LocalImage(folder / f"{i}.jpg")))
    dataset = create_dataset(folder.name, Dataset(tuple(records)), no_progress).dataset
    try:
        yield dataset
    finally:
        dataset.delete()


def made_up_results(records: tuple[ImageRecord, ...]) -> Push:
    """Every default field. A fifth of the regions are flagged, and have a suggestion."""
    random = np.random.default_rng(0)
    suggestion = Polygon.from_rings(Ellipse(500, 500, 90, 90).outline[::5])
    loose = Finding("misplaced", 0.9, "too loose", suggestion=suggestion)
    images = []
    for record in records:
        regions = []
        for work, region in record.regions():
            scores = dict(zip(SCORES, random.random(len(SCORES)).tolist(), strict=True))
            regions.append(
                RegionResult(work, region, scores, "poor", "too loose", findings=(loose,))
                if scores["quality"] < 0.2
                else RegionResult(work, region, scores, "good")
            )
        qualities = [region.scores["quality"] for region in regions]
        fields = {"quality_min": min(qualities), "quality_mean": float(np.mean(qualities))}
        fields["flagged"] = sum(region.flagged for region in regions)
        images.append(ImageResult(record, tuple(regions), fields))
    return Push(images, ("quality_min", "quality_mean", "flagged"), (*SCORES, "grade", "reason"))


def iterate(dataset: Any, field: str) -> None:
    for sample in dataset.select_fields(field):
        assert len(sample[field][field]) == len(COINS)


def autosave(dataset: Any, field: str, push: Push) -> None:
    """The scores alone: no suggestions, indexes or saved views."""
    samples = dataset.select_fields([field, *(f"ag_{name}" for name in push.image_fields)])
    for sample, image in zip(samples.iter_samples(autosave=True), push.images, strict=True):
        for label, result in zip(sample[field][field], image.regions, strict=True):
            values = {**result.scores, "grade": result.grade, "reason": result.reason}
            for name, value in values.items():
                label[f"ag_{name}"] = value
        for name, value in image.fields.items():
            sample[f"ag_{name}"] = value


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_connector(dataset: Any, shape: str) -> None:
    field = "polylines" if shape == "polylines" else "detections"
    source = FiftyOneSource(dataset, ReadOptions())
    push = made_up_results(source.pull().images)
    times = {"pull": (seconds(source.pull), seconds(iterate, dataset, field))}
    ours, again = seconds(source.push, push), seconds(source.push, push)
    source.clean()
    for name in push.image_fields:
        dataset.add_sample_field(f"ag_{name}", fo.FloatField)
    times["push"] = ours, seconds(autosave, dataset, field, push)
    for job, (ours, theirs) in times.items():
        print(
            f"{shape} {job}: {ours:.2f} s against {theirs:.1f} s, {theirs / ours:.1f} times faster"
        )
    print(f"{shape} push of unchanged scores: {again:.2f} s")


@contextmanager
def app(env: dict[str, str]) -> Iterator[httpx.Client]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    main = Path(fo.__file__).parent / "server" / "main.py"
    command = [sys.executable, str(main), "--address", "127.0.0.1", "--port", str(port)]
    with (
        subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/operators")
                    break
                time.sleep(0.5)
            yield client
        finally:
            server.terminate()


def time_operator(dataset: Any, folder: Path) -> None:
    """Each side starts with an empty cache and no scores."""
    command = [sys.executable, "-m", "annograde"]
    env = os.environ | {"FIFTYONE_PLUGINS_DIR": str(folder / "plugins")}

    def annograde(*words: str) -> None:
        cache = {"ANNOGRADE_CACHE": str(folder / "cache-1")}
        subprocess.run([*command, *words], env=env | cache, check=True, stdout=subprocess.DEVNULL)

    annograde("plugin", "install")
    by_command = seconds(annograde, "score", f"fiftyone:{dataset.name}", "--push")
    annograde("clean", f"fiftyone:{dataset.name}")
    with (
        app(env | {"ANNOGRADE_CACHE": str(folder / "cache-2")}) as client,
        ThreadPoolExecutor() as pool,
    ):

        def load_grid() -> None:
            reply = client.post("/graphql", json={"query": GRID, "variables": {"d": dataset.name}})
            assert len(reply.json()["data"]["samples"]["edges"]) == 20

        def score() -> None:
            request = {
                "operator_uri": "annograde/score",
                "dataset_name": dataset.name,
                "params": {},
            }
            assert "Graded" in client.post("/operators/execute/generator", json=request).text

        idle = [seconds(load_grid) for _ in range(10)]
        job, busy = pool.submit(seconds, score), []
        while not job.done():
            busy.append(seconds(load_grid))
            time.sleep(1)
    by_operator = job.result()
    print(
        f"operator {by_operator:.1f} s, command {by_command:.1f} s: {by_operator / by_command:.2f}"
    )
    median, high, worst = np.percentile(busy, [50, 95, 100])
    print(
        f"a page of the grid: {np.median(idle):.2f} s idle; meanwhile a median of {median:.2f} s, "
        f"{high:.2f} s at the 95th percentile, {worst:.2f} s at worst"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["connector", "operator"])
    parser.add_argument("--samples", type=int, default=5000)
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    options = parser.parse_args()
    for shape in options.shapes if options.what == "connector" else options.shapes[-1:]:
        with (
            tempfile.TemporaryDirectory() as folder,
            coins(options.samples, shape, Path(folder)) as dataset,
        ):
            if options.what == "connector":
                time_connector(dataset, shape)
            else:
                time_operator(dataset, Path(folder))


if __name__ == "__main__":
    main()
