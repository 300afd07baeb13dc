"""Calling the FiftyOne plugin as the App does, without a browser."""

from pathlib import Path


def run(name, dataset, params=None, **request):
    """Run an operator as the App would, and give what it asks the App to do, by name."""
    from fiftyone.operators import execute_operator

    request = {"dataset": dataset, "params": params or {}, **request}
    result = execute_operator(f"annograde/{name}", request)
    return {asked.operator_uri: asked.params for asked in result.executor._requests}


def said(asked):
    return asked["show_output"]["results"]["summary"].replace("\\", "")


def form(name, dataset, request=(), **params):
    from fiftyone.operators import ExecutionContext
    from fiftyone.operators.registry import get_operator

    ctx = ExecutionContext(
        {"dataset_name": dataset.name, "params": params, "target": "inputs", **dict(request)}
    )
    return get_operator(f"annograde/{name}").resolve_input(ctx).type.properties


def loaded(dataset):
    """The panel's state."""
    return panel(dataset, "on_load")["patch_panel_state"]["state"]


def panel(dataset, method, state=None, **params):
    params |= {"__method__": method, "panel_id": "1", "panel_state": state or {}}
    return run("quality", dataset, params)


def shown(fo, dataset, asked):
    return fo.DatasetView._build(dataset, asked["set_view"]["view"])


def names(view):
    return [Path(path).name for path in view.values("filepath")]


def only(path, *values):
    """The sidebar's filter on a text field."""
    return {path: {"values": list(values), "exclude": False, "isMatching": False}}
