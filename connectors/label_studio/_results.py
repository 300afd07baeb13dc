"""From one annotation's `result` list to its regions and keyword sets.

The server stores whatever is posted to it, so nothing about a result is taken on trust.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annograde.core import (
    FIELD_PREFIX,
    Keyword,
    KeywordSet,
    Method,
    ReadOptions,
    Region,
    Size,
)

from ._geometry import GEOMETRY_KEYS, Json, shape_of, tool_of

MORE_LABELS = "labels"
"""The attribute that holds all the labels of a region that has several."""

_ANSWER_KEYS = ("choices", "taxonomy", "text", "number", "rating")


@dataclass(slots=True)
class Work:
    """One annotation's results on one image: a group for each region, and those on the whole."""

    drawn: list[tuple[str, list[Json]]] = field(default_factory=list)
    answers: list[Json] = field(default_factory=list)


@dataclass(slots=True)
class Unread:
    """The names of the controls whose results were passed over."""

    text_areas: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)


def as_text(value: Any) -> str:
    """A number or name as text. A file that has passed through pandas may hold 3.0 for 3."""
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value)


def has_relations(annotation: Json) -> bool:
    """Whether an annotation draws arrows between its regions."""
    results = listed(annotation.get("result"))
    return any(isinstance(result, dict) and result.get("type") == "relation" for result in results)


def results_of(annotation: Json) -> list[Json]:
    """The results that hold a value. Relations hold none."""
    return [
        result if isinstance(result.get("value"), dict) else {**result, "value": {}}
        for result in listed(annotation.get("result"))
        if isinstance(result, dict)
        and result.get("type") != "relation"
        and not str(result.get("from_name")).startswith(FIELD_PREFIX)
    ]


def listed(value: Any) -> list[Any]:
    """A list as it is, nothing as an empty one, and anything else as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def group(results: list[Json]) -> Work:
    """Join the results that describe one region.

    They share an id or, without ids, their geometry. A control gives one result a region, so a
    second from the same control starts another region.
    """
    regions: dict[tuple[object, str, int], list[Json]] = {}
    by_id: dict[str, list[Json]] = {}
    seen: Counter[tuple[object, str, str]] = Counter()
    others = []
    for result in results:
        if (tool := tool_of(result)) is None:
            others.append(result)
            continue
        identity = _id(result) or repr([result["value"].get(key) for key in GEOMETRY_KEYS])
        use = identity, tool, str(result.get("from_name"))
        seen[use] += 1
        members = regions.setdefault((identity, tool, seen[use]), [])
        members.append(result)
        by_id.setdefault(identity, members)
    work = Work([(tool, members) for (_, tool, _), members in regions.items()])
    for result in others:
        by_id.get(_id(result), work.answers).append(result)
    return work


def read_regions(
    work: Work,
    frame: Size,
    accept: str | None,
    passed: Callable[[list[Json]], bool],
    prediction: Json | None,
) -> tuple[Region, ...]:
    """The regions, with their labels and per-region answers. Each one's `origin` is its position.

    `passed` says whether a verdict on the image covers a region's results.
    Only a `prediction` gives confidences: in an annotation, a score outlives every correction.
    """
    regions = []
    for number, (tool, members) in enumerate(work.drawn, 1):
        labels: list[str] = []
        attributes = {}
        for result in members:
            for key, value in result["value"].items():
                if key.endswith("labels"):
                    labels += map(str, listed(value))
                elif key in _ANSWER_KEYS:
                    attributes[str(result.get("from_name"))] = value
        if len(set(labels)) > 1:
            attributes[MORE_LABELS] = list(dict.fromkeys(labels))
        regions.append(
            Region(
                _id(members[0]) or str(number),
                shape_of(members[0], tool, frame),
                labels[0] if labels else None,
                accepted=passed(members) or _has_choice(members, accept),
                attributes=attributes,
                origin=number - 1,
                confidence=_score([*members, prediction]) if prediction else None,
            )
        )
    return tuple(regions)


def _score(holders: list[Json]) -> float | None:
    """The first score: a region's own, or else that of its whole prediction."""
    scores = (
        place.get("score")
        for it in holders
        for place in (it, it.get("value"))
        if isinstance(place, dict)
    )
    return next((float(s) for s in scores if isinstance(s, int | float) and abs(s) < 1e9), None)


def acceptances(annotation: Json, accept: str | None) -> list[Json]:
    """The results that tick the reviewer's choice for a whole image."""
    answers = group(results_of(annotation)).answers if accept else []
    return [result for result in answers if _has_choice([result], accept)]


def is_verdict(annotation: Json, accept: str | None) -> bool:
    """Whether an annotation ticks the reviewer's choice, and neither draws nor classifies."""
    ticks = acceptances(annotation, accept)
    return bool(ticks) and not any(
        tool_of(result)
        or "taxonomy" in result["value"]
        or not all(_same(choice, accept) for choice in listed(result["value"].get("choices")))
        for result in results_of(annotation)
    )


def _has_choice(results: list[Json], choice: str | None) -> bool:
    """Whether any of the results ticks this choice, in any letter case."""
    return choice is not None and any(
        _same(given, choice)
        for result in results
        for given in listed(result["value"].get("choices"))
    )


def read_keywords(work: Work, options: ReadOptions, unread: Unread) -> list[KeywordSet]:
    """The answers on the whole image. Those that give no keywords are named in `unread`."""
    found: dict[tuple[str, Method], set[Keyword]] = defaultdict(set)
    for result in work.answers:
        question, value = str(result.get("from_name")), result["value"]
        if "taxonomy" in value:
            found[question, "hierarchy"].update(_paths(value["taxonomy"]))
        elif "choices" in value:
            choices = listed(value["choices"])
            kept = [choice for choice in choices if not _same(choice, options.accept_choice)]
            nested = any(isinstance(choice, list) for choice in kept)
            if kept or not choices:
                found[question, "hierarchy" if nested else "vocabulary"].update(_paths(kept))
        elif "text" in value and "start" not in value:
            if any(_same(question, name) for name in options.free_text):
                found[question, "free"].update(_paths(value["text"]))
            else:
                unread.text_areas.add(question)
        elif scale := next((key for key in ("rating", "number") if key in value), None):
            found[question, "vocabulary"].update(_paths(as_text(value[scale])))
        else:
            unread.others.add(f"{question} ({result.get('type') or next(iter(value), 'empty')})")
    return [
        KeywordSet(question, frozenset(keywords), method)
        for (question, method), keywords in found.items()
    ]


def _paths(entries: Any) -> list[Keyword]:
    paths = (tuple(map(str, listed(entry))) for entry in listed(entries))
    return [path for path in paths if any(path)]


def _id(result: Json) -> str:
    return "" if result.get("id") is None else str(result["id"])


def _same(text: Any, name: str | None) -> bool:
    return name is not None and str(text).casefold() == name.casefold()
