"""Whose work a task holds, and which of it counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from annograde.core import FIELD_PREFIX

from ._geometry import Json, tool_of
from ._results import as_text, listed, results_of

MODEL_VERSION = "annograde"
"""The name of the prediction that we push. It is nobody's work."""
SIGNATURE = f"{FIELD_PREFIX}author"
"""The key in a result's `meta` by which a task that we wrote names an annotator."""

# An import saves its annotations microseconds apart, in batches. A request takes longer than this.
_INSTANT_SECONDS = 0.005
_BATCH_SECONDS = 1.0


class Author(NamedTuple):
    """A `user`, as `author_of` gives them. An import puts the work of others under their login.

    Those others are known by the `name` that they signed or, failing that, by a `seat` from 1.
    """

    user: str
    name: str = ""
    seat: int = 0


def submitted(task: Json, predictions: bool) -> list[Json]:
    """A task's annotations without the skips or, if asked for, the user's predictions."""
    given = task.get("annotations", task.get("completions"))
    return [
        work
        for work in listed(task.get("predictions") if predictions else given)
        if isinstance(work, dict)
        and not (work.get("was_cancelled") or work.get("skipped"))
        and work.get("model_version") != MODEL_VERSION
    ]


def latest_each(annotations: list[Json]) -> list[tuple[Author, Json]]:
    """Each person's or model's work as they last saved it, in order of creation."""
    seats = dict(_seats(annotations)) if len(annotations) > 1 else {}
    own: defaultdict[tuple[Author, int], list[Json]] = defaultdict(list)
    for position, work in enumerate(annotations):
        if name := _signature(work):
            author = Author("", name)
        else:
            author = Author(author_of(work), seat=seats.get(position, 0))
        own[author, 0 if any(author) else position].append(work)
    kept = [(key[0], reduce(_revised, sorted(works, key=_recency))) for key, works in own.items()]
    return sorted(kept, key=lambda pair: _recency(pair[1])[1])


def author_of(annotation: Json) -> str:
    """The user's id or the model's version, as text. Empty if the annotation names nobody."""
    author = annotation.get("completed_by")
    if isinstance(author, dict):
        author = author.get("id") or author.get("email")
    return str(annotation.get("model_version") or "") if author is None else as_text(author)


def user_names(users: Iterable[Json]) -> dict[str, str]:
    """Each user's full name, by id. Those without one, or with a namesake, go by e-mail."""
    by_id = {author_of({"completed_by": user}): user for user in users}
    full = {
        key: f"{user.get('first_name') or ''} {user.get('last_name') or ''}".strip()
        for key, user in by_id.items()
    }
    uses = Counter(full.values())
    return {
        key: name if name and uses[name] == 1 else str(by_id[key].get("email") or key)
        for key, name in full.items()
    }


def saved_after(annotation: Json, other: Json) -> bool:
    """Whether an annotation is known to have changed since the other was last saved."""
    later = str(annotation.get("updated_at") or "") > str(other.get("updated_at") or "~")
    return later and not _at_once(annotation, other, "updated_at")


def _revised(earlier: Json, later: Json) -> Json:
    """A later annotation that only answers questions takes away nothing else."""
    answers = results_of(later)
    if not answers or any(map(tool_of, answers)):
        return later
    answered = {str(result.get("from_name")) for result in answers}
    kept = [r for r in results_of(earlier) if tool_of(r) or str(r.get("from_name")) not in answered]
    return {**earlier, "result": kept + answers} if kept else later


def _seats(annotations: list[Json]) -> Iterator[tuple[int, int]]:
    """The positions of one user's annotations that were imported together, each with a number."""
    by_user = defaultdict(list)
    for position, work in enumerate(annotations):
        if work.get("completed_by") is not None:
            by_user[author_of(work)].append(position)
    for positions in by_user.values():
        positions.sort(key=lambda at: str(annotations[at].get("created_at")))
        together = dict.fromkeys(
            at
            for pair in pairwise(positions)
            if _at_once(annotations[pair[0]], annotations[pair[1]], "created_at")
            for at in pair
        )
        yield from ((at, seat) for seat, at in enumerate(together, 1))


def _at_once(first: Json, second: Json, stamp: str) -> bool:
    """Whether one import saved both. A time without a fraction was rounded, and cannot tell."""
    try:
        times = [datetime.fromisoformat(work[stamp]) for work in (first, second)]
        gap = abs((times[1] - times[0]).total_seconds())
    except KeyError, TypeError, ValueError:
        return False
    untouched = all(work.get("updated_by", "") is None for work in (first, second))
    close = gap < (_BATCH_SECONDS if untouched else _INSTANT_SECONDS)
    return close and any(time.microsecond for time in times)


def _signature(annotation: Json) -> str:
    notes = (r.get("meta") for r in listed(annotation.get("result")) if isinstance(r, dict))
    return next((str(n[SIGNATURE]) for n in notes if isinstance(n, dict) and SIGNATURE in n), "")


def _recency(annotation: Json) -> tuple[str, int]:
    number = annotation.get("id")
    return str(annotation.get("updated_at") or ""), number if isinstance(number, int) else 0
