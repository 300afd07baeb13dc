"""The results of a Mechanical Turk batch: a row for each assignment, answers under `Answer.`."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from annograde.core import (
    Annotation,
    Box,
    Dataset,
    ImageRecord,
    Invalid,
    KeywordSet,
    Line,
    Point,
    Polygon,
    ReadOptions,
    Region,
    Shape,
    Size,
    as_vertices,
    counted,
    read_shape,
)

from ._boxes import as_size
from ._cells import MISSING, keywords_by_cell, plain
from ._columns import Columns, shown
from ._headers import IMAGE, PROSE
from ._keywords import image_fields
from ._numbers import as_numbers
from ._one_hot import ticked
from ._row_keys import take_annotators, take_images, take_seconds
from ._rows import column_key

_ANSWER = "answer."
_INPUT = "input."
_DRAWN = re.compile(r'\[\s*\{.*"(left|vertices|x)"\s*:', re.DOTALL)
_DRAWING = re.compile(r"(boundingBoxes|polygons|polylines|keypoints)$", re.IGNORECASE)
_LONGEST_CHOICE = 500
# What Mechanical Turk writes for an answer that was left empty.
_EMPTY = MISSING | {"{}"}

Cells = dict[str, list[str]]


def is_batch(columns: Columns) -> bool:
    """Whether a table is a batch's results."""
    return bool(columns.find(["workerid"]) and _under(_ANSWER, columns.cells))


def read_batch(columns: Columns, options: ReadOptions) -> Dataset:
    """Read each worker's choices, shapes and time. `Input.` columns become the image's fields."""
    images = take_images(columns, options.image_column or _image_header(columns))
    workers = take_annotators(columns, options.annotator_column or "workerid") or []
    seconds = take_seconds(columns, columns.find(["worktimeinseconds"])).tolist()
    answers = _under(_ANSWER, columns.cells)
    answers |= _unpacked(_take_ending(answers, "taskanswers") or [], columns)
    sides = (_take_ending(answers, f"inputimageproperties{side}") for side in ("width", "height"))
    stated = as_numbers(*(cells or [""] * len(images) for cells in sides)).tolist()
    drawings = {
        name: answers.pop(name)
        for name, cells in list(answers.items())
        if _DRAWING.search(name) or any(map(_DRAWN.match, cells))
    }
    questions = _questions(answers, options)
    if not drawings and not questions:
        raise columns.refusal(
            f"no answer is a choice, box, polygon, line or point: {shown(answers)}; "
            "--free-text names those that hold typed keywords"
        )
    if answers:
        columns.note(f"passed over the answers {shown(answers)}; --free-text names typed keywords")
    works: dict[str, dict[str, Annotation]] = {image: {} for image in images if image}
    sizes: dict[str, Size | None] = {}
    for row in _counting_rows(columns, images, workers):
        regions = [r for name, cells in drawings.items() for r in _regions(name, cells[row])]
        said = tuple(filter(None, (question[row] for question in questions)))
        if not said and not drawings:
            continue
        works[images[row]][workers[row]] = Annotation(
            workers[row],
            tuple(replace(r, id=f"{columns.lines[row]}.{at}") for at, r in enumerate(regions, 1)),
            said,
            None if math.isnan(seconds[row]) else seconds[row],
        )
        sizes[images[row]] = sizes.get(images[row]) or as_size(*stated[row])
    fields = image_fields(replace(columns, cells=_under(_INPUT, columns.cells)), images)
    return columns.dataset(
        ImageRecord(name, tuple(own.values()), size=sizes.get(name), fields=fields.get(name, {}))
        for name, own in works.items()
    )


def _under(prefix: str, cells: Cells) -> Cells:
    return {h[len(prefix) :]: own for h, own in cells.items() if h.lower().startswith(prefix)}


def _image_header(columns: Columns) -> str | None:
    inputs = [header for header in columns.cells if header.lower().startswith(_INPUT)]
    found = list(filter(columns.holds_images, inputs))
    if len(found) > 1:
        raise columns.refusal(
            f"each task shows several images: {shown(found)}; name one with --image-column, and "
            "its answer with --keyword-column"
        )
    usual = columns.find(_INPUT + name for name in IMAGE)
    return found[0] if found else usual or (inputs[0] if len(inputs) == 1 else None)


