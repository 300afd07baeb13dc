"""Carrying out a plan, and recording it in the manifest."""

import json
from collections import deque
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from annograde.connectors import EXPORT_FORMATS, MANIFEST, TOOL
from annograde.core import InputError, ItemError, Progress

from .edits import Correction, State
from .filters import Filters
from .folder import ExportFolder, written
from .images import place
from .plan import Plan
from .result import Exclusion, ExportResult
from .threads import in_threads

MANIFEST_VERSION = 1

_COUNTS = (
    *("images_kept", "images_lost", "regions_kept", "regions_lost"),
    *("objects_outvoted", "classes_outvoted", "classes_tied"),
)


def manifest_head(filters: Filters, sources: Sequence[Path], **settings: Any) -> dict[str, Any]:
    """What the manifest says of the tool and the settings."""
    keep = filters.keep
    return {
        "tool": TOOL,
        "tool_version": version("annograde"),
        "format_version": MANIFEST_VERSION,
        "sources": sources,
        "settings": {
            "min_quality": filters.min_quality,
            "keep_top": filters.keep_top,
            "min_agreement": filters.min_agreement,
            "labels": None if filters.labels is None else sorted(filters.labels),
            "annotators": None if filters.annotators is None else sorted(filters.annotators),
            "keep": keep and getattr(keep, "__qualname__", type(keep).__name__),
            "drop": filters.drop,
            "choose": filters.choose,
            "vote": filters.vote,
            "filter_held_out": filters.filter_held_out,
            **settings,
        },
    }


def rehearse(plan: Plan) -> None:
    """Run the writer for its count of changes, and discard what it gives."""
    deque(EXPORT_FORMATS[plan.format].write(plan.chosen), maxlen=0)


def write(
    plan: Plan,
    result: ExportResult,
    out: ExportFolder,
    head: dict[str, Any],
    *,
    link: bool,
    progress: Progress,
) -> None:
    """Write the images, the labels and the manifest, whole or not at all."""
    form, samples = EXPORT_FORMATS[plan.format], plan.chosen.samples
    paths = [form.image_path(sample) for sample in samples]
    with out.drafted() as draft:

        @cache
        def made(folder: str) -> Path:
            (draft / folder).mkdir(parents=True, exist_ok=True)
            return draft / folder

        def target(name: str) -> Path:
            folder, _, file = name.rpartition("/")
            return made(folder) / file

        def put(at: int) -> tuple[str, str]:
            image, name = samples[at].image, str(paths[at])
            try:
                return name, place(image, plan.facts[at], target(name), link=link)
            except ItemError as error:
                raise InputError(f"{image.record.name}: {error}; nothing was written") from error

        placed = [at for at, path in enumerate(paths) if path]
        files = dict(in_threads(put, placed, "Copying images", progress))
        files |= {name: written(target(name), content) for name, content in form.write(plan.chosen)}
        manifest = head | {
            "format": plan.format,
            "counts": {name: getattr(result, name) for name in _COUNTS},
            "classes": plan.chosen.classes,
            "changes": result.changes,
            "problems": list(map(str, result.problems)),
            "images": [
                {"image": sample.image.record.name, "file": path, "split": sample.split}
                for sample, path in zip(samples, paths, strict=True)
            ],
            "exclusions": list(map(_filled, result.excluded)),
            "corrections": list(map(_filled, result.corrected)),
            "unapplied": list(map(str, result.unapplied)),
            "files": files,
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1, default=str))


def _filled(entry: Exclusion | Correction | State) -> dict[str, Any]:
    return {
        key: _filled(value) if isinstance(value, State) else value
        for key, value in entry._asdict().items()
        if value is not None
    }
