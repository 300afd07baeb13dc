"""A real FiftyOne on a real MongoDB, kept apart from the user's own.

FiftyOne reads its settings when first imported, so tests take the module from the `fiftyone`
fixture and never import it at the top of a file. Child processes inherit the settings.
"""

import atexit
import importlib
import importlib.util
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

from annograde.core import Box, Polygon
from support.processes import TOOLS, free_port, listening, running, wait_for
from support.scenes import OBJECT, SIZE, scene


@contextmanager
def isolated_fiftyone(folder):
    """Start MongoDB on loopback, keep all of FiftyOne's files in `folder`, and give the module."""
    assert "fiftyone" not in sys.modules, "FiftyOne was imported before it was configured"
    package = Path(importlib.util.find_spec("fiftyone").submodule_search_locations[0])
    bundled = package / "db" / "bin" / "mongod"
    program = bundled if bundled.exists() else TOOLS / "mongodb" / "bin" / "mongod"
    assert program.exists(), "MongoDB is not installed: run scripts/setup-servers"
    port = free_port()
    (folder / "database").mkdir()
    command = [program, "--dbpath", folder / "database", "--bind_ip", "127.0.0.1", "--port", port]
    settings = {
        "FIFTYONE_DATABASE_URI": f"mongodb://127.0.0.1:{port}",
        "FIFTYONE_DO_NOT_TRACK": "true",
        "FIFTYONE_SHOW_PROGRESS_BARS": "false",
        "FIFTYONE_ALLOW_LEGACY_ORCHESTRATORS": "true",
        "FIFTYONE_CONFIG_PATH": str(folder / "config.json"),
        "FIFTYONE_APP_CONFIG_PATH": str(folder / "app_config.json"),
        "FIFTYONE_PLUGINS_DIR": str(folder / "plugins"),
        "FIFTYONE_DEFAULT_DATASET_DIR": str(folder / "datasets"),
    }
    with (
        running([*command, "--nounixsocket", "--wiredTigerCacheSizeGB", 1], folder / "mongod.log"),
        mock.patch.dict(os.environ, settings),
    ):
        wait_for(lambda: listening(port), what="MongoDB")
        module = importlib.import_module("fiftyone")
        try:
            yield module
        finally:
            # At exit FiftyOne would wait half a minute for the database that we are stopping.
            atexit.unregister(module.core.odm.database._delete_non_persistent_datasets_if_allowed)


@pytest.fixture(scope="session")
def fiftyone(tmp_path_factory):
    with isolated_fiftyone(tmp_path_factory.mktemp("fiftyone")) as module:
        yield module


def new_dataset(fo, folder, *samples):
    """A dataset with one picture of `scene` for each dict of fields, named 0.png and up."""
    folder.mkdir(exist_ok=True)
    for number in range(len(samples)):
        Image.fromarray(scene(OBJECT, _landmark(number), seed=number)).save(
            folder / f"{number}.png"
        )
    dataset = fo.Dataset()
    dataset.add_samples([fo.Sample(folder / f"{i}.png", **s) for i, s in enumerate(samples)])
    return dataset


def _landmark(number):
    """A patch along the lower edge, so that no picture is a copy of another."""
    return Box(20 * (number % 12), 145, 20, 15)


def polylines(fo, *polygons, **attributes):
    """A Polylines field of polygons given in the pixels of `scene`, or of ready labels."""
    return fo.Polylines(
        polylines=[
            polyline(fo, each, **attributes) if isinstance(each, Polygon) else each
            for each in polygons
        ]
    )


def polyline(fo, polygon, **attributes):
    points = [(ring / SIZE).tolist() for part in polygon.parts for ring in part]
    return fo.Polyline(points=points, **{"label": "disc", "closed": True, **attributes})


def keywords(fo, **by_annotator):
    """A Classifications field with each annotator's keywords, given as one string."""
    return fo.Classifications(
        classifications=[
            fo.Classification(label=word, annotator=name)
            for name, words in by_annotator.items()
            for word in words.split()
        ]
    )


@contextmanager
def fiftyone_app(folder):
    """Serve the App on loopback, and give its address. It keeps small files in its home folder."""
    port = free_port()
    package = Path(sys.modules["fiftyone"].__file__).parent
    command = [sys.executable, package / "server" / "main.py", "--address", "127.0.0.1"]
    env = {"HOME": str(folder), "ANNOGRADE_CACHE": str(folder / "cache")}
    with running([*command, "--port", port], folder / "app.log", env):
        wait_for(lambda: listening(port), what="the FiftyOne App")
        yield f"http://127.0.0.1:{port}"


def demo_export(folder):
    """Write the demo's photographs and generated work as a Label Studio export; return its file."""
    from annograde._demo.annotations import generate_tasks
    from annograde._demo.photographs import photographs

    pictures = photographs()
    (folder / "images").mkdir()
    for picture in pictures:
        Image.fromarray(picture.pixels).save(folder / "images" / picture.name)
    (folder / "export.json").write_text(json.dumps(generate_tasks(pictures)))
    return folder / "export.json"
