"""How well each scorer ranks real crowd outlines, beside the baselines and SAM 2.1 tiny.

    python benchmarks/accuracy.py DATA/pairs

Prints the tables of docs/accuracy.md. SAM's scores take some minutes on the first run, and are then
kept in annograde's cache folder. Times are measured afresh.
"""

import argparse
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import cv2
import pandas as pd
from outlines import OUTLINE_SETS, read, sample
from sam import sam_cpu_seconds, sam_scores
from threadpoolctl import threadpool_limits

import annograde
from annograde.core import Box, Dataset, Progress, no_progress
from annograde.scorers import fit

SCORERS = ("fit", "edge", "matting", "points", "size", "proposal", "final")
RANKED = ("pixel area", "size", "points", "proposal", "edge", "matting", "final", "fit")
WITH_PEERS = ("peer", "quality")
SAM_IMAGES = {"everyday": 5, "cells": 60, "brush": 100}
SAM_REGIONS_EACH = 90
SMALL_PIXELS = 32**2


@dataclass(frozen=True)
class AsBoxes:
    """A source that gives each region of a file as its bounding box."""

    path: Path

    def pull(self, progress: Progress = no_progress) -> Dataset:
        dataset = read(self.path)
        images = []
        for record in dataset.images:
            works = []
            for work in record.annotations:
                boxes = (replace(r, shape=Box.from_bounds(r.shape.bounds)) for r in work.regions)
                works.append(replace(work, regions=tuple(boxes)))
            images.append(replace(record, annotations=tuple(works)))
        return replace(dataset, images=tuple(images))


def evaluated(folder: Path, *, as_boxes: bool) -> annograde.Evaluation:
    """One set's evaluation, with the `pixel area` baseline as one more scorer."""
    crowd = folder / "crowd.json"
    source = AsBoxes(crowd) if as_boxes else crowd
    result = annograde.evaluate(source, truth=folder / "truth.json", scorers=SCORERS)
    frames = {record.name: math.prod(record.size or ()) for record in read(crowd).images}
    area = result.regions["size"] * result.regions["image"].map(frames)
    regions = result.regions.assign(**{"pixel area": area})
    return replace(result, regions=regions, scorers=(*result.scorers, "pixel area"))


def with_sam(folder: Path, regions: pd.DataFrame, *, as_boxes: bool) -> pd.DataFrame:
    """The rows of the fixed sample, with SAM's score."""
    images = SAM_IMAGES[folder.name]
    scores = {
        region_id: of_boxes if as_boxes else of_outlines
        for image in sample(folder / "crowd.json", images=images, regions_each=SAM_REGIONS_EACH)
        for region_id, (of_outlines, of_boxes) in sam_scores(image).items()
    }
    return regions.assign(SAM=regions["region_id"].map(scores)).dropna(subset="SAM")


