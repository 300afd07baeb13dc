"""The names under which a push stores its results. `docs/label-studio.md` describes the format."""

import hashlib
from collections.abc import Iterable
from typing import Any

import orjson

from annograde.core import FIELD_PREFIX, IMAGE_FIELDS

from ._geometry import Json

FORMAT_VERSION = 2
"""Version 2 only adds to version 1, which is therefore read as it is."""

DETAILS = f"{FIELD_PREFIX}results"
FLAGGED = f"{FIELD_PREFIX}flagged"
PRIORITY = f"{FIELD_PREFIX}priority"
WORST = f"{FIELD_PREFIX}worst"
NUMBERS = (PRIORITY, *(FIELD_PREFIX + name for name in IMAGE_FIELDS))
OUR_KEYS = frozenset({WORST, *NUMBERS})
"""The keys of `data` that are ours. A user's own may start alike."""


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:  # It takes no huge integers, half characters or deep nesting.
        text = ascii(value).encode()
    return hashlib.blake2b(text, digest_size=8).hexdigest()


def details_of(task: Json) -> Json:
    """What an earlier push left in the task's `meta`."""
    details = task["meta"].get(DETAILS) if isinstance(task.get("meta"), dict) else None
    return details if isinstance(details, dict) else {}


def remembered_choice(tasks: Iterable[Any]) -> str | None:
    """The reviewer's choice with which the first of these tasks that names one was pushed."""
    stored = (details_of(task).get("accept_choice") for task in tasks if isinstance(task, dict))
    return next((choice for choice in stored if isinstance(choice, str)), None)
