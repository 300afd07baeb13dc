"""What a YOLO dataset says of itself: `data.yaml`, Darknet's `obj.data`, or a list of classes."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from annograde.connectors.common.names import well_formed
from annograde.connectors.common.own_folders import OwnFolders
from annograde.connectors.common.splits import split_named
from annograde.connectors.common.text import read_text
from annograde.connectors.files._values import as_whole
from annograde.core import InputError

from .columns import Task
from .layout import resolve

MAX_DESCRIPTION_BYTES = 2 << 20
"""Bytes in a `data.yaml`."""

DESCRIPTION_SUFFIXES = (".yaml", ".yml", ".data")

_CLASS_LISTS = ("classes.txt", "*.names", "*.labels", "labels.txt", "class_names.txt")
_TASKS: dict[str, Task] = {"obb": "obb", "segment": "segment", "pose": "pose"}


@dataclass(slots=True)
class Description:
    """`places` are the splits, each with a folder or a list of images, as written.

    `names` are by class number, and `blanks` the numbers of the blank lines among them.
    """

    bases: list[Path]
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    blanks: frozenset[int] = frozenset()
    places: list[tuple[str | None, str]] = field(default_factory=list)
    task: Task | None = None
    pose: tuple[int, int] = (0, 0)

    def names_for(self, used: Collection[int]) -> dict[int, str]:
        """A blank line keeps its class number, unless the labels show that it was not counted."""
        if not self.blanks:
            return self.names
        listing = f"{self.files[-1].name} has a blank line"
        if self.blanks.isdisjoint(used) or max(used) >= len(self.names):
            self.notes.append(f"{listing}, which keeps its number: line {min(self.blanks) + 1}")
            return self.names
        self.notes.append(f"{listing}, which was not counted, since the labels use its number")
        return dict(enumerate(self.names.values()))


def is_class_list(path: Path) -> bool:
    """Whether a file is named as YOLO's lists of classes are."""
    return any(Path(path.name.lower()).match(pattern) for pattern in _CLASS_LISTS)


def describe(path: Path) -> Description:
    """Read `data.yaml` or `obj.data`. Raises `InputError`."""
    text = read_text(path, MAX_DESCRIPTION_BYTES)
    keys = _keys(text.content.replace("\N{NO-BREAK SPACE}", " ").expandtabs(2), path)
    if "names" not in keys and "nc" not in keys:
        raise InputError(f"{path}: is not a YOLO description: it has no 'names'")
    root = resolve(keys["path"], [path.parent]) if isinstance(keys.get("path"), str) else None
    described = Description([root, path.parent] if root else [path.parent], [path], [*text.notes])
    described.places = [
        (split_named(key), place)
        for key, value in sorted(keys.items(), key=lambda item: split_named(item[0]) != "train")
        for place in (value if isinstance(value, list) else [value])
        if split_named(key) and isinstance(place, str) and place not in ("", "null", "~")
    ]
    described.pose = _pose(keys.get("kpt_shape"))
    task = keys.get("task")
    described.task = _TASKS.get(task) if isinstance(task, str) else None
    if "kpt_shape" in keys:
        described.task = described.task or "pose"
    names = keys.get("names")
    if not isinstance(names, str):
        described.names = _named(
            names.items() if isinstance(names, dict) else enumerate(names or ())
        )
    elif (listing := resolve(names, described.bases)) and listing.is_file():
        if listing not in OwnFolders(path.parent) and not is_class_list(listing):
            raise InputError(f"{path}: 'names' leads out of the dataset's folders: {names}")
        _add_list(described, listing)
    return described


def description_in(folder: Path) -> Description | None:
    """The folder's own `data.yaml` or `obj.data`, under any name."""
    files = [*folder.glob("data.yaml"), *sorted(folder.glob("*.y*ml")), *folder.glob("*.data")]
    for path in files:
        with suppress(InputError):
            return describe(path)
    if (folder / "data.yaml").is_file():
        return describe(folder / "data.yaml")
    return None


def description_near(folder: Path, *, below: bool) -> Description:
    """The nearest description or list of classes, in the folder, below it or above it."""
    own = _any_in(folder) or (_agreed(folder) if below else None)
    return own or next(filter(None, map(_any_in, folder.parents[:2])), Description([folder]))


def _any_in(folder: Path) -> Description | None:
    if described := description_in(folder):
        return described
    for pattern in _CLASS_LISTS:
        for listing in sorted(folder.glob(pattern)):
            _add_list(described := Description([folder]), listing)
            return described
    return None


def _agreed(folder: Path) -> Description | None:
    """The fullest of the subfolders' lists, since labelImg adds classes as they are met."""
    inner = chain(sorted(folder.glob("*/")), folder.glob("*/labels/"), folder.glob("labels/*/"))
    found = list(filter(None, map(_any_in, inner)))
    if not found:
        return None
    fullest = max(found, key=lambda described: len(described.names))
    for other in found:
        if not other.names.items() <= fullest.names.items():
            raise InputError(
                f"{folder}: {fullest.files[-1]} and {other.files[-1]} number the classes "
                "differently; name each of their folders as a source"
            )
    fullest.files[:0] = [path for other in found if other is not fullest for path in other.files]
    return fullest


def _keys(text: str, path: Path) -> dict[str, Any]:
    """Every value is taken as text, so a class may be "no"."""
    import yaml  # Only here, so that other formats do not wait for it.

    keys: Any
    if path.suffix.lower() == ".data":
        keys = {k: v.strip() for k, _, v in (line.partition("=") for line in text.splitlines())}
    else:
        try:
            keys = yaml.load(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}: is not valid YAML: line {line}: {error.problem}") from error
        except (yaml.YAMLError, RecursionError) as error:
            why = "it holds control characters, or nests too deeply"
            raise InputError(f"{path}: is not valid YAML: {why}") from error
    return {k.strip().lower(): v for k, v in keys.items()} if isinstance(keys, dict) else {}


def _pose(shape: Any) -> tuple[int, int]:
    match shape:
        case [str(count), "2" | "3" as width]:
            return max(as_whole(count) or 0, 0), int(width)
    return 0, 0


def _add_list(described: Description, listing: Path) -> None:
    text = read_text(listing)
    lines = list(enumerate(text.content.rstrip().splitlines()))
    described.files.append(listing)
    described.notes += text.notes
    described.names = _named((number, line) for number, line in lines if line.strip())
    described.blanks = frozenset(number for number, line in lines if not line.strip())


def _named(numbered: Iterable[tuple[Any, Any]]) -> dict[int, str]:
    """Names by number. A name that is taken gets its number appended."""
    names: dict[int, str] = {}
    taken = set()
    for key, name in numbered:
        if (number := as_whole(key)) is not None and isinstance(name, str):
            name = well_formed(name).strip() or str(number)
            names[number] = f"{name} ({number})" if name in taken else name
            taken.add(name)
    return names
