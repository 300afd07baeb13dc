"""The operator that writes a training set."""

import time
from pathlib import Path
from typing import Any

from fiftyone.operators import types

import annograde
from annograde.connectors import EXPORT_FORMATS
from annograde.core import AnnogradeError, Progress

from .forms import ask_reading, choices, reading, say_target
from .job import Context, Job, Outcome, grid_view

_DROPS = {
    "image": "Leave out its whole image",
    "region": "Leave out only the region",
    "ignore": "Mark it as one to ignore",
}
_SETTINGS = ("format", "min_quality", "drop", "split", "filter_held_out")
_MOST_LABELS_LISTED = 8

# The App waits while a form is filled in, so its preview is bounded.
_PREVIEW_IMAGES = 1000
_PREVIEW_SECONDS = 5


class Export(Job):
    """Write the grid's images as a training set. Labels that the view hides count as rejected."""

    key, label, icon = "export", "Export a training set", "upload"

    def fill_form(self, ctx: Context, form: Any) -> None:
        say_target(ctx, form)
        if ctx.request_params.get("target") == "inputs":  # Not when the form is only validated.
            _show_preview(ctx, form)
        form.float("min_quality", min=0, max=1, label="Reject regions of quality below")
        drops = choices(_DROPS, types.Dropdown())
        form.enum("drop", list(_DROPS), default="image", label="For a rejected region", view=drops)
        formats = choices({name: name for name in EXPORT_FORMATS}, types.Dropdown())
        form.enum("format", list(EXPORT_FORMATS), default="coco", label="Format", view=formats)
        form.str("split", label="Split, such as 80/10/10")
        form.bool(
            "filter_held_out",
            default=False,
            label="Filter the dataset's own val and test too",
            view=types.CheckboxView(),
        )
        form.str("out", default=_usual_folder(ctx), label="Folder, on the App's machine")
        form.bool("dry_run", default=False, label="Only count", view=types.CheckboxView())
        ask_reading(ctx, form, "scoring")

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        folder = Path((ctx.params.get("out") or "").strip() or _usual_folder(ctx))
        result = _export(ctx, None if ctx.params.get("dry_run") else folder, progress)
        return Outcome(_summary(result), result.problems)


def _export(ctx: Context, folder: Path | None, progress: Progress) -> annograde.ExportResult:
    """With no folder, only count."""
    given = {name: ctx.params.get(name) for name in _SETTINGS}
    settings = {name: value for name, value in given.items() if value not in (None, "")}
    settings.setdefault("format", "coco")
    return annograde.export(
        grid_view(ctx),
        out=folder and folder.expanduser().absolute(),
        dry_run=folder is None,
        progress=progress,
        **settings,
        **reading(ctx, "scoring"),
    )


def _usual_folder(ctx: Context) -> str:
    return f"~/annograde-exports/{ctx.dataset.slug}"


def _show_preview(ctx: Context, form: Any) -> None:
    deadline = time.monotonic() + _PREVIEW_SECONDS

    def give_up_when_late(stage: str, done: int, total: int) -> None:
        if time.monotonic() > deadline or total > _PREVIEW_IMAGES:
            raise TimeoutError

    try:
        lines = _summary(_export(ctx, None, give_up_when_late))
    except TimeoutError:
        lines = ["Counting would take a while. Tick 'Only count' to see the counts first."]
    except AnnogradeError as error:
        lines = [str(error)]
    form.message("preview", " ".join(lines))


def _summary(result: annograde.ExportResult) -> list[str]:
    losses = sorted(result.labels.items(), key=lambda item: -item[1].lost)[:_MOST_LABELS_LISTED]
    lost = ", ".join(f"{name} {t.lost:,} of {t.kept + t.lost:,}" for name, t in losses if t.lost)
    changes = [f"{count:,} {what}" for what, count in result.changes.items() if count]
    return [result.summary(), *([f"Lost: {lost}."] if lost else []), *changes, *result.notes]
