"""Which columns of a table hold a box, and what their numbers mean."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ._cells import MISSING
from ._columns import Columns, shown
from ._numbers import Numbers, as_numbers
from ._rows import column_key

Form = Literal["corners", "corner and size", "centre and size"]
Unit = Literal["pixels", "shares", "per cent"]

# Each part of a box, by its names along x and along y.
_PARTS = {
    "start": "{0}min|min{0}|{0}0|{0}?{1}|{0}tl|tl{0}|(topleft|upperleftcorner|start){0}|{0}start",
    "end": "{0}max|max{0}|{0}?{2}|{0}br|br{0}|(bottomright|lowerrightcorner|end){0}|{0}end",
    "centre": "{0}cent(er|re)|cent(er|re){0}|c{0}|{0}c",
    "place": "{0}",
    "first": "{0}1",
    "second": "{0}2",
    "third": "{0}3",
    "size": "{3}",
}
_AXES = (("x", "left", "right", "w|width"), ("y", "top", "bottom", "h|height"))
_NAMES = {
    (part, axis): re.compile(
        f"(?P<own>bbox|boundingbox|box|bb|roi|rect)?({names.format(*words)})"
        "(norm|normali[sz]ed|rel|px|pixels|pct|percent)?"
    )
    for part, names in _PARTS.items()
    for axis, words in enumerate(_AXES)
}
_LAYOUTS: tuple[tuple[str, str, Form | None], ...] = (
    ("start", "end", "corners"),
    ("first", "second", "corners"),
    ("start", "first", "corners"),
    ("centre", "size", "centre and size"),
    ("start", "size", "corner and size"),
    ("first", "size", "corner and size"),
    ("place", "size", None),
)
_IN_ONE_CELL: dict[str, Form | None] = {
    **dict.fromkeys(("xyxy", "bboxxyxy", "bounds"), "corners"),
    **dict.fromkeys(("xywh", "bboxxywh"), "corner and size"),
    "cxcywh": "centre and size",
    **dict.fromkeys(("bbox", "box", "boundingbox")),
}
_OUTLINES = re.compile(
    "segmentation|polygons?|points|vertices|encodedpixels|rle|geometry|wkt|b?boxes|predictionstring"
)
_IMAGE_SIDES = [
    [f"{whose}{side}" for whose in ("image", "img", "im", "original", "") for side in sides]
    for sides in (("width", "w"), ("height", "h"))
]
_BETWEEN_NUMBERS = re.compile(r"[\s,;()\[\]]+")
_NEARLY_ALL = 0.95
_SLACK = 0.02
_ENOUGH_ROWS = 20


@dataclass(frozen=True, slots=True)
class Boxes:
    """For each row: left, top, width and height in `unit`, and the image's size, or NaN.

    A row is `blank` if it draws nothing, which is how tables list an image without objects.
    """

    numbers: Numbers
    unit: Unit
    image_sizes: Numbers
    blank: NDArray[np.bool_]


def find_boxes(columns: Columns) -> Boxes | None:
    """Take a table's boxes, if it has any. Refuses where its numbers could mean two things."""
    parts = _parts(columns)
    whole = {part for part, axis in parts if axis == 0 and (part, 1) in parts}
    layout = next((each for each in _LAYOUTS if {each[0], each[1]} <= whole), None)
    if layout and "third" not in whole:
        headers = [parts[part, axis] for part in layout[:2] for axis in (0, 1)]
        cells, form = [columns.cells.pop(header) for header in headers], layout[2]
    elif not layout and (header := columns.find(_IN_ONE_CELL)):
        headers, form = [header], _IN_ONE_CELL[column_key(header)]
        cells = (
            list(map(list, zip(*map(_four, columns.cells.pop(header)), strict=True))) or [[]] * 4
        )
    else:
        return None
    _refuse_turned(columns)
    sides = [columns.take(columns.find(names)) or [""] * len(cells[0]) for names in _IMAGE_SIDES]
    numbers, stated = np.hsplit(as_numbers(*cells, *sides), [4])
    sizes = _image_sizes(columns, stated, numbers if form == "corners" else None)
    drawn = np.isfinite(numbers).all(axis=1)
    unit = _unit(columns, headers, numbers[drawn], sizes[drawn])
    frames = sizes if unit == "pixels" else np.full_like(sizes, 1 if unit == "shares" else 100)
    form = form or _form(columns, headers, numbers[drawn], frames[drawn], unit)
    columns.note(f"read boxes from {shown(headers)}, as {form}, in {unit}")
    empty = MISSING | {""}
    blank = np.fromiter(map(empty.issuperset, zip(*cells, strict=True)), bool, len(numbers))
    return Boxes(_as_corner_and_size(numbers, form), unit, sizes, blank)


