"""Parts of the operators' forms."""

from collections.abc import Mapping
from typing import Any, Literal

from fiftyone.operators import types

from annograde.connectors.fiftyone import last_reading, readable_fields
from annograde.core import InputError

from .job import Context, grid_view

Kind = Literal["scoring", "agreement"]


def say_target(ctx: Context, form: Any) -> None:
    """Say how much the grid shows, since that is what the operator acts on."""
    view = grid_view(ctx)
    count = len(view)
    if not count:
        raise InputError("The grid shows nothing.")
    noun = ("patch", "patches") if view._is_patches else ("image", "images")
    form.message("target", f"Acts on the {count:,} {noun[count > 1]} that the grid shows.")


def ask_reading(ctx: Context, form: Any, kind: Kind) -> None:
    """Ask which fields to read and who the annotators are. The last run's answers are offered."""
    last = last_reading(ctx.dataset, kind)
    paths = list(readable_fields(ctx.dataset))
    questions = {
        "fields": ("Label fields", "Leave empty to read them all."),
        "annotator_fields": ("Annotators' fields", "If each annotator has a field of their own."),
    }
    for name, (label, description) in questions.items() if len(paths) > 1 else ():
        form.list(
            name,
            types.String(),
            default=last.get(name, []),
            label=label,
            description=description,
            view=choices(dict(zip(paths, paths, strict=True)), types.Dropdown(multiple=True)),
        )
    form.str(
        "annotator_attribute",
        default=last.get("annotator_attribute", ""),
        label="Annotator attribute",
        description="If labels name their annotator in an attribute that is not a usual one.",
    )


def reading(ctx: Context, kind: Kind) -> dict[str, Any]:
    """The read options of a filled form. FiftyOne fills in no defaults for a caller in Python."""
    asked = ("fields", "annotator_fields", "annotator_attribute")
    options = last_reading(ctx.dataset, kind) | {n: v for n, v in ctx.params.items() if n in asked}
    return {name: value for name, value in options.items() if value}


def choices(labels: Mapping[str, str], view: Any) -> Any:
    """Fill a dropdown or a group of radio buttons."""
    for value, label in labels.items():
        view.add_choice(value, label=label)
    return view
