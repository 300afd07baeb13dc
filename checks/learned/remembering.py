"""Keeping verdicts between runs, so that the same labels are not learned from or judged twice."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from annograde.scorers import versions

from .arrays import Array
from .auditor import Verdicts
from .looking import Groups, Store
from .naming import Guesses
from .sample import Scale
from .subjects import Subject


def lesson_key(
    sample: Iterable[Subject], groups: Groups, scale: Scale, classes: Iterable[str | None]
) -> bytes:
    """It changes with all that a lesson rests on, which includes the code of this package."""
    code = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    settings = repr((versions(), scale, list(classes))).encode()
    parts = [*code, settings, *(_state(subject, groups) for subject in sample)]
    return hashlib.sha256(b"".join(parts)).digest()


@dataclass(frozen=True, slots=True)
class Memory:
    """One `lesson`'s verdicts on each image, with the width and height of the image's grid.

    An image has one entry, which a new lesson or an edit replaces.
    """

    store: Store
    lesson: bytes
    groups: Groups

    def recall(self, subject: Subject) -> tuple[Array, Verdicts] | None:
        value, grounds = self.store.get(_key(subject)), self._grounds(subject)
        if not (value and value.startswith(grounds)):
            return None
        cells, verdicts = orjson.loads(value.removeprefix(grounds))
        return _restored(cells), Verdicts(**_restored_fields(verdicts))

    def keep(self, subject: Subject, cells: Array, verdicts: Verdicts) -> None:
        value = orjson.dumps((cells, verdicts), default=_plain)
        self.store.put(_key(subject), self._grounds(subject) + value)

    def _grounds(self, subject: Subject) -> bytes:
        return self.lesson + _state(subject, self.groups)


def _key(subject: Subject) -> bytes:
    return repr(("verdicts", subject.measured.record.name, subject.measured.digest)).encode()


def _state(subject: Subject, groups: Groups) -> bytes:
    return hashlib.sha256(repr((subject.identity(), groups.of(subject.measured))).encode()).digest()


def _plain(array: Array) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, array.tobytes().hex()


def _restored(value: Any) -> Any:
    match value:
        case [dtype, shape, content]:
            return np.frombuffer(bytes.fromhex(content), dtype).reshape(shape)
        case dict():
            return Guesses(**_restored_fields(value))
    return None


def _restored_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: _restored(value) for name, value in fields.items()}