def _counting_rows(columns: Columns, images: Sequence[str], workers: Sequence[str]) -> list[int]:
    """The assignments that were not rejected; of one worker's on one image, the last."""
    statuses = columns.take(columns.find(["assignmentstatus"])) or [""] * len(images)
    rows: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, (image, worker, status) in enumerate(zip(images, workers, statuses, strict=True)):
        if not (image and worker):
            columns.problem(row, f"the row names no {'worker' if image else 'image'}")
        elif status.lower() != "rejected":
            rows[image, worker].append(row)
    if rejected := sum(status.lower() == "rejected" for status in statuses):
        columns.note(f"passed over {counted(rejected, 'rejected assignment')}")
    if earlier := sum(len(own) - 1 for own in rows.values()):
        assignments = counted(earlier, "earlier assignment")
        columns.note(f"passed over {assignments}: each worker's last on an image counts")
    return [own[-1] for own in rows.values()]


def _unpacked(cells: list[str], columns: Columns) -> Cells:
    """The columns that `taskAnswers` would have given, had the form flattened its answers."""
    found: Cells = defaultdict(lambda: ["NA"] * len(cells))
    for row, cell in enumerate(cells):
        try:
            for name, value in _leaves(json.loads(cell)[0], ""):
                found[name][row] = value if isinstance(value, str) else json.dumps(value)
        except ValueError, LookupError, TypeError, RecursionError:
            columns.problem(row, "the JSON of Answer.taskAnswers is damaged")
    return found


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    else:
        yield name, value


def _take_ending(answers: Cells, ending: str) -> list[str] | None:
    found = next((name for name in answers if column_key(name).endswith(ending)), None)
    return None if found is None else answers.pop(found)


def _questions(answers: Cells, options: ReadOptions) -> list[list[KeywordSet | None]]:
    """Take the answers that are choices, and give each question's answer in each row.

    A radio button or check box is a column `question.choice` of true and false.
    """
    free = {column_key(name).removeprefix("answer") for name in options.free_text}
    buttons: dict[str, Cells] = defaultdict(dict)
    found = []
    for name, cells in list(answers.items()):
        given = set(cells) - _EMPTY
        typed = column_key(name) in free
        if {cell.lower() for cell in given} - {""} in ({"true"}, {"false"}, {"true", "false"}):
            question, _, choice = name.removesuffix(".on").rpartition(".")
            buttons[question or "keyword"][choice] = answers.pop(name)
        elif typed or (not PROSE.search(name) and any(given) and all(map(_is_choice, given))):
            keywords = keywords_by_cell(given, plural=any("|" in cell for cell in given))
            question = re.sub(r"(?i)\.labels?$", "", name)
            found.append((question, answers.pop(name), keywords, typed))
    found += [(question, *ticked(own), False) for question, own in buttons.items()]
    rows = []
    for question, cells, keywords, typed in found:
        sets = {
            cell: KeywordSet(question, frozenset(paths), "free" if typed else "vocabulary")
            for cell, paths in keywords.items()
        }
        rows.append([sets.get(cell) for cell in cells])
    return rows


def _is_choice(cell: str) -> bool:
    return len(cell) <= _LONGEST_CHOICE and not cell.startswith(("{", "[{", "iVBOR", "data:"))


def _regions(name: str, cell: str) -> list[Region]:
    """A worker's shapes. Those that cannot be read are not taken for background."""
    try:
        entries = [dict(entry) for entry in json.loads(cell or "[]")]
    except ValueError, TypeError, RecursionError:
        return [Region("", Invalid(f"the JSON of Answer.{name} is damaged or cut off"))]
    return [
        Region(
            "",
            read_shape(partial(_shape, entry, is_line="polylines" in name.lower())),
            plain(str(entry.get("label") or "")) or None,
        )
        for entry in entries
    ]


def _shape(entry: dict[str, Any], *, is_line: bool) -> Shape:
    if "vertices" in entry:
        vertices = as_vertices([(point["x"], point["y"]) for point in entry["vertices"]])
        return Line(vertices) if is_line else Polygon(((vertices,),))
    if "width" in entry:
        return Box(*(float(entry[key]) for key in ("left", "top", "width", "height")))
    return Point(*(float(entry[key]) for key in (("x", "y") if "x" in entry else ("left", "top"))))
