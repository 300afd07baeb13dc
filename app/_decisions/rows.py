"""The rows of a file in which somebody has written a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annograde._outputs.tables import read_result
from annograde.connectors.tables import MISSING, as_numbers, column_key
from annograde.core import KINDS, RULINGS, Box, InputError, ItemError, Kind, Ruling

from .drawn import Drawn

_BOX = ("x", "y", "width", "height")
_COLUMNS = (
    *("image", "region_id", "annotator", "label", "kind", "suggested_label"),
    *(*_BOX, "detail", "decision", "drawn"),
)
_KINDS = {column_key(kind): kind for kind in KINDS}
_RULINGS: dict[str, Ruling] = {ruling: ruling for ruling in RULINGS}


@dataclass(frozen=True, slots=True)
class Row:
    """A cell of a column that the file lacks is empty. Properties raise `ItemError`."""

    origin: str
    cells: Mapping[str, str]
    numbers: Sequence[float]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def ruling(self) -> Ruling:
        if ruling := _RULINGS.get(column_key(self["decision"])):
            return ruling
        raise ItemError(f"'{self['decision']}' is no decision; write fine, fix or drop")

    @property
    def kind(self) -> Kind | None:
        if (kind := _KINDS.get(column_key(self["kind"]))) or not self["kind"]:
            return kind
        raise ItemError(f"'{self['kind']}' is no kind of finding")

    @property
    def box(self) -> Box | None:
        if not any(self[column] for column in _BOX):
            return None
        if np.isnan(self.numbers).any() or min(self.numbers[2:]) <= 0:
            raise ItemError("x, y, width and height must be four numbers, the last two above 0")
        return Box(*self.numbers)

    @property
    def drawn(self) -> Drawn:
        return Drawn.read(self["drawn"])


def decided_rows(path: Path) -> tuple[list[Row], tuple[str, ...]]:
    """The rows that have a decision, and notes on the file. Raises `InputError`."""
    table = read_result(path)
    keys = list(map(column_key, table.header))
    places = {name: keys.index(column_key(name)) for name in _COLUMNS if column_key(name) in keys}
    if "decision" not in places or places.keys().isdisjoint({"image", "region_id", "kind"}):
        raise InputError(
            f"{path}: decisions need the columns image, region_id and decision, as --findings "
            f"writes them; its columns are: {', '.join(table.header[: len(_COLUMNS)])}"
        )
    if keys.count("decision") > 1:
        raise InputError(f"{path}: has two columns named decision; keep one")
    decided = [
        (line, {name: cells[at] for name, at in places.items() if cells[at] not in MISSING})
        for line, cells in table.rows
        if (word := cells[places["decision"]]) and word not in MISSING
        if column_key(word) != "decision"
    ]
    boxes = as_numbers(*([cells.get(name, "") for _, cells in decided] for name in _BOX))
    rows = [
        Row(f"{path.name}, row {line}", cells, box)
        for (line, cells), box in zip(decided, boxes.tolist(), strict=True)
    ]
    empty = () if rows else (f"{path.name}: its decision column is empty",)
    return rows, (*table.notes, *empty)
