"""The operator that writes a training set."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fiftyone.operators import types

import annograde
from annograde.connectors import EXPORT_FORMATS, MANIFEST
from annograde.core import AnnogradeError, Progress

from .forms import ask_audit, ask_reading, auditing, choices, reading
from .job import LABELS, Context, Job, Outcome, in_the_forms_words
from .targets import ask_target, target

_DROPS = {
    "image": "Leave out its whole image",
    "region": "Leave out only the region",
    "ignore": "Mark it as one to ignore",
}
_SETTINGS = ("format", "fix", "min_quality", "drop", "split", "filter_held_out")
_MOST_LABELS_LISTED = 8

# The App waits while a form is filled in, so its preview is bounded.
_PREVIEW_IMAGES = 1000
_PREVIEW_SECONDS = 5


class Export(Job):
    """Write a training set, as reviewers decided. Labels that a view hides count as rejected."""

    key, label, icon = "export", "Export a training set", "upload"

    def fill_form(self, ctx: Context, form: Any) -> None:
        ask_target(ctx, form, never_a_review=True)
        if ctx.request_params.get("target") == "inputs":  # Not when the form is only validated.
            _show_preview(ctx, form)
        hint = "Runs the audit. Reviewers' decisions are followed with or without it."
        form.bool(
            "fix", default=False, label=LABELS["fix"], description=hint, view=types.CheckboxView()
        )
        if ctx.params.get("fix"):
            ask_audit(ctx, form)
        form.float("min_quality", min=0, max=1, label=LABELS["min_quality"])
        drops = choices(_DROPS, types.Dropdown())
        form.enum("drop", list(_DROPS), default="image", label=LABELS["drop"], view=drops)
        formats = choices({name: name for name in EXPORT_FORMATS}, types.Dropdown())
        form.enum(
            "format", list(EXPORT_FORMATS), default="coco", label=LABELS["format"], view=formats
        )
        form.str("split", label=LABELS["split"], description="Such as 80/10/10.")
        form.bool(
            "filter_held_out",
            default=False,
            label=LABELS["filter_held_out"],
            view=types.CheckboxView(),
        )
        where = "On the App's machine."
        form.str("out", default=_usual_folder(ctx), label=LABELS["out"], description=where)
        if os.path.exists(_folder(ctx) / MANIFEST) and not ctx.params.get("dry_run"):  # noqa: PTH110
            form.view("replaces", types.Warning(label="This replaces the export in that folder."))
        form.bool("dry_run", default=False, label="Only count", view=types.CheckboxView())
        ask_reading(ctx, form, "scoring")

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        result = _export(ctx, None if ctx.params.get("dry_run") else _folder(ctx), progress)
        return Outcome(_summary(result), result.problems)


def _export(ctx: Context, folder: Path | None, progress: Progress) -> annograde.ExportResult:
    """With no folder, only count."""
    given = {name: ctx.params.get(name) for name in _SETTINGS}
    settings = {name: value for name, value in given.items() if value not in (None, "")}
    settings.setdefault("format", "coco")
    return annograde.export(
        target(ctx, never_a_review=True),
        out=folder,
        dry_run=folder is None,
        progress=progress,
        **settings,
        **(auditing(ctx) if settings.get("fix") else {}),
        **reading(ctx, "scoring"),
    )


def _folder(ctx: Context) -> Path:
    typed = (ctx.params.get("out") or "").strip() or _usual_folder(ctx)
    return Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111 (it takes a half-typed "~na")


def _usual_folder(ctx: Context) -> str:
    return f"~/annograde-exports/{ctx.dataset.slug}"


def _show_preview(ctx: Context, form: Any) -> None:
    deadline = time.monotonic() + _PREVIEW_SECONDS

    def give_up_when_late(stage: str, done: int, total: int) -> None:
        if time.monotonic() > deadline or total > _PREVIEW_IMAGES:
            raise TimeoutError

    lines = ["Counting would take a while. Tick 'Only count' to see the counts first."]
    try:
        with suppress(TimeoutError):
            if not ctx.params.get("fix"):
                lines = _summary(_export(ctx, None, give_up_when_late))
    except AnnogradeError as error:
        lines = [str(error)]
    form.message("preview", in_the_forms_words(" ".join(lines)))


def _summary(result: annograde.ExportResult) -> list[str]:
    losses = sorted(result.labels.items(), key=lambda item: -item[1].lost)[:_MOST_LABELS_LISTED]
    lost = ", ".join(f"{name} {t.lost:,} of {t.kept + t.lost:,}" for name, t in losses if t.lost)
    changes = [f"{count:,} {what}" for what, count in result.changes.items() if count]
    return [result.summary(), *([f"Lost: {lost}."] if lost else []), *changes, *result.notes]
