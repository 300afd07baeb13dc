"""Choosing the worst regions, and drawing each on its pixels."""

import base64
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from annograde._score_result import ScoreResult
from annograde.core import (
    Area,
    Bounds,
    ImageRecord,
    ItemError,
    Pixels,
    RegionResult,
    Window,
    crop,
    load_image,
    rasterise,
)

_WORST_OVERALL = 60
_EACH_GROUP = 4
_MOST_CARDS = 200
_MOST_PICTURE_BYTES = 7_000_000

_COLUMNS, _ROWS = 336, 252
_MARGIN = 1.25
_FEWEST_PIXELS_ACROSS = 48
_DRAWN, _EXPECTED, _OUTSIDE = (255, 214, 10), (0, 229, 255), (240, 241, 243)
_FINE = 2


@dataclass(frozen=True, slots=True)
class Card:
    """A flagged region and its picture, as a data address."""

    record: ImageRecord
    result: RegionResult
    picture: str


def gallery(scores: ScoreResult) -> list[Card]:
    """The worst regions, and the worst few of each label, annotator and reason; worst first."""
    chosen = _choose(scores)
    by_image: defaultdict[int, list[int]] = defaultdict(list)
    for rank, (record, _) in enumerate(chosen):
        by_image[id(record)].append(rank)

    def draw_image(ranks: list[int]) -> dict[int, str]:
        record = chosen[ranks[0]][0]
        try:
            pixels = load_image(record.fetch(), annotated_size=record.size)
        except ItemError:
            return {}
        return {rank: _picture(pixels, chosen[rank][1]) for rank in ranks}

    with ThreadPoolExecutor(2) as threads:
        pictures = {
            k: v for drawn in threads.map(draw_image, by_image.values()) for k, v in drawn.items()
        }
    cards, room = [], _MOST_PICTURE_BYTES
    for rank, picture in sorted(pictures.items()):
        if (room := room - len(picture)) >= 0:
            cards.append(Card(*chosen[rank], picture))
    return cards


def _choose(scores: ScoreResult) -> list[tuple[ImageRecord, RegionResult]]:
    chosen: list[tuple[ImageRecord, RegionResult]] = []
    shown: Counter[tuple[int, str | None]] = Counter()
    for image, result in scores.worst(scores.grades.total()):
        groups = list(enumerate((result.region.label, result.annotation.annotator, result.reason)))
        if len(chosen) < _WORST_OVERALL or any(shown[group] < _EACH_GROUP for group in groups):
            chosen.append((image.record, result))
            shown.update(groups)
        if len(chosen) == _MOST_CARDS:
            break
    return chosen


def _picture(pixels: Pixels, result: RegionResult) -> str:
    size = (pixels.shape[1], pixels.shape[0])
    shapes = filter(None, (result.region.shape, result.suggestion))
    bounds = Bounds.of(np.reshape([shape.bounds for shape in shapes], (-1, 2))).clipped(size)
    across = max(bounds.width, bounds.height * _COLUMNS / _ROWS) * _MARGIN
    step = max(across, _FEWEST_PIXELS_ACROSS) / _COLUMNS
    left = (bounds.left + bounds.right - step * _COLUMNS) / 2
    top = (bounds.top + bounds.bottom - step * _ROWS) / 2
    # Drawn finer than shown, which smooths the lines.
    window = Window(left, top, _COLUMNS * _FINE, _ROWS * _FINE, step / _FINE, step / _FINE)
    canvas = crop(pixels, window)
    canvas[~window.inside(size)] = _OUTSIDE
    for shape, colour, dashed in (
        (result.region.shape, _DRAWN, False),
        (result.suggestion, _EXPECTED, True),
    ):
        if isinstance(shape, Area):
            _draw_outline(canvas, shape, window, colour, dashed=dashed)
    shown = cv2.resize(canvas, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", shown[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 78])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def _draw_outline(
    canvas: Pixels, shape: Area, window: Window, colour: tuple[int, int, int], *, dashed: bool
) -> None:
    """A dark edge keeps the line visible on any ground, and dashes tell it apart in grey print."""
    bits = rasterise(shape, window).view(np.uint8)
    lines = list(cv2.findContours(bits, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])
    if dashed:
        lines = [ring[at : at + 12] for ring in lines for at in range(0, len(ring), 24)]
    for ink, thickness in (((0, 0, 0), 7), (colour, 4)):
        cv2.polylines(canvas, lines, not dashed, ink, thickness)
