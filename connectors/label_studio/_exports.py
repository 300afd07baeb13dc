"""Label Studio's export files: JSON, a single task, JSON-MIN and CSV."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from annograde.connectors.tables import column_key, is_total
from annograde.core import Dataset, InputError, Problem, ReadOptions, counted

from ._authors import submitted, user_names
from ._flat import BOOKKEEPING, unfold
from ._format import remembered_choice
from ._geometry import Json
from ._image_files import public_image
from ._layout import guess_layout
from ._results import listed
from ._tasks import TaskReader

_OWN_COLUMNS = {column_key(name): name for name in BOOKKEEPING}
_JSON_CELL = re.compile(r'\[?\{"|\["')


def is_export(document: Any) -> bool:
    """Whether parsed JSON is Label Studio's: tasks, one task, or the rows of JSON-MIN."""
    return any(_is_task(item) or _is_row(item) for item in _items(document))


def read_export(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """Read parsed JSON. Only inline and web images have a `file`."""
    items = _items(document)
    if any(map(_is_task, items)):
        return _read_tasks(items, path, options)
    if not any(map(_is_row, items)):
        raise InputError(f"{path}: holds no Label Studio tasks")
    rows = [
        {name: value for name, value in item.items() if value not in (None, "")}
        for item in items
        if isinstance(item, dict)
    ]
    return _read_rows(rows, path, options)


def is_csv_export(header: Sequence[str]) -> bool:
    """Whether a table's header is that of Label Studio's CSV export."""
    return {"id", "annotator", "annotation_id"} <= {_column(name) for name in header}


def read_csv_export(rows: Sequence[Sequence[str]], path: Path, options: ReadOptions) -> Dataset:
    """Read a table's rows, of which the first is the header."""
    header = [_column(name) for name in rows[0]]
    parsed, problems, strays = [], [], []
    for cells in rows[1:]:
        row = {
            name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()
        }
        if not row or is_total(cells) or _is_stray(row, header):
            strays += list(row.values())[:1]
            continue
        try:
            parsed.append({name: _parse_cell(name, cell) for name, cell in row.items()})
        except ValueError, RecursionError:
            cause = "a cell's JSON is damaged; spreadsheets cut off long cells, so export it again"
            problems.append(Problem(f"{path}, task {row.get('id')}", cause))
    dataset = _read_rows(parsed, path, options)
    notes = dataset.notes
    if strays:
        rows_of = counted(len(strays), "row")
        notes += (f"{path.name}: passed over {rows_of} of no task, such as '{strays[0]:.40}'",)
    return replace(dataset, problems=(*problems, *dataset.problems), notes=notes)


def _items(document: Any) -> list[Any]:
    """The list in an export, or in a saved page of the API."""
    return listed(document.get("tasks", document) if isinstance(document, dict) else document)


def _is_task(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    work = submitted(item, predictions=False) or submitted(item, predictions=True)
    return isinstance(item.get("data"), dict) or (bool(work) and "result" in work[0])


def _is_row(item: Any) -> bool:
    return isinstance(item, dict) and "annotator" in item and "annotation_id" in item


def _column(name: str) -> str:
    """The server's spelling of one of its own columns; any other name as it is."""
    return _OWN_COLUMNS.get(column_key(name), name.strip())


def _is_stray(row: dict[str, str], header: list[str]) -> bool:
    """A row that was added in a spreadsheet. Every task has a number, and annotation a date."""
    undated = "created_at" in header and not re.search(r"\d", row.get("created_at", ""))
    return not re.match(r"\d", row.get("id", "")) or (undated and "annotation_id" in row)


def _parse_cell(name: str, cell: str) -> Any:
    if _JSON_CELL.match(cell):
        return json.loads(cell)
    with suppress(ValueError):
        if name in ("id", "annotation_id", "annotator", "lead_time"):
            number = float(cell.replace(",", "."))
            return int(number) if number.is_integer() else number
    return cell


def _read_rows(rows: list[Json], path: Path, options: ReadOptions) -> Dataset:
    if options.predictions:
        raise InputError(f"{path}: holds no predictions; only the full JSON export has them")
    unfolded = unfold(rows, options)
    dataset = _read_tasks(unfolded.tasks, path, options)
    return replace(dataset, notes=(*unfolded.notes, *dataset.notes))


def _read_tasks(tasks: list[Any], path: Path, options: ReadOptions) -> Dataset:
    users = (
        work["completed_by"]
        for task in tasks
        if isinstance(task, dict)
        for work in submitted(task, predictions=False)
        if isinstance(work.get("completed_by"), dict)
    )
    given = options.accept_choice
    choice = remembered_choice(tasks) if given is None else given or None
    options = replace(options, accept_choice=choice)
    reader = TaskReader(options, user_names(users), guess_layout, public_image, str(path))
    strays = []
    for number, task in enumerate(tasks, 1):
        if isinstance(task, dict):
            reader.add(task, f"task {task.get('id') or number}")
        else:
            strays.append(Problem(f"{path}, item {number}", "is not a task"))
    dataset = reader.dataset()
    return replace(dataset, problems=(*strays, *dataset.problems))
