"""What an operator acts on: the selection, the grid or the whole dataset."""

import copy
from typing import Any

from fiftyone.operators import types
from fiftyone.server.view import get_view

from annograde.connectors.fiftyone import Collection, is_for_review
from annograde.core import InputError

from .forms import choices
from .job import Context

_SELECTION, _GRID, _DATASET = "selection", "grid", "dataset"


def grid_view(ctx: Context) -> Collection:
    """What the grid shows. With a saved view open, `ctx.view` ignores the sidebar's filters."""
    request = copy.deepcopy({k: ctx.request_params.get(k) for k in ("view", "filters", "extended")})
    stages, saved = request["view"], ctx.request_params.get("view_name")
    if saved and not stages:
        stages = ctx.dataset.load_saved_view(saved)._serialize()
    view = get_view(
        ctx.dataset, stages=stages, filters=request["filters"], extended_stages=request["extended"]
    )
    if view._is_dynamic_groups:
        view = view.flatten()
    return view.select_group_slices(view.group_slice) if view.media_type == "group" else view


def target(ctx: Context, *, never_a_review: bool = False) -> Collection:
    """The view that the form names, or else the one that it offers first."""
    offered = _offered(ctx, never_a_review=never_a_review)
    return offered.get(ctx.params.get("acts_on"), next(iter(offered.values())))


def ask_target(ctx: Context, form: Any, *, never_a_review: bool = False) -> None:
    """Say what the operator acts on, and ask where there is a choice.

    With `never_a_review`, the whole dataset comes first while the grid shows one of our views of
    what is flagged.
    """
    if not len(target(ctx, never_a_review=never_a_review)) and not ctx.params.get("acts_on"):
        raise InputError("The grid shows nothing.")
    offered = _offered(ctx, never_a_review=never_a_review)
    wording = {
        _SELECTION: "The {} that you selected",
        _GRID: "The {} that the grid shows",
        _DATASET: "The whole dataset",
    }
    labels = {name: wording[name].format(_size(view)) for name, view in offered.items()}
    radio = choices(labels, types.RadioGroup())
    form.enum("acts_on", list(labels), default=next(iter(labels)), label="Acts on", view=radio)


def _offered(ctx: Context, *, never_a_review: bool) -> dict[str, Collection]:
    grid = grid_view(ctx)
    offered = {_GRID: grid}
    if ctx.selected_labels:
        offered = {_SELECTION: grid.select_labels(labels=ctx.selected_labels)} | offered
    elif ctx.selected:
        offered = {_SELECTION: grid.select(ctx.selected)} | offered
    request = ctx.request_params
    if never_a_review and is_for_review(
        ctx.dataset, request.get("view_name"), request.get("view") or ()
    ):
        return {_DATASET: ctx.dataset} | offered
    return offered | ({_DATASET: ctx.dataset} if grid._all_stages else {})


def _size(view: Collection) -> str:
    count = len(view)
    nouns = ("patch", "patches") if view._is_patches else ("image", "images")
    return f"{count:,} {nouns[count != 1]}"
