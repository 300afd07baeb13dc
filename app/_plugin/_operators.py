"""The operators that score, compare, tag, import and clean."""

import functools
from typing import Any

from fiftyone.operators import types

import annograde
from annograde.connectors.fiftyone import (
    ACCEPTED,
    check_new_name,
    last_reading,
    scored_fields,
    tag_below,
)
from annograde.core import InputError, Progress, WriteReport, counted

from ._forms import ask_reading, reading, say_target
from ._job import Context, Job, Outcome, grid_view

_THRESHOLD, _TAG = 0.7, "review"


class Score(Job):
    """Score each region in the grid against its pixels and its peers."""

    key, label, icon = "score", "Score regions", "grading"

    def fill_form(self, ctx: Context, form: Any) -> None:
        say_target(ctx, form)
        ask_reading(ctx, form, "scoring")

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        options = reading(ctx, "scoring")
        result = annograde.score(grid_view(ctx), push=True, progress=progress, **options)
        lines = [_scored(result), *result.dataset.notes, *_notes(result.pushed)]
        return Outcome(lines, result.problems, [ctx.ops.reload_dataset])


class Agree(Job):
    """Measure how far annotators agree, and add consensus labels. Reads no pixels."""

    key, label, icon = "agree", "Measure agreement", "groups"

    def fill_form(self, ctx: Context, form: Any) -> None:
        say_target(ctx, form)
        ask_reading(ctx, form, "agreement")

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        options = reading(ctx, "agreement")
        result = annograde.agree(grid_view(ctx), push=True, progress=progress, **options)
        shared = [i.fields["agreement"] for i in result.images if "agreement" in i.fields]
        line = "No image has two annotators. Name their fields, or the attribute that names them."
        if shared:
            mean = sum(shared) / len(shared)
            line = f"Mean agreement is {mean:.2f}, over {counted(len(shared), 'image')}."
        lines = [line, *result.dataset.notes, *_notes(result.pushed)]
        return Outcome(lines, result.problems, [ctx.ops.reload_dataset])


class Tag(Job):
    """Tag the regions in the grid whose quality is below a threshold."""

    key, label, icon = "tag", "Tag by threshold", "sell"

    def fill_form(self, ctx: Context, form: Any) -> None:
        if not scored_fields(ctx.dataset):
            raise InputError("No region has a quality yet. Run 'Score regions' first.")
        say_target(ctx, form)
        form.float("below", default=_THRESHOLD, min=0, max=1, label="Quality below")
        hint = f"'{ACCEPTED}' clears the regions' flags, and export then keeps them."
        form.str("tag", default=_TAG, label="Label tag", description=hint)

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        below = ctx.params.get("below")
        tag = (ctx.params.get("tag") or "").strip() or _TAG
        count, ids = tag_below(grid_view(ctx), _THRESHOLD if below is None else below, tag)
        problems = ()
        if tag == ACCEPTED and ids:
            images = ctx.dataset.select(ids)
            options = last_reading(ctx.dataset, "scoring")
            problems = annograde.score(images, push=True, progress=progress, **options).problems
        line = f"Tagged {counted(count, 'region')} in {counted(len(ids), 'image')} as '{tag}'."
        return Outcome([line], problems, [ctx.ops.reload_dataset])


class Import(Job):
    """Load a Label Studio project or export as a new dataset, with every annotator's work."""

    key, label, icon = "import_label_studio", "Import from Label Studio", "download"

    def fill_form(self, ctx: Context, form: Any) -> None:
        form.str(
            "source",
            required=True,
            label="Project address or export file",
            description="An address needs LABEL_STUDIO_API_KEY in the App's environment.",
        )
        form.str("images", label="Image folder", description="For an export, if not beside it.")
        form.str("name", required=True, label="New dataset's name")
        if name := ctx.params.get("name"):
            check_new_name(name)

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        source, name, images = (ctx.params.get(key) for key in ("source", "name", "images"))
        scores = annograde.to_fiftyone(
            source.strip(), name, images=images or None, progress=progress
        ).scores
        lines = [f"Made the dataset '{name}'.", _scored(scores), *scores.dataset.notes]
        return Outcome(lines, scores.problems, [functools.partial(ctx.ops.open_dataset, name)])


class Clean(Job):
    """Remove annograde's fields, indexes and saved views from the whole dataset."""

    key, label, icon = "clean", "Remove scores", "cleaning_services"

    def fill_form(self, ctx: Context, form: Any) -> None:
        form.view("scope", types.Warning(label=f"{self.__doc__} Your labels and tags stay."))

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        report = annograde.clean(ctx.dataset, progress=progress)
        line = f"Cleaned {counted(report.written, 'image')}."
        return Outcome([line], report.problems, [ctx.ops.clear_view, ctx.ops.reload_dataset])


def _scored(result: annograde.ScoreResult) -> str:
    grades = ", ".join(f"{result.grades[grade]:,} {grade}" for grade in ("good", "check", "poor"))
    regions, images = counted(result.grades.total(), "region"), counted(len(result.images), "image")
    return f"Graded {regions} in {images}: {grades}."


def _notes(report: WriteReport | None) -> tuple[str, ...]:
    return report.notes if report else ()
