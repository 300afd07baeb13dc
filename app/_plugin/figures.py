"""The numbers that the panel shows, as plain rows that can travel to the browser and back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import annograde
from annograde.connectors.fiftyone import (
    BINS,
    Collection,
    RegionGroup,
    last_reading,
    readable_fields,
)
from annograde.core import CHECK, GOOD, POOR

Row = dict[str, Any]

GRADE_COLOURS = {POOR: "#d55e00", CHECK: "#f0c63c", GOOD: "#2fa7d9"}
"""Told apart by colour-blind readers too."""

_MOST_ROWS = 30


def histogram(groups: Sequence[RegionGroup]) -> list[Row]:
    """Plotly's bars of quality, stacked by grade. A bar's position in a trace is its bin."""
    counts: Counter[tuple[str, int | None]] = Counter()
    for group in groups:
        counts[group.grade, group.bin] += group.regions
    return [
        {
            "type": "bar",
            "name": grade,
            "x": [(i + 0.5) / BINS for i in range(BINS)],
            "y": [counts[grade, i] for i in range(BINS)],
            "marker": {"color": colour},
            "hovertemplate": "%{y:,}",
        }
        for grade, colour in GRADE_COLOURS.items()
    ]


def reason_rows(groups: Sequence[RegionGroup]) -> list[Row]:
    """Why regions are flagged, the commonest first."""
    counts: Counter[str | None] = Counter()
    for group in groups:
        if group.flagged:
            counts[group.reason] += group.regions
    return [{"reason": why, "regions": count} for why, count in counts.most_common(_MOST_ROWS)]


def annotator_rows(groups: Sequence[RegionGroup]) -> list[Row]:
    """Each annotator's regions, those with the lowest mean quality first."""
    by_name: dict[str, list[RegionGroup]] = defaultdict(list)
    for group in groups:
        by_name[group.annotator].append(group)
    rows: list[Row] = []
    for name, own in by_name.items():
        regions = sum(group.regions for group in own)
        scored = sum(group.regions for group in own if group.bin is not None)
        mean = round(sum(group.quality_sum for group in own) / scored, 2) if scored else None
        flagged = f"{sum(group.regions for group in own if group.flagged) / regions:.0%}"
        rows.append({"annotator": name, "regions": regions, "quality": mean, "flagged": flagged})
    rows.sort(key=lambda row: (row["quality"] or 0, row["annotator"]))
    return rows[:_MOST_ROWS] if len(rows) > 1 else []


def keyword_fields(dataset: Collection) -> dict[str, Any]:
    """The last run's read options, narrowed to the fields of keywords; empty if there are none."""
    options = last_reading(dataset, "agreement")
    paths = [path for path, field in readable_fields(dataset).items() if field.holds_keywords]
    annotators = [path for path in options.get("annotator_fields", ()) if path in paths]
    if annotators:
        return options | {"fields": [], "annotator_fields": annotators}
    named = [path for path in options.get("fields", ()) if path in paths]
    return options | {"fields": named or paths, "annotator_fields": []} if paths else {}


def keyword_rows(dataset: Collection) -> tuple[list[Row], list[Row]]:
    """The keywords and the annotators with the least agreement."""
    options = keyword_fields(dataset)
    if not options or not dataset.has_field("ag_agreement"):
        return [], []
    try:
        result = annograde.agree(dataset, **options)
    except annograde.InputError:  # Only the regions name their annotators.
        return [], []
    keywords = result.keywords[["question", "keyword", "count", "positive_agreement", "alpha"]]
    annotators = result.annotators[["annotator", "images", "consistency", "invalid_majority"]]
    return _worst(keywords, "positive_agreement"), _worst(annotators, "consistency")


def _worst(table: Any, column: str) -> list[Row]:
    rows: list[Row] = (
        table.dropna(subset=column).nsmallest(_MOST_ROWS, column).round(2).to_dict("records")
    )
    return rows
