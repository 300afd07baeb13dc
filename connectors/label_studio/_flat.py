"""From the rows of the JSON-MIN and CSV exports back to tasks.

A row is one annotation. It holds the task's data and each control's answers side by side, and
a lone choice or text is a bare string, so what a column holds is worked out from all its cells.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from annograde.connectors.tables import PROSE
from annograde.core import FIELD_PREFIX, ReadOptions

from ._geometry import Json, tool_of
from ._layout import looks_like_image
from ._results import listed

Role = Literal["data", "results", "choices", "text", "per region"]

BOOKKEEPING = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
    | {"agreement", "history"}
)
_ANSWER_KEYS = (
    *("choices", "taxonomy", "text", "number", "rating", "datetime"),
    *("selected", "ranker", "start", "ranges", "sequence"),
)
_LONGEST_CHOICE = 80
_ENOUGH_ANSWERS = 10
_MOSTLY = 0.8


@dataclass(frozen=True, slots=True)
class Unfolded:
    """The tasks of a flat export, and notes on what had to be inferred."""

    tasks: list[Json]
    notes: list[str]


def unfold(rows: list[Json], options: ReadOptions) -> Unfolded:
    """Gather rows into tasks. Empty cells are expected to be left out of their rows."""
    cells: dict[str, list[tuple[Json, Any]]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            if name not in BOOKKEEPING and not name.startswith(FIELD_PREFIX):
                cells[name].append((row, value))
    sides = _sides(rows)
    roles = {name: _role(name, own, sides.get(name), options) for name, own in cells.items()}
    tasks: dict[str, Json] = {}
    for row in rows:
        data = {name: value for name, value in row.items() if roles.get(name) == "data"}
        task = tasks.setdefault(
            repr((row.get("id"), data)), {"id": row.get("id"), "data": data, "annotations": []}
        )
        results = [r for name, value in row.items() for r in _results(name, value, roles.get(name))]
        if results or _is_annotation(row):
            task["annotations"].append(
                {
                    "id": row.get("annotation_id"),
                    "completed_by": row.get("annotator"),
                    "created_at": row.get("created_at"),
                    "updated_at": row.get("updated_at"),
                    "lead_time": row.get("lead_time"),
                    "result": results,
                }
            )
    notes = []
    if guessed := [name for name, role in roles.items() if role == "choices"]:
        notes.append(
            f"read as choices on the whole image: {', '.join(guessed)}. This export does not say "
            "what its columns hold; the full JSON export does"
        )
    if detached := [name for name, role in roles.items() if role == "per region"]:
        notes.append(
            f"passed over answers that are parted from their regions: {', '.join(detached)}"
        )
    return Unfolded(list(tasks.values()), notes)


def _is_annotation(row: Json) -> bool:
    return "annotation_id" in row or "annotator" in row


def _sides(rows: list[Json]) -> dict[str, bool]:
    """Whether each column is an answer, where the order tells: data, id, answers, annotator."""
    sides: dict[str, bool] = {}
    for names in {tuple(row) for row in rows if "id" in row and "annotator" in row}:
        start, stop = names.index("id"), names.index("annotator")
        if 0 < start < stop - 1:
            sides |= {name: start < i for i, name in enumerate(names[:stop])}
    return sides


def _role(
    name: str, cells: list[tuple[Json, Any]], side: bool | None, options: ReadOptions
) -> Role:
    values = [value for _, value in cells]
    items = [item for value in values for item in listed(value)]
    structured = [item for item in items if isinstance(item, dict)]
    if side is False or not all(_is_annotation(row) for row, _ in cells):
        return "data"
    if any(map(_is_shape, structured)):
        return "results"
    keys = {key for item in structured for key in item if key in _ANSWER_KEYS}
    words = [item for item in items if isinstance(item, str)]
    if not keys and (structured or not words or any(map(looks_like_image, words[:20]))):
        return "data"
    if any(isinstance(item, str) for value in values if isinstance(value, list) for item in value):
        return "per region" if side else "data"
    if "text" in keys or name.casefold() in map(str.casefold, options.free_text):
        return "text"
    if keys:
        return "results"
    return _bare_role(name, cells, side, options)


def _bare_role(
    name: str, cells: list[tuple[Json, Any]], side: bool | None, options: ReadOptions
) -> Role:
    """The role of a column that holds nothing but bare strings."""
    if options.keyword_column:
        return "choices" if name.casefold() == options.keyword_column.casefold() else "data"
    words = [str(value) for _, value in cells]
    prose = (
        PROSE.search(name)
        or any(len(word) > _LONGEST_CHOICE or "://" in word for word in words)
        or (len(words) >= _ENOUGH_ANSWERS and len(set(words)) > _MOSTLY * len(words))
    )
    if prose:
        return "text"
    # One answer beside regions may as well be about one of them.
    beside_regions = any(
        _is_shape(item) for value in cells[0][0].values() for item in listed(value)
    )
    return "per region" if len(cells) == 1 and beside_regions else "choices"


def _is_shape(item: Any) -> bool:
    return isinstance(item, dict) and tool_of({"value": item}) is not None


def _results(name: str, cell: Any, role: Role | None) -> list[Json]:
    if role not in ("results", "choices", "text"):
        return []
    results = []
    for item in listed(cell):
        if isinstance(item, dict):
            sizes = {key: item.get(key) for key in ("original_width", "original_height")}
            results.append({"from_name": name, "value": item, **sizes})
        elif not isinstance(cell, list):
            key = "text" if role == "text" else "choices"
            results.append({"from_name": name, "value": {key: [item]}})
    return results
