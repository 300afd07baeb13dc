"""The operators that decide on the selection. They have no form, so one click is enough."""

from typing import Any, ClassVar

from fiftyone.operators import Operator, OperatorConfig, types

from annograde.connectors.fiftyone import Marks, decide_on_labels, decide_on_view
from annograde.core import DROP, FINE, FIX, AnnogradeError, InputError, Ruling, counted

from .job import Context, may_answer
from .targets import grid_view

_OUTCOMES = {
    FINE: "Marked {} as fine.",
    FIX: "Export will take our suggestion for {}.",
    DROP: "Export will leave out {}.",
    None: "Took back the decisions on {}.",
}


def decide(ctx: Context, ruling: Ruling | None) -> None:
    """Mark the selected labels, patches or images, or else the one that is open."""
    try:
        marks = _mark(ctx, ruling)
    except AnnogradeError as error:
        if not may_answer(ctx):
            raise
        ctx.ops.notify(str(error), variant="error")
        return
    ctx.ops.notify(_said(marks, ruling), variant="success" if marks.made else "warning")
    ctx.ops.clear_selected_labels()
    ctx.ops.clear_selected_samples()
    if ctx.current_sample and not ctx.selected_labels:
        ctx.ops.close_sample()  # It may have left the view.
    ctx.ops.reload_samples()


def _mark(ctx: Context, ruling: Ruling | None) -> Marks:
    grid, labels = grid_view(ctx), ctx.selected_labels
    if labels and not grid._is_patches:
        named = [(label["sample_id"], label["field"], label["label_id"]) for label in labels]
        return decide_on_labels(ctx.dataset, named, ruling)
    ids = [label["sample_id"] for label in labels] or ctx.selected or [ctx.current_sample]
    if not all(ids):
        raise InputError("Select some patches, images or labels first.")
    return decide_on_view(grid.select(ids), ruling)


def _said(marks: Marks, ruling: Ruling | None) -> str:
    things = [
        f"the image of {counted(count, noun)}"
        if (ruling, noun) == (DROP, "finding")
        else counted(count, noun)
        for noun, count in marks.made.items()
    ]
    lines = [_OUTCOMES[ruling].format(" and ".join(things))] if things else []
    if marks.unfixable:
        lines.append(f"For {counted(marks.unfixable, 'other')} there is no suggestion to take.")
    return " ".join(lines) or "Nothing there awaits a decision."


class _Decide(Operator):  # type: ignore[misc]
    ruling: ClassVar[Ruling | None]
    key: ClassVar[str]
    label: ClassVar[str]
    icon: ClassVar[str]

    @property
    def config(self) -> Any:
        label = f"annograde: {self.label}"
        return OperatorConfig(self.key, label=label, description=self.__doc__, icon=self.icon)

    def resolve_placement(self, ctx: Context) -> Any:
        if self.ruling is None or ctx.dataset is None or not ctx.dataset.has_run("annograde"):
            return None
        button = types.Button(label=self.label, icon=self.icon, prompt=False)
        return types.Placement(types.Places.SAMPLES_GRID_ACTIONS, button)

    def execute(self, ctx: Context) -> None:
        decide(ctx, self.ruling)


class Fine(_Decide):
    """Call the selection's flags false alarms. Export keeps it, whatever its quality."""

    ruling, key, label, icon = FINE, FINE, "Fine: a false alarm", "thumb_up"


class Fix(_Decide):
    """Have export take the suggestions on the selection. The dataset's labels stay as drawn."""

    ruling, key, label, icon = FIX, FIX, "Fix: export the suggestion", "auto_fix_high"


class Drop(_Decide):
    """Have export leave out the selected regions or images. A missing object takes its image."""

    ruling, key, label, icon = DROP, DROP, "Drop: leave out of exports", "block"


class Undecide(_Decide):
    """Take back the decisions on the selection."""

    ruling, key, label, icon = None, "undecide", "Take back decisions", "undo"
