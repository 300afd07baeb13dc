"""The operators that score, compare, tag, import and clean."""

import functools
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any, ClassVar

from fiftyone.operators import types

import annograde
from annograde.connectors.fiftyone import (
    ACCEPTED,
    Collection,
    check_new_name,
    scored_fields,
    tag_below,
)
from annograde.core import GRADES, KINDS, InputError, Progress, counted

from .forms import Kind, ask_audit, ask_reading, auditing, reading
from .job import LABELS, Context, Job, Outcome
from .targets import ask_target, target

_THRESHOLD, _TAG = 0.7, "review"
_IMPORTS_AT_ONCE = 4


class _Measure(Job):
    """A run on the grid's images whose results are pushed."""

    kind: ClassVar[Kind]

    def measure(self, ctx: Context, view: Collection, **options: Any) -> tuple[str, Any]:
        """A sentence on the result, and the result."""
        raise NotImplementedError

    def fill_form(self, ctx: Context, form: Any) -> None:
        ask_target(ctx, form)
        ask_reading(ctx, form, self.kind)

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        options = reading(ctx, self.kind)
        line, result = self.measure(ctx, target(ctx), push=True, progress=progress, **options)
        lines = [line, *result.dataset.notes, *result.pushed.notes]
        return Outcome(lines, result.problems, [ctx.ops.reload_dataset])


class Score(_Measure):
    """Score each region in the grid against its pixels and its peers."""

    key, label, icon, kind = "score", "Score regions", "grading", "scoring"

    def measure(self, ctx: Context, view: Collection, **options: Any) -> tuple[str, Any]:
        result = annograde.score(view, **options)
        return _scored(result), result


class Audit(_Measure):
    """Score, and find missing objects and wrong classes by learning from the dataset's labels."""

    key, label, icon, kind = "audit", "Audit labels", "fact_check", "scoring"

    def fill_form(self, ctx: Context, form: Any) -> None:
        super().fill_form(ctx, form)
        ask_audit(ctx, form)

    def measure(self, ctx: Context, view: Collection, **options: Any) -> tuple[str, Any]:
        result = annograde.audit(view, **auditing(ctx), **options)
        return _scored(result), result


class Agree(_Measure):
    """Measure how far annotators agree, and add consensus labels. Reads no pixels."""

    key, label, icon, kind = "agree", "Measure agreement", "groups", "agreement"

    def measure(self, ctx: Context, view: Collection, **options: Any) -> tuple[str, Any]:
        result = annograde.agree(view, **options)
        shared = [i.fields["agreement"] for i in result.images if "agreement" in i.fields]
        if not shared:
            return "No image has two annotators. Name their fields, or their attribute.", result
        images = counted(len(shared), "image")
        return f"Mean agreement is {fmean(shared):.2f}, over {images}.", result


class Tag(Job):
    """Tag the regions in the grid whose quality is below a threshold."""

    key, label, icon = "tag", "Tag by threshold", "sell"

    def fill_form(self, ctx: Context, form: Any) -> None:
        if not scored_fields(ctx.dataset):
            raise InputError("No region has a quality yet. Run 'Score regions' first.")
        ask_target(ctx, form)
        form.float("below", default=_THRESHOLD, min=0, max=1, label="Quality below")
        hint = f"'{ACCEPTED}' clears the regions' flags, and export then keeps them."
        form.str("tag", default=_TAG, label="Label tag", description=hint)

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        below = ctx.params.get("below")
        tag = (ctx.params.get("tag") or "").strip() or _TAG
        count, images = tag_below(target(ctx), _THRESHOLD if below is None else below, tag)
        line = f"Tagged {counted(count, 'region')} in {counted(images, 'image')} as '{tag}'."
        return Outcome([line], then=[ctx.ops.reload_dataset])


class Import(Job):
    """Load a Label Studio project or export as a new dataset, with every annotator's work."""

    key, label, icon = "import_label_studio", "Import from Label Studio", "download"
    # An import may wait minutes for its server, and no other job is to wait with it.
    background = ThreadPoolExecutor(_IMPORTS_AT_ONCE, thread_name_prefix="annograde-import")

    def fill_form(self, ctx: Context, form: Any) -> None:
        form.str(
            "source",
            required=True,
            label="Project address or export file",
            description="An address needs LABEL_STUDIO_API_KEY in the App's environment.",
        )
        form.str("images", label=LABELS["images"], description="For an export, if not beside it.")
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
        goes = "Decisions to fix go, and so do all on missing objects, copies and keywords."
        form.view("scope", types.Warning(label=f"{self.__doc__} Your labels and tags stay. {goes}"))

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        report = annograde.clean(ctx.dataset, progress=progress)
        line = f"Cleaned {counted(report.written, 'image')}."
        # Clearing a view reloads the dataset too. Asked for both, the App would also fetch that
        # view, which may be one that we have just deleted.
        viewing = ctx.request_params.get("view") or ctx.request_params.get("view_name")
        then = ctx.ops.clear_view if viewing else ctx.ops.reload_dataset
        return Outcome([line], report.problems, [then])


def _scored(result: annograde.ScoreResult) -> str:
    grades = ", ".join(f"{result.grades[grade]:,} {grade}" for grade in GRADES)
    regions, images = counted(result.grades.total(), "region"), counted(len(result.images), "image")
    kinds = "; ".join(f"{KINDS[k].title}: {n:,}" for k, n in result.flagged_kinds.items())
    return f"Graded {regions} in {images}: {grades}." + (f" {kinds}." if kinds else "")
