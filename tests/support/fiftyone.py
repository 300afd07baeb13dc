"""A real FiftyOne on a real MongoDB, kept apart from the user's own.

FiftyOne reads its settings when first imported, so tests take the module from the `fiftyone`
fixture and never import it at the top of a file. Child processes inherit the settings.
"""

import atexit
import importlib
import importlib.util
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from support.processes import TOOLS, free_port, listening, running, wait_for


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
