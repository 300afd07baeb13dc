"""The tables of regions and of findings. No value is `pd.NA`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from annograde._decisions.drawn import drawn_cells
from annograde.core import (
    Area,
    Dataset,
    Finding,
    ImageResult,
    Invalid,
    ItemError,
    Line,
    Point,
    RegionResult,
    area_of,
    subject_of,
)

_BOX = ("x", "y", "width", "height")
_NOWHERE = (None, None, None, None)
_IDENTITY = dict.fromkeys(("image", "region_id", "annotator", "label"), "string")
_FINDING_COLUMNS = {
    **_IDENTITY,
    "kind": "string",
    "confidence": "Float64",
    "flagged": "bool",
    "suggested_label": "string",
    **dict.fromkeys(_BOX, "Float64"),
    "detail": "string",
    "decision": "string",
    "drawn": "string",
}


def region_table(
    regions: Sequence[tuple[ImageResult, RegionResult]], measured: Sequence[str]
) -> pd.DataFrame:
    """Which region it is, the `measured` columns, and where it lies."""
    words = ("grade", "reason")
    types = {name: "string" if name in words else "Float64" for name in measured}
    table = _table(
        (
            (
                *(image.record.name, result.region.id, result.annotation.annotator),
                *(result.region.label, result.region.shape.kind),
                *(getattr(result, n) if n in words else result.scores.get(n) for n in measured),
            )
            for image, result in regions
        ),
        {**_IDENTITY, "shape": "string", **types},
    )
    places = _table(
        ((*_place(image, result), image.record.split) for image, result in regions),
        {**dict.fromkeys((*_BOX, "area"), "Float64"), "split": "string"},
    )
    if any(result.region.confidence is not None for _, result in regions):
        places["model_confidence"] = pd.array([r.region.confidence for _, r in regions], "Float64")
    # A user's scorer keeps its column, even if it is named `area`.
    return table.join(places.drop(columns=list(measured), errors="ignore"))


def finding_table(
    findings: Sequence[Finding], images: Sequence[ImageResult], dataset: Dataset
) -> pd.DataFrame:
    """A row for each finding, in the order given."""
    rows = []
    for finding, drawn in zip(findings, drawn_cells(findings, dataset.images), strict=True):
        in_pixels = finding.image is not None and not images[finding.image].record.relative
        rows.append(
            (
                *subject_of(finding, images),
                *(finding.kind, round(finding.confidence, 6), finding.flagged),
                finding.suggested_label,
                *(_box(finding.suggestion) if finding.suggestion and in_pixels else _NOWHERE),
                *(finding.detail, None, drawn),
            )
        )
    return _table(rows, _FINDING_COLUMNS)


def _place(image: ImageResult, result: RegionResult) -> tuple[float | None, ...]:
    """Its box and area in pixels, where those are known."""
    shape = result.region.shape
    if image.record.relative or isinstance(shape, Invalid):
        return (*_NOWHERE, None)
    try:
        return (*_box(shape), round(area_of(shape), 2) if isinstance(shape, Area) else None)
    except ItemError:
        return (*_NOWHERE, None)


def _box(shape: Area | Point | Line) -> tuple[float, ...]:
    bounds = shape.bounds
    return tuple(round(v, 2) for v in (bounds.left, bounds.top, bounds.width, bounds.height))


def _table(rows: Iterable[tuple[Any, ...]], types: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(types), dtype=object).astype(types)