def geometry_headers(columns: Columns) -> list[str]:
    """The columns of coordinates or outlines in a table that has no boxes."""
    places = [header for (part, _), header in _parts(columns).items() if part != "size"]
    outlines = [header for header in columns.cells if _OUTLINES.fullmatch(column_key(header))]
    return [
        header
        for header in (places if len(places) > 1 else []) + outlines
        if any(len(set(cell) & set("0123456789")) > 1 for cell in columns.cells[header])
    ]


def _parts(columns: Columns) -> dict[tuple[str, int], str]:
    """The header for each part and axis. `box_w` and `w` go before `width`, the image's."""
    ranked = []
    for header in columns.cells:
        key = column_key(header)
        for part, names in _NAMES.items():
            if match := names.fullmatch(key):
                ranked.append(((bool(match["own"]), -len(key)), part, header))
    return {part: header for _, part, header in sorted(ranked)}


def _four(cell: str) -> list[str]:
    """The numbers of a cell such as `[1, 2, 3, 4]`."""
    found = [part for part in _BETWEEN_NUMBERS.split(cell) if part]
    return found if len(found) == 4 else [cell if found else ""] + [""] * 3


def _refuse_turned(columns: Columns) -> None:
    header = columns.find(("rotation", "angle", "theta"))
    if header and np.nan_to_num(as_numbers(columns.cells[header])).any():
        raise columns.refusal(
            f"'{header}' turns the boxes, and a table does not say in which unit or about which "
            "point; give them as YOLO's oriented boxes, or rename the column if it means otherwise"
        )


def _image_sizes(columns: Columns, sizes: Numbers, corners: Numbers | None) -> Numbers:
    """Beside corners, `width` and `height` are the image's, unless they repeat the box's."""
    if corners is not None:
        gaps = np.abs(corners[:, 2:] - corners[:, :2] - sizes).max(axis=1, initial=0)
        if (gaps <= 1).any() and (gaps <= 1).sum() >= _NEARLY_ALL * np.isfinite(gaps).sum():
            return np.full_like(sizes, np.nan)
    if ((sizes > 1) & (sizes < 10) & (sizes % 1 > 0)).any():
        raise columns.refusal(
            "the images' sizes are not whole pixels; save the table without thousands separators"
        )
    return np.where(sizes >= 1, sizes, np.nan)


def _unit(columns: Columns, headers: list[str], numbers: Numbers, sizes: Numbers) -> Unit:
    stated = re.search("(px|pixels)$|pct$|percent$", column_key(headers[0]))
    if stated or "%" in headers[0]:
        return "pixels" if stated and stated[1] else "per cent"
    if not len(numbers):
        return "pixels"
    if (numbers.max(axis=1) <= 1 + _SLACK).mean() >= _NEARLY_ALL:
        return "shares"
    small_in_large = numbers.max() <= 100 * (1 + _SLACK) and (sizes > 200).all()
    if small_in_large and (numbers % 1).any():
        raise columns.refusal(
            f"{shown(headers)} could be pixels or per cent; end their names in _px or _pct"
        )
    return "pixels"


def _form(
    columns: Columns, headers: list[str], numbers: Numbers, frames: Numbers, unit: Unit
) -> Form:
    """What `x, y, w, h`, or four numbers in one cell, mean: the form that fits the images."""
    forms: list[Form] = ["corner and size", "centre and size"]
    if len(headers) == 1:
        forms.append("corners")
    fits = {form: _share_inside(_as_corner_and_size(numbers, form), frames) for form in forms}
    likely = [form for form in forms if fits[form] >= _NEARLY_ALL * max(fits.values())]
    # Sizes that exceed their own corner in row after row are far corners.
    if "corners" in likely and len(numbers) >= _ENOUGH_ROWS:
        return "corners"
    # Pixels are counted from a corner by habit, as in COCO. Shares often are not, as in YOLO.
    if len(likely) == 1 or not len(numbers) or (unit != "shares" and "corners" not in likely):
        return likely[0]
    names = "xyxy, xywh or cxcywh" if len(headers) == 1 else "xmin, ymin or x_center, y_center"
    raise columns.refusal(
        f"{shown(headers)} could be {' or '.join(likely)}; say which, by the names {names}"
    )


def _share_inside(boxes: Numbers, frames: Numbers) -> float:
    start, size = boxes[:, :2], boxes[:, 2:]
    slack = _SLACK * np.where(np.isnan(frames), size, frames)
    outside = (size <= 0) | (start < -slack) | (start + size > frames + slack)
    return 1 - float(outside.any(axis=1).sum()) / max(len(boxes), 1)


def _as_corner_and_size(numbers: Numbers, form: Form) -> Numbers:
    first, second = numbers[:, :2], numbers[:, 2:]
    if form == "corners":
        return np.hstack([first, second - first])
    return np.hstack([first - second / 2, second]) if form == "centre and size" else numbers
