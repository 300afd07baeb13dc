"""What the numbers of a YOLO line mean. No line says so, so it is decided for a whole dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray

Task = Literal["box", "pose", "segment", "obb"]
Table = NDArray[np.float64]
"""A row for each line, without its class."""

FARTHEST = 1.5
"""No fraction of an image's side is larger, even for an object that the edge cuts off."""

_NEARLY_ALL = 0.9
_MARGIN = 0.05
_FEW_VERTICES = 6
# A quadrilateral is a parallelogram if its diagonals nearly halve each other.
_MOST_SKEW = 0.08


class AmbiguousLinesError(Exception):
    """Lines that can be read in two ways. The message says which."""


@dataclass(frozen=True, slots=True)
class Columns:
    """With `box_first`, every line is a box and then other numbers; else long lines are outlines.

    `pose` is the number of keypoints after a box, and of numbers for each. `after_outline` counts
    the numbers that follow an outline. With `confidence`, the next number is a model's score.
    """

    box_first: bool = False
    pose: tuple[int, int] = (0, 0)
    after_outline: int = 0
    confidence: bool = False


def decide(
    lines: Sequence[Sequence[float]], task: Task | None, pose: tuple[int, int], *, predicted: bool
) -> Columns:
    """The reading that fits all `lines`, given what the dataset declares of itself."""
    long = [line for line in lines if len(line) > 5]
    if not long:
        return _plain_boxes([line[4] for line in lines if len(line) == 5], task, predicted)
    length, count = Counter(map(len, long)).most_common(1)[0]
    if task in ("segment", "obb") or not (task == "box" or count >= _NEARLY_ALL * len(long)):
        return _outlines(long, predicted)
    table = np.nan_to_num([line for line in long if len(line) == length], posinf=0, neginf=0)
    table = table.clip(-1e6, 1e6)
    declared = all(pose) and 0 <= length - 4 - pose[0] * pose[1] <= 2
    pose = pose if declared else _pose_in(table)
    alone = count >= _NEARLY_ALL * len(lines)
    if declared or task == "box" or _are_boxes(table, task, any(pose), alone, predicted):
        rest = table[:, 4 + pose[0] * pose[1] :]
        scored = rest.shape[1] in (1, 2) and _are_scores(rest[:, 0], predicted)
        return Columns(box_first=True, pose=pose, confidence=scored)
    return _outlines(long, predicted)


def are_parallelograms(corners: Table) -> bool:
    """Whether nearly all rows of four x, y pairs are."""
    a, b, c, d = corners.reshape(-1, 4, 2).transpose(1, 0, 2)
    diagonals = np.linalg.norm(a - c, axis=1) + np.linalg.norm(b - d, axis=1)
    return bool(np.mean(np.linalg.norm(a + c - b - d, axis=1) <= _MOST_SKEW * diagonals) >= 0.8)


def _plain_boxes(fifths: list[float], task: Task | None, predicted: bool) -> Columns:
    """A fifth number is a confidence or a track's id. Any other could be an angle."""
    column = np.nan_to_num(np.array(fifths), posinf=0, neginf=0)
    scored = bool(fifths) and _are_scores(column, predicted)
    if not (scored or task == "box" or predicted or _whole(column).all()):
        raise AmbiguousLinesError(
            "the number after each box is neither a confidence nor a track's id, and may be an "
            "angle: write rotated boxes as four corners, or pass it over with --from yolo-box"
        )
    return Columns(box_first=True, confidence=scored)


def _outlines(lines: Sequence[Sequence[float]], predicted: bool) -> Columns:
    """Ultralytics' predictions end in a confidence, a track's id, or both."""
    before, last = np.nan_to_num([line[-2:] for line in lines], posinf=0, neginf=0).T
    odd = np.mean([len(line) % 2 for line in lines])
    if _whole(last).all() and last.max() > FARTHEST and _are_scores(before, predicted):
        scored = bool(odd <= 1 - _NEARLY_ALL)
        return Columns(after_outline=1 + scored, confidence=scored)
    if odd >= _NEARLY_ALL and _are_scores(last, predicted):
        return Columns(after_outline=1, confidence=True)
    return Columns()


