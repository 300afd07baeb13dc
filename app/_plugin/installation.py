"""Making the plugin known to FiftyOne, which looks for plugins only in a folder of its own."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import annograde.connectors.fiftyone  # noqa: F401  It names the extra if that is missing.

# isort: split
import fiftyone as fo
import yaml

from annograde.core import InputError, written_whole

from .deciding import Drop, Fine, Fix, Undecide
from .export import Export
from .job import PLUGIN
from .operators import Agree, Audit, Clean, Import, Score, Tag
from .panel import QualityPanel

_OPERATORS = (Score, Audit, Agree, Fine, Fix, Drop, Undecide, Tag, Export, Import, Clean)

# FiftyOne runs this file again on nearly every request, but imports a package only once.
_SHIM = '''"""Written by `annograde plugin install`. The plugin's code is in that package."""

from annograde._plugin import register

__all__ = ["register"]
'''


def register(plugin: Any) -> None:
    """What FiftyOne calls to load the plugin."""
    for operator in (*_OPERATORS, QualityPanel):
        plugin.register(operator)


def install() -> Path:
    """Write the plugin's two files into FiftyOne's plugins folder, and return their folder."""
    folder = Path(fo.config.plugins_dir, PLUGIN)
    shim = folder / "__init__.py"
    if shim.exists() and b"annograde._plugin" not in shim.read_bytes():
        raise InputError(f"{folder}: holds another plugin; move it away first")
    manifest = {
        "name": PLUGIN,
        "version": version("annograde"),
        "description": "Score regions, compare annotators, and export a clean training set.",
        "operators": [operator().name for operator in _OPERATORS],
        "panels": [QualityPanel().name],
    }
    for path, text in ((shim, _SHIM), (folder / "fiftyone.yml", yaml.safe_dump(manifest))):
        with written_whole(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return folder
