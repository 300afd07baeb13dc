"""The numbers that the panel shows, as plain rows that can travel to the browser and back."""

import json
from collections import Counter, defaultdict
from typing import Any

import annograde
from annograde.agreement import Ranked, ScoredRegions, rank_annotators
from annograde.connectors.fiftyone import (
    BINS,
    MISSING,
    Collection,
    dataset_findings,
    finding_counts,
    images_by_annotator,
    last_reading,
    readable_fields,
    region_groups,
)
from annograde.core import CHECK, FINE, GOOD, KINDS, POOR

Row = dict[str, Any]

GRADE_COLOURS = {POOR: "#d55e00", CHECK: "#f0c63c", GOOD: "#2fa7d9"}
"""Told apart by colour-blind readers too."""

_MOST_ROWS = 30


def histogram(dataset: Collection) -> list[Row]:
    """Plotly's bars of quality, a trace for each grade. A bar's position in a trace is its bin."""
    counts: Counter[tuple[str, int | None]] = Counter()
    for group in region_groups(dataset, "grade", "bin"):
        counts[group["grade"], group["bin"]] += group["regions"]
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
        if counts
    ]


def dataset_rows(dataset: Collection) -> list[Row]:
    """The findings on the dataset as a whole."""
    return [
        {"finding": KINDS[found["kind"]].title, "about": found["about"], "detail": found["detail"]}
        for found in dataset_findings(dataset)[:_MOST_ROWS]
    ]


def kind_rows(dataset: Collection) -> list[Row]:
    """The findings that await a reviewer: a row for each kind and field, the commonest first."""
    counts = finding_counts(dataset, "kind", "field")
    several = len({path for _, path in counts} - {None, MISSING.path}) > 1
    return [
        {
            "kind": kind,
            "field": path,
            "finding": KINDS[kind].title
            + (f", in {path}" if several and path not in (None, MISSING.path) else ""),
            "count": count,
        }
        for (kind, path), count in _commonest(counts)
    ]


def reason_rows(dataset: Collection) -> list[Row]:
    """Why regions are flagged, the commonest first."""
    counts: Counter[str | None] = Counter()
    for group in region_groups(dataset, "reason", "flagged"):
        if group["flagged"]:
            counts[group["reason"]] += group["regions"]
    return [{"reason": why, "regions": count} for why, count in _commonest(counts)]


def annotator_rows(dataset: Collection) -> list[Row]:
    """Each annotator's regions, in the order of the annotator table: worst first."""
    images = images_by_annotator(dataset)
    if len(images) < 2:
        return []
    traits = ("annotator", "label", "outline", "size")
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    marks = []
    for group in region_groups(dataset, *traits, "flagged"):
        marks.append(ScoredRegions(*(group[n] for n in (*traits, "regions", "total", "squares"))))
        count = group["regions"]
        totals[group["annotator"]].update(
            regions=count, quality=group["total"], flagged=count * group["flagged"]
        )
    attributes = ("kind", "field", "annotator", "drawn_as", "suggested_label")
    for found, count in finding_counts(dataset, *attributes, without=[FINE]).items():
        kind, path, name, drawn, suggested = found
        if path and kind != "misplaced" and name in images:
            marks.append(ScoredRegions.faults(name, drawn or suggested, count))
    ranked = rank_annotators(marks, images)[:_MOST_ROWS]
    return [_annotator_row(one, totals[one.annotator]) for one in ranked]


def _annotator_row(ranked: Ranked, totals: Counter[str]) -> Row:
    return {
        "annotator": ranked.annotator,
        "regions": totals["regions"],
        "quality": round(totals["quality"] / totals["regions"], 2),
        "flagged": f"{totals['flagged'] / totals['regions']:.0%}",
        "verdict": ranked.verdict,
    }


def keyword_agreement(dataset: Collection) -> annograde.AgreeResult | None:
    """As the last run would measure it, on the fields of keywords."""
    options = last_reading(dataset, "agreement")
    paths = [path for path, field in readable_fields(dataset).items() if field.holds_keywords]
    if not paths or not dataset.has_field("ag_agreement"):
        return None
    annotators = [path for path in options.get("annotator_fields", ()) if path in paths]
    named = [path for path in options.get("fields", ()) if path in paths]
    options |= {"fields": [] if annotators else named or paths, "annotator_fields": annotators}
    try:
        return annograde.agree(dataset, **options)
    except annograde.InputError:  # Only the regions name their annotators.
        return None


def keyword_rows(result: annograde.AgreeResult) -> list[Row]:
    """The keywords with the least agreement."""
    table = result.keywords[["question", "keyword", "count", "positive_agreement", "alpha"]]
    rows = _rows(table.dropna(subset="positive_agreement").sort_values("positive_agreement"))
    return [r | {"images": len(result.images_with(r["question"], r["keyword"]))} for r in rows]


def tagger_rows(result: annograde.AgreeResult) -> list[Row]:
    """Those who gave keywords, worst first."""
    names = ["annotator", "images", "consistency", "invalid_majority", "verdict"]
    return _rows(result.annotators.reindex(columns=names).dropna(subset="consistency"))


def _commonest(counts: Counter[Any]) -> list[tuple[Any, int]]:
    """The database gives its groups in any order, and equal rows must not change places."""
    return sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))[:_MOST_ROWS]


def _rows(table: Any) -> list[Row]:
    rows: list[Row] = json.loads(table.head(_MOST_ROWS).round(2).to_json(orient="records"))
    return rows
