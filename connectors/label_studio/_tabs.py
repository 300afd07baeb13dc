"""The Data Manager tabs that we save."""

from dataclasses import dataclass

from annograde.core import FIELD_PREFIX, IMAGE_FIELDS

from ._fields import FORMAT_VERSION, WORST
from ._geometry import Json
from ._server import Server

_MARK = f"{FIELD_PREFIX}version"
_SHOWN = ("tasks:id", "tasks:annotators")


@dataclass(frozen=True, slots=True)
class Tab:
    """Shows the tasks whose `field` passes a test, with the lowest `order` first."""

    title: str
    field: str
    operator: str
    value: float
    order: str


REVIEW = Tab("Review (annograde)", "flagged", "greater", 0, "quality_min")
DISAGREEMENT = Tab("Disagreement (annograde)", "agreement", "less", 1, "agreement")


def saved_tabs(server: Server, project: int) -> dict[int, Json]:
    """Each tab's settings, by id."""
    return {view.id: view.data or {} for view in server.sdk.views.list(project=project) if view.id}


def ensure_tab(server: Server, project: int, tab: Tab) -> int:
    """The tab's id. It is created once, and left as the user adjusts it."""
    saved = saved_tabs(server, project)
    for tab_id, settings in saved.items():
        if settings.get("title") == tab.title:
            return tab_id
    if not saved:
        # The Data Manager adds its own first tab only to a project that has none.
        _create(server, project, {"title": "Default", _MARK: FORMAT_VERSION})
    columns = server.call("GET", "/api/dm/columns/", project=project)["columns"]
    hidden = [
        name
        for column in columns
        if (name := _column_id(column)) not in _SHOWN
        and not (column["type"] == "Image" or column["id"].startswith(FIELD_PREFIX))
    ]
    test = {"operator": tab.operator, "type": "Number", "value": tab.value}
    settings = {
        "title": tab.title,
        "ordering": [_ours(tab.order)],
        "filters": {
            "conjunction": "and",
            "items": [{"filter": f"filter:{_ours(tab.field)}"} | test],
        },
        # Untyped, PostgreSQL would sort these as text.
        "columnsDisplayType": {_ours(name): "Number" for name in IMAGE_FIELDS},
        "columnsWidth": {f"tasks:data.{WORST}": 420},
        "hiddenColumns": {"explore": hidden, "labeling": hidden},
    }
    return _create(server, project, settings)


def remove_tabs(server: Server, project: int) -> None:
    """Delete our tabs. The Data Manager drops our mark from a plain tab once it is adjusted."""
    for tab_id, settings in saved_tabs(server, project).items():
        if settings.get("title") in (REVIEW.title, DISAGREEMENT.title) or _MARK in settings:
            server.sdk.views.delete(str(tab_id))


def _create(server: Server, project: int, settings: Json) -> int:
    return int(server.call("POST", "/api/dm/views/", {"project": project, "data": settings})["id"])


def _column_id(column: Json) -> str:
    return f"tasks:{'data.' if column.get('parent') == 'data' else ''}{column['id']}"


def _ours(name: str) -> str:
    return f"tasks:data.{FIELD_PREFIX}{name}"
