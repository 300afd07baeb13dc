"""Parts of the operators' forms."""

from collections.abc import Mapping
from typing import Any, Literal

from fiftyone.operators import types

from annograde.connectors.fiftyone import last_reading, predicted_fields, readable_fields

from .job import LABELS, Context

Kind = Literal["scoring", "agreement"]


def ask_reading(ctx: Context, form: Any, kind: Kind) -> None:
    """Ask which fields to read and who the annotators are. The last run's answers are offered."""
    last = last_reading(ctx.dataset, kind)
    paths = list(readable_fields(ctx.dataset))
    questions = {
        "fields": (LABELS["field"], "Leave empty to read them all."),
        "annotator_fields": (LABELS["annotator_fields"], "If each has a field of their own."),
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
        label=LABELS["annotator_attribute"],
        description="If labels name their annotator in an attribute that is not a usual one.",
    )


def reading(ctx: Context, kind: Kind) -> dict[str, Any]:
    """The read options of a filled form. FiftyOne fills in no defaults for a caller in Python."""
    asked = ("fields", "annotator_fields", "annotator_attribute")
    options = last_reading(ctx.dataset, kind) | {n: v for n, v in ctx.params.items() if n in asked}
    return {name: value for name, value in options.items() if value}


def ask_audit(ctx: Context, form: Any) -> None:
    if paths := predicted_fields(ctx.dataset):
        fields = choices(dict(zip(paths, paths, strict=True)), types.Dropdown())
        hint = "As further evidence."
        form.enum("detections", paths, label=LABELS["detections"], description=hint, view=fields)
    hint = "Leave empty to have the encoder downloaded from its publisher, once."
    form.str("model", label=LABELS["model"], description=hint)


def auditing(ctx: Context) -> dict[str, Any]:
    """The options that `ask_audit` asked for."""
    field = ctx.params.get("detections")
    return {
        "model": (ctx.params.get("model") or "").strip() or None,
        "detections": f"fiftyone:{ctx.dataset.name}:{field}" if field else None,
    }


def choices(labels: Mapping[str, str], view: Any) -> Any:
    """Fill a dropdown or a group of radio buttons."""
    for value, label in labels.items():
        view.add_choice(value, label=label)
    return view