def _are_boxes(table: Table, task: Task | None, posed: bool, alone: bool, predicted: bool) -> bool:
    """Whether long lines of one length start with a box. They are `alone` if few others exist."""
    length = table.shape[1]
    if not _mostly(_box_fits(table)) or (8 <= length <= 10 and are_parallelograms(table[:, :8])):
        return False
    if task == "pose" or np.mean((table[:, 4:] > FARTHEST).any(axis=1)) >= 0.5:
        return True
    if not alone:
        return False
    if posed or (length == 6 and _whole(table[:, 5]).all()):
        return True
    if not predicted and (length % 2 or (len(table) > 2 and _second_vertex_strays(table))):
        raise AmbiguousLinesError(
            f"lines of a class and {length} numbers could be outlines, or boxes with more numbers "
            "after them: say which with --from yolo-seg or --from yolo-box"
        )
    return False


def _pose_in(table: Table) -> tuple[int, int]:
    """The keypoints after each box, known by their visibility flags or by lying all over it."""
    for width in (3, 2):
        count = (table.shape[1] - 4) // width
        points = table[:, 4 : 4 + count * width].reshape(len(table), count, width)
        if not count or not _mostly(_within_box(table, points[..., :2])):
            continue
        flagged = width == 3 and np.isin(points[..., 2], (0, 1, 2)).all()
        spread = np.mean(_around_centre(table, points[..., :2])) >= 0.5
        if flagged or (spread and not _are_rings(table)):
            return count, width
    return 0, 0


def _box_fits(table: Table) -> NDArray[np.bool_]:
    centre, sides = table[:, :2], table[:, 2:4]
    inside = (sides > 0) & (np.abs(centre - 0.5) + sides / 2 <= 0.5 + _MARGIN)
    return np.asarray(inside.all(axis=1))


def _within_box(table: Table, points: Table) -> NDArray[np.bool_]:
    """A point at the origin was not placed."""
    near = np.abs(points - table[:, None, :2]) <= table[:, None, 2:4] * 0.75
    fitting = np.asarray(near.all(axis=2) | (points <= 0).all(axis=2))
    return np.asarray(fitting.all(axis=1))


def _around_centre(table: Table, points: Table) -> NDArray[np.bool_]:
    """A box's centre lies amid its keypoints, but an outline's first vertex not amid the others."""
    placed = np.where((points <= 0).all(axis=2, keepdims=True), table[:, None, :2], points)
    low, high = placed.min(axis=1), placed.max(axis=1)
    central = np.abs(table[:, :2] - (low + high) / 2) < (high - low) / 4
    return np.asarray((central & (high - low > table[:, 2:4] / 3)).all(axis=1))


def _are_rings(table: Table) -> bool:
    """Many keypoints, joined in their order, cross each other. An outline seldom does."""
    if table.shape[1] % 2 or table.shape[1] <= 2 * _FEW_VERTICES:
        return False
    return bool(
        shapely.is_simple(shapely.linestrings(table.reshape(len(table), -1, 2))).mean() > 0.5
    )


def _second_vertex_strays(table: Table) -> bool:
    """Taken for a vertex, a box's width and height lie far from its centre and its keypoints."""
    vertices = table.reshape(len(table), -1, 2)
    others = np.delete(vertices, 1, axis=1)
    reach = np.ptp(others, axis=1).max(axis=1)
    return bool(np.mean(np.abs(vertices[:, 1] - vertices[:, 0]).max(axis=1) > 3 * reach) >= 0.5)


def _are_scores(column: Table, predicted: bool) -> bool:
    return bool(((column >= 0) & (column <= 1)).all() and (predicted or not _whole(column).all()))


def _whole(column: Table) -> NDArray[np.bool_]:
    return np.asarray(column == np.floor(column))


def _mostly(marks: NDArray[np.bool_]) -> bool:
    return bool(marks.mean() >= _NEARLY_ALL)