def show(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for row in (("", *columns), ("---",) * (len(columns) + 1), *rows):
        cells = (
            "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |")


def with_mean(name: str, values: Sequence[float | None]) -> list[object]:
    """A row that ends with the mean of the three outline sets, if all have a value."""
    known = [value for value in values[: len(OUTLINE_SETS)] if value is not None]
    mean = f"{fmean(known):.3f}" if len(known) == len(OUTLINE_SETS) else None
    return [name, *values, mean]


def figure(result: annograde.Evaluation, scorer: str, column: str) -> float | None:
    """A cell of an evaluation's overall table."""
    value = result.overall.set_index("scorer")[column].get(scorer)
    return None if value is None or pd.isna(value) else float(value)


def spearman(regions: pd.DataFrame, scorer: str, target: str) -> float:
    return float(regions[scorer].astype(float).corr(regions[target], method="spearman"))


def show_outlines(results: Sequence[annograde.Evaluation]) -> None:
    def rows(column: str, scorers: Sequence[str]) -> list[list[object]]:
        return [with_mean(s, [figure(result, s, column) for result in results]) for s in scorers]

    header = (*OUTLINE_SETS, "Mean")
    intervals = [
        f"{figure(r, 'fit', 'spearman_low'):.2f} to {figure(r, 'fit', 'spearman_high'):.2f}"
        for r in results
    ]
    ranking: list[Sequence[object]] = [
        *rows("spearman", RANKED),
        ["fit, 95% interval", *intervals, None],
        *rows("spearman", WITH_PEERS),
    ]
    show("Outlines: Spearman with the ground-truth score", header, ranking)
    # `brush` has one outline an object.
    within = [row[:3] for row in rows("within_object", (*RANKED, *WITH_PEERS))]
    show("Outlines: Spearman within each object", OUTLINE_SETS[:2], within)
    show(
        "Outlines: mean absolute error of the estimated IoU",
        header,
        rows("iou_error", ("fit", "quality")),
    )


def show_boxes(results: Sequence[annograde.Evaluation]) -> None:
    rows = [
        with_mean(scorer, [spearman(result.regions, scorer, "true_iou") for result in results])
        for scorer in ("pixel area", "fit", "quality")
    ]
    rows.append(
        with_mean("fit, mean absolute error", [figure(r, "fit", "iou_error") for r in results])
    )
    show("Boxes: Spearman with box IoU", (*OUTLINE_SETS, "boxes", "Mean of the first three"), rows)


def show_grades(title: str, results: Sequence[annograde.Evaluation], names: Sequence[str]) -> None:
    """How often careful regions are called poor, and bad ones good."""

    def share(regions: pd.DataFrame, query: str, grade: str) -> str:
        grades = regions.query(query)["grade"]
        return f"{(grades == grade).mean():.1%} of {len(grades)}" if len(grades) else ""

    tables = [result.regions for result in results]
    rows = [
        [name, *(share(regions, query, grade) for regions in (*tables, pd.concat(tables)))]
        for name, query, grade in (
            ("True IoU above 0.9, called poor", "true_iou > 0.9", "poor"),
            ("Those under 32² pixels", f"true_iou > 0.9 and `pixel area` < {SMALL_PIXELS}", "poor"),
            ("True IoU below 0.6, called good", "true_iou < 0.6", "good"),
        )
    ]
    show(title, (*names, "All"), rows)


def show_sam(
    pairs: Path, outlines: Sequence[annograde.Evaluation], boxes: Sequence[annograde.Evaluation]
) -> None:
    rows: list[Sequence[object]] = []
    for kind, results, target in (
        ("Outlines", outlines, "true_score"),
        ("Boxes", boxes, "true_iou"),
    ):
        samples = [
            with_sam(pairs / name, result.regions, as_boxes=kind == "Boxes")
            for name, result in zip(OUTLINE_SETS, results, strict=False)
        ]
        rows += [
            with_mean(f"{kind}: {scorer}", [spearman(s, scorer, target) for s in samples])
            for scorer in ("SAM", "fit")
        ]
    rows.append(["Regions in the sample", *map(len, samples), None])
    show("Beside SAM 2.1 tiny: Spearman on a fixed sample", (*OUTLINE_SETS, "Mean"), rows)


def show_times(pairs: Path) -> None:
    """Both score the same decoded images on one thread, with their models loaded."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    images = [
        (image.pixels(), list(image.shapes.values()))
        for name in OUTLINE_SETS[:2]
        for image in sample(pairs / name / "crowd.json", images=4, regions_each=7)
    ]
    sam_cpu_seconds(*images[0])
    fit(*images[0])
    theirs, ours = [], []
    for image in images:
        theirs.append(sam_cpu_seconds(*image))
        start = time.process_time()
        fit(*image, suggest="unless good")
        ours.append(time.process_time() - start)
    row = [
        f"{1000 * fmean(theirs):,.0f} ms",
        f"{1000 * fmean(ours):.1f} ms",
        f"{sum(theirs) / sum(ours):.0f}",
    ]
    show(
        "Processor time", ("SAM 2.1 tiny", "fit", "Ratio"), [["An image with seven regions", *row]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="the folder that holds the sets of outlines")
    pairs = parser.parse_args().pairs
    box_sets = (*OUTLINE_SETS, "boxes")
    outlines = [evaluated(pairs / name, as_boxes=False) for name in OUTLINE_SETS]
    boxes = [evaluated(pairs / name, as_boxes=True) for name in box_sets]
    show_outlines(outlines)
    show_boxes(boxes)
    show_grades("Grades of outlines", outlines, OUTLINE_SETS)
    show_grades("Grades of boxes", boxes, box_sets)
    show_sam(pairs, outlines, boxes)
    show_times(pairs)


if __name__ == "__main__":
    main()
