"""The Data Manager tabs that we save."""

from dataclasses import dataclass

from annograde.core import FIELD_PREFIX

from ._format import FLAGGED, FORMAT_VERSION, NUMBERS, OUR_KEYS, PRIORITY, WORST
from ._geometry import Json
from ._server import Server

_DATA = "tasks:data."
_MARK = f"{FIELD_PREFIX}version"
# With the mean too, a laptop's screen would end before the reason.
_SHOWN = {"tasks:id", "tasks:annotators"} | {
    _DATA + key for key in OUR_KEYS - {f"{FIELD_PREFIX}quality_mean"}
}
_WIDTHS = {_DATA + WORST: 420}


@dataclass(frozen=True, slots=True)
class Tab:
    """Shows the tasks whose `key` passes a test, in an `order`."""

    title: str
    key: str
    operator: str
    value: float
    order: str

    @property
    def seal(self) -> str:
        """The name of a column that does not exist, whose width is the tab's own id.

        When it saves a tab, the Data Manager drops every unknown setting but such a width. So the
        tab is known under any title, and a user's copy of it is not taken for ours.
        """
        return f"annograde:{self.key}"


_AGREEMENT = f"{FIELD_PREFIX}agreement"
REVIEW = Tab("Review (annograde)", FLAGGED, "greater", 0, f"-{_DATA}{PRIORITY}")
DISAGREEMENT = Tab("Disagreement (annograde)", _AGREEMENT, "less", 1, _DATA + _AGREEMENT)
TABS = (REVIEW, DISAGREEMENT)
_FIRST_REVIEW_ORDER = [f"{_DATA}{FIELD_PREFIX}quality_min"]


@dataclass(frozen=True, slots=True)
class Tabs:
    """The tabs and columns of one project."""

    server: Server
    project: int

    def saved(self) -> dict[int, Json]:
        """Each tab's settings, by id."""
        views = self.server.sdk.views.list(project=self.project)
        return {view.id: view.data or {} for view in views if view.id}

    def columns(self) -> list[Json]:
        return list(self.server.call("GET", "/api/dm/columns/", project=self.project)["columns"])

    def has_ours(self) -> bool:
        return any(_is(tab, *saved) for saved in self.saved().items() for tab in TABS)

    def ensure(self, tab: Tab) -> tuple[int, str]:
        """The tab's id and title. It is created once, and left as the user adjusts it."""
        saved = self.saved()
        found = next(((i, own) for i, own in saved.items() if _is(tab, i, own)), None)
        if found is None:
            columns = self.columns()
            if not saved:
                # The Data Manager adds its own first tab only to a project that has none.
                self._create(_usual(columns))
            settings = _settings(tab, columns)
            found = self._create(settings), settings
        tab_id, settings = found
        if (settings.get("columnsWidth") or {}).get(tab.seal) != tab_id:
            body = {"project": self.project, "data": _sealed(tab, tab_id, settings)}
            self.server.call("PATCH", f"/api/dm/views/{tab_id}/", body)
        return tab_id, str(settings.get("title"))

    def remove(self) -> None:
        """Delete our tabs. The Data Manager drops our mark from a plain tab once it is adjusted."""
        for tab_id, settings in self.saved().items():
            if _MARK in settings or any(_is(tab, tab_id, settings) for tab in TABS):
                self.server.sdk.views.delete(str(tab_id))

    def remove_empty_columns(self) -> None:
        """The server counts the tasks that have each key, and an edit upsets its counts."""
        if any(column["id"] in OUR_KEYS for column in self.columns()):
            self.server.call("POST", f"/api/projects/{self.project}/summary/reset/", {})

    def _create(self, settings: Json) -> int:
        body = {"project": self.project, "data": settings}
        return int(self.server.call("POST", "/api/dm/views/", body)["id"])


def whatever_the_scores(filters: Json | None) -> Json | None:
    """Filters that pass every task which these would pass once it is scored."""
    items = (filters or {}).get("items") or []
    theirs = [item for item in items if _tested_key(item) not in OUR_KEYS]
    if not (filters and theirs) or (filters.get("conjunction") == "or" and theirs != items):
        return None
    return {**filters, "items": theirs}


def _tested_key(item: Json) -> str:
    return str(item.get("filter")).removeprefix(f"filter:{_DATA}")


def _is(tab: Tab, tab_id: int, settings: Json) -> bool:
    widths = settings.get("columnsWidth") or {}
    if settings.get("title") == tab.title or widths.get(tab.seal) == tab_id:
        return True
    # Format 1 had no seal.
    tested = map(_tested_key, (settings.get("filters") or {}).get("items") or [])
    sealed = any(other.seal in widths for other in TABS)
    return not sealed and _WIDTHS.items() <= widths.items() and tab.key in tested


def _sealed(tab: Tab, tab_id: int, settings: Json) -> Json:
    """The settings with the seal and, if they are of format 1, the order that came after it."""
    unadjusted = tab is REVIEW and settings.get("ordering") == _FIRST_REVIEW_ORDER
    # Untyped, PostgreSQL would sort these as text.
    types = {_DATA + key: "Number" for key in NUMBERS}
    return settings | {
        "ordering": [tab.order] if unadjusted else settings.get("ordering", []),
        "columnsDisplayType": types | (settings.get("columnsDisplayType") or {}),
        "columnsWidth": (settings.get("columnsWidth") or {}) | {tab.seal: tab_id},
    }


def _settings(tab: Tab, columns: list[Json]) -> Json:
    hidden = [
        name
        for column in columns
        if (name := _column_id(column)) not in _SHOWN and column["type"] != "Image"
    ]
    test = {"operator": tab.operator, "type": "Number", "value": tab.value}
    return {
        "title": tab.title,
        "ordering": [tab.order],
        "filters": {"conjunction": "and", "items": [{"filter": f"filter:{_DATA}{tab.key}"} | test]},
        "columnsWidth": _WIDTHS,
        "hiddenColumns": {"explore": hidden, "labeling": hidden},
    }


def _usual(columns: list[Json]) -> Json:
    """The tab that the Data Manager would have made."""
    hidden = {
        mode: [_column_id(c) for c in columns if not c.get("visibility_defaults", {}).get(mode, 1)]
        for mode in ("explore", "labeling")
    }
    return {"title": "Default", "hiddenColumns": hidden, _MARK: FORMAT_VERSION}


def _column_id(column: Json) -> str:
    return f"{_DATA if column.get('parent') == 'data' else 'tasks:'}{column['id']}"
