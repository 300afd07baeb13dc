"""The file that says which class each value or colour of a mask stands for."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from annograde.connectors.common.text import read_text
from annograde.connectors.files._values import IGNORE, as_whole
from annograde.connectors.tables import column_key, read_rows
from annograde.core import InputError

LEGENDS = (
    *("_classes.csv", "classes.csv", "class_dict.csv", "label_class_dict.csv"),
    *("labelmap.txt", "label_colors.txt", "class_names.txt", "classes.txt", "labels.txt"),
)

_BACKGROUND = ("background", "bg", "unlabeled", "unlabelled", "void", "none")
_NAME_COLUMNS = ("class", "label", "name", "classname", "classnames", "category")
_VALUE_COLUMNS = ("pixelvalue", "value", "id", "index", "classid")
_COLOUR_LINES = (
    re.compile(r"(?P<name>[^:]+):(?P<r>\d{1,3}),(?P<g>\d{1,3}),(?P<b>\d{1,3}):.*"),
    re.compile(r"(?P<r>\d{1,3})\s+(?P<g>\d{1,3})\s+(?P<b>\d{1,3})\s+(?P<name>.+)"),
)


@dataclass(slots=True)
class Legend:
    """Classes by a mask's value, and by its colour as 0xRRGGBB. The background's name is empty.

    Where it is `unnumbered`, the values could start at 0 or at 1.
    """

    values: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    unnumbered: bool = False

    def numbered(self, highest: int) -> Legend:
        """A list that names no background starts at 1, unless no mask reaches its last value."""
        first = int(highest >= len(self.values) or len(self.values) == 1)
        values = dict(enumerate(self.values.values(), first))
        note = (
            f"the list of classes gives no values; its first, {values[first]}, was read as {first}"
        )
        return Legend(values, notes=(*self.notes, note))

    @property
    def classes(self) -> dict[str, int]:
        """In the file's order, with their values where it gives those."""
        numbered = self.values.items() or enumerate(self.colours.values())
        return {name: number for number, name in numbered if name not in ("", IGNORE)}


def read_legend(path: Path) -> Legend:
    """Read a table of values or colours, or lines of names. Raises `InputError`."""
    return _table(path) if path.suffix.lower() == ".csv" else _lines(path)


def _table(path: Path) -> Legend:
    table = read_rows(path, names=_NAME_COLUMNS)
    columns = {column_key(name): at for at, name in enumerate(table.header)}
    name_at = next((columns[key] for key in _NAME_COLUMNS if key in columns), None)
    value_at = next((columns[key] for key in _VALUE_COLUMNS if key in columns), None)
    channels = [columns.get(c, columns.get(c[0])) for c in ("red", "green", "blue")]
    if name_at is None or (value_at is None and None in channels):
        raise InputError(f"{path}: should have a column 'class', and 'value' or 'r', 'g' and 'b'")
    legend = Legend(notes=table.notes)
    for _, cells in table.rows:
        if value_at is not None and (value := as_whole(cells[value_at])) is not None:
            legend.values[value] = _class(cells[name_at]) if cells[name_at] else str(value)
        colour = [None if at is None else as_whole(cells[at]) for at in channels]
        if None not in colour:
            legend.colours[_packed(*(level or 0 for level in colour))] = _class(cells[name_at])
    return legend


def _lines(path: Path) -> Legend:
    """CVAT's `name:r,g,b::`, CamVid's `r g b name`, or a name on each line, counted from 0."""
    text = read_text(path)
    lines = [line.strip() for line in text.content.rstrip().splitlines() if line[:1] != "#"]
    legend = Legend(notes=text.notes)
    for found in filter(None, (form.fullmatch(line) for line in lines for form in _COLOUR_LINES)):
        legend.colours[_packed(*(int(found[c]) for c in "rgb"))] = _class(found["name"])
    # LabelMe's list starts with the pixels to ignore, whose value is -1.
    names = legend.colours.values() or map(_class, lines[lines[:1] == [IGNORE] :])
    legend.values = dict(enumerate(names))
    legend.unnumbered = bool(lines) and not legend.colours and all(legend.values.values())
    return legend


def _class(name: str) -> str:
    key = column_key(name)
    return "" if key in _BACKGROUND else IGNORE if key == "ignore" else name.strip()


def _packed(red: int, green: int, blue: int) -> int:
    return red << 16 | green << 8 | blue
