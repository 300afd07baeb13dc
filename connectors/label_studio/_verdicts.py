"""What a reviewer has accepted, by ticking a choice on the whole image.

A tick stays when the work changes, and so must not cover what came after it. Until a push has
stored what it covers, that is told from when the annotations were saved, and from the order of the
results, which the editor lists as they were made.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ._authors import saved_after
from ._format import details_of, digest
from ._geometry import GEOMETRY_KEYS, Json, tool_of
from ._results import acceptances, is_verdict, listed, results_of

_DECIMALS = 2
_MARKED_KEYS = frozenset(GEOMETRY_KEYS) - {"closed", "format"} | {"choices", "taxonomy"}


@dataclass(frozen=True, slots=True)
class Verdict:
    """A `tick`, the `key` under which it is stored, and the `marks` of the work that it covers.

    It is `whole` while that is exactly the task's work.
    """

    key: str
    tick: Json
    marks: frozenset[str]
    whole: bool

    def covers(self, annotation: Json, results: Iterable[Json]) -> bool:
        return all(_mark(annotation, result) in self.marks for result in results)


def verdicts_on(
    task: Json, given: list[Json], counting: list[Json], accept: str | None
) -> list[Verdict]:
    """The verdicts in the annotations that are `given`, on those that are `counting`."""
    ticks = [(work, tick) for work in given for tick in acceptances(work, accept)]
    if not ticks:
        return []
    stored = details_of(task).get("accepted")
    present = frozenset(mark for work in counting for mark in _marks(work, accept))
    found = []
    for holder, tick in ticks:
        # To tick again makes a new result. A bare verdict is also renewed by saving it again.
        renewed = holder.get("updated_at") if is_verdict(holder, accept) else None
        key = digest([holder.get("id"), tick.get("id"), renewed])
        if isinstance(stored, dict) and key in stored:
            marks = frozenset(map(str, listed(stored[key])))
        else:
            seen = (work for work in counting if not saved_after(work, holder))
            marks = frozenset(mark for work in seen for mark in _marks(work, accept))
            marks -= {_mark(holder, result) for result in _drawn_after(tick, holder)}
        found.append(Verdict(key, tick, marks, marks == present))
    return found


def _drawn_after(tick: Json, annotation: Json) -> list[Json]:
    results = results_of(annotation)
    at = results.index(tick)
    # A program, whose results have no `origin`, may just put its answers first.
    in_order = "origin" in tick or any(map(tool_of, results[:at]))
    return list(filter(tool_of, results[at:])) if in_order else []


def _marks(annotation: Json, accept: str | None) -> Iterator[str]:
    ticks = acceptances(annotation, accept)
    yield digest(annotation.get("id"))
    yield from (_mark(annotation, r) for r in results_of(annotation) if r not in ticks)


def _mark(annotation: Json, result: Json) -> str:
    """Changes with a result's place or class, but not when the editor merely saves it again."""
    value = result["value"]
    kept = {k: v for k, v in value.items() if v and (k in _MARKED_KEYS or k.endswith("labels"))}
    return digest([annotation.get("id"), result.get("item_index") or 0, _rounded(kept)])


def _rounded(value: Any) -> Any:
    return json.loads(
        json.dumps(value), parse_float=lambda text: round(float(text), _DECIMALS), parse_int=float
    )
