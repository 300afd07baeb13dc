"""Reading a project's tasks from the server, as fast as it gives them."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from annograde.core import ServerError

from ._geometry import Json
from ._server import RefusalError, Server

PAGE_TASKS = 1000
_PAGE_STAMPS = 5000
_IDS_IN_A_QUERY = 200

# The server applies `include` to annotations too, and drops their results unless they are named.
_ANNOTATION_FIELDS = (
    *("id", "result", "completed_by", "was_cancelled", "lead_time"),
    *("created_at", "updated_at", "updated_by"),
)
_ALWAYS = (
    *("id", "data", "meta", "total_predictions"),
    *(f"annotations.{name}" for name in _ANNOTATION_FIELDS),
)
_FOR_WRITING = (
    *("predictions", "overlap", "updated_by", "total_annotations", "cancelled_annotations"),
)


@dataclass(frozen=True, slots=True)
class Listing:
    """The tasks of one project, in order of id, with storage addresses left as they are stored."""

    server: Server
    project: int

    def pages(self, *extra: str) -> Iterator[tuple[list[Json], int]]:
        """Each page of tasks, and how many tasks follow it. The next is fetched meanwhile.

        Tasks come with their data and annotations, and with the `extra` fields.
        """
        with ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(self._full, _after(0), extra)
            while True:
                tasks, left = coming.result()
                if left:
                    coming = ahead.submit(self._full, _after(tasks[-1]["id"]), extra)
                yield tasks, left
                if not left:
                    return

    def these(self, ids: Sequence[int]) -> Iterator[Json]:
        """Those of these tasks that still exist, with all that a write must know."""
        for start in range(0, len(ids), _IDS_IN_A_QUERY):
            wanted = set(ids[start : start + _IDS_IN_A_QUERY])
            while wanted:
                tasks, left = self._full(
                    {"selectedItems": _selection(sorted(wanted))}, _FOR_WRITING
                )
                yield from tasks
                wanted = wanted - {task["id"] for task in tasks} if left else set()

    def stamps(self) -> dict[int, str]:
        """When each task last changed."""
        stamps: dict[int, str] = {}
        last_id, left = 0, 1
        while left:
            tasks, left = self._page(_after(last_id), "id,updated_at", page_size=_PAGE_STAMPS)
            stamps |= {task["id"]: task["updated_at"] for task in tasks}
            last_id = tasks[-1]["id"] if tasks else last_id
        return stamps

    def changed(self, since: str, last_id: int) -> dict[int, str]:
        """The stamps of the tasks that changed after the stamp `since`, or follow `last_id`."""
        # The filter takes only this one spelling of a time.
        moment = datetime.fromisoformat(since).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        tests = [_above("updated_at", "Datetime", moment), _above("id", "Number", last_id)]
        return self.matching({"conjunction": "or", "items": tests})

    def matching(self, filters: Json | None, among: Sequence[int] = ()) -> dict[int, str]:
        """When each task that passes a tab's filters last changed."""
        query = {"filters": filters} | ({"selectedItems": _selection(among)} if among else {})
        stamps: dict[int, str] = {}
        for page in range(1, 1 << 31):
            try:
                answer = self._list(query, "id,updated_at", page_size=_PAGE_STAMPS, page=page)
            except RefusalError as error:
                if error.status == 404 and page > 1:
                    break
                raise
            stamps |= {task["id"]: task["updated_at"] for task in answer["tasks"]}
            if len(stamps) >= answer["total"]:
                break
        return stamps

    def having(self, key: str, among: Sequence[int]) -> set[int]:
        """Those of these tasks whose data has a key, as it is stored."""
        return {
            task
            for start in range(0, len(among), _IDS_IN_A_QUERY)
            for task in self.matching(_with_any([key]), among[start : start + _IDS_IN_A_QUERY])
        }

    def newest_with(self, keys: Sequence[str]) -> list[Json]:
        """The `meta` of the tasks that changed last, among those whose data has one of the keys."""
        query = {"filters": _with_any(keys), "ordering": ["-tasks:updated_at"]}
        return self._page(query, "id,meta", page_size=_IDS_IN_A_QUERY)[0]

    def _full(self, query: Json, extra: Sequence[str]) -> tuple[list[Json], int]:
        tasks, left = self._page(
            query,
            ",".join([*_ALWAYS, *extra]),
            fields="all",
            expand="annotations",
            page_size=PAGE_TASKS,
        )
        if any("result" not in work for task in tasks for work in task.get("annotations", [{}])):
            raise ServerError(
                f"Label Studio at {self.server.url} lists tasks without their results"
            )
        return tasks, left

    def _page(self, query: Json, include: str, **options: Any) -> tuple[list[Json], int]:
        answer = self._list(query, include, **options)
        return answer["tasks"], answer["total"] - len(answer["tasks"]) if answer["tasks"] else 0

    def _list(self, query: Json, include: str, **options: Any) -> Any:
        return self.server.call(
            "GET",
            "/api/tasks/",
            project=self.project,
            # The server decodes this parameter twice.
            query=json.dumps(query, separators=(",", ":")).replace("%", "%25"),
            include=include,
            resolve_uri=False,
            # Without it, a listing can make the project's model predict.
            review=True,
            **options,
        )


def _after(task_id: int) -> Json:
    """Paging by id skips nothing when tasks are deleted meanwhile, as paging by number would."""
    return {"filters": {"conjunction": "and", "items": [_above("id", "Number", task_id)]}}


def _above(column: str, kind: str, value: Any) -> Json:
    return {"filter": f"filter:tasks:{column}", "operator": "greater", "type": kind, "value": value}


def _with_any(keys: Sequence[str]) -> Json:
    test = {"operator": "empty", "type": "Unknown", "value": False}
    return {
        "conjunction": "or",
        "items": [{"filter": f"filter:tasks:data.{k}"} | test for k in keys],
    }


def _selection(ids: Sequence[int]) -> Json:
    return {"all": False, "included": list(ids)}
