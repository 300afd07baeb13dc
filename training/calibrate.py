"""Fit the few weights that calibrate `fit` to real annotators, and measure grades and reasons.

    python -m training.calibrate PAIRS

Each subfolder of PAIRS that is named in `SETS` has images/, crowd.json and truth.json. Copy the
weights into scorers/_fit_estimate.py and run it again for the table of docs/accuracy.md.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.stats import rankdata

import annograde
from annograde.connectors import open_source
from annograde.core import Area, Box, Pixels, ReadOptions, Window, iou, load_image, rasterise
from annograde.scorers import comparable, fit, grade
from annograde.scorers._fit_estimate import calibrated, estimates
from annograde.scorers._fit_view import warp
from annograde.scorers._reason import reason

SETS = ("everyday", "cells", "brush")
_ERROR_WEIGHT = 4
# Wider limits for boxes rank these sets hardly better, and gross mistakes worse.
_LIMITS = {
    "Outlines": [(-4, 4), (0.5, 1), (-4, 4)],
    "Boxes": [(-1, 1), (0.75, 1), (-1, 1), (-1, 1), (-1, 1)],
}


def _shapes(path: Path) -> Iterator[tuple[Pixels, dict[str, Area]]]:
    for record in open_source(path, ReadOptions()).pull().images:
        regions = (region for _, region in record.regions())
        yield (
            load_image(record.fetch()),
            {r.id: r.shape for r in regions if isinstance(r.shape, Area)},
        )


def _row(pixels: Pixels, drawn: Area, truth: Area) -> dict[str, object]:
    (seen,), (found,) = estimates(pixels, [drawn]), fit(pixels, [drawn], suggest=True)
    truth = comparable(drawn, truth)[1]
    bits = rasterise(truth, Window(0, 0, pixels.shape[1], pixels.shape[0]))
    lack = warp(bits * np.uint8(255), seen.view.placement).astype(float) - seen.view.planes[3]
    return {
        "log_odds": seen.log_odds,
        "cues": seen.cues,
        "fit": found.iou,
        "grade": grade(found.iou, drawn),
        "reason": found.reason,
        "true_reason": reason(lack),
        "true_iou": iou(drawn, truth),
        "suggested_iou": iou(found.suggestion or drawn, truth),
    }


def measured(folder: Path) -> Iterator[dict[str, object]]:
    """A row for each outline and for its box. `target` is what it should be ranked by."""
    crowd, truth = folder / "crowd.json", folder / "truth.json"
    pairs = annograde.evaluate(crowd, truth=truth, scorers=["size"]).regions.set_index("region_id")
    truths = {key: shape for _, shapes in _shapes(truth) for key, shape in shapes.items()}
    for pixels, shapes in _shapes(crowd):
        for key, shape in shapes.items():
            of_object = {"set": folder.name, "object": str(pairs.loc[key, "truth_id"])}
            careful = truths[of_object["object"]]
            outline = _row(pixels, shape, careful)
            box = _row(pixels, Box.from_bounds(shape.bounds), careful)
            yield outline | of_object | {"kind": "Outlines", "target": pairs.loc[key, "true_score"]}
            yield box | of_object | {"kind": "Boxes", "target": box["true_iou"]}


def _figures(rows: pd.DataFrame) -> Callable[[Sequence[float]], tuple[float, float]]:
    """One set's Spearman and mean absolute error, as a function of the weights."""
    log_odds, true = rows["log_odds"].to_numpy(), rows["true_iou"].to_numpy()
    cues, ranks = np.array(rows["cues"].tolist()), rankdata(rows["target"])

    def figures(weights: Sequence[float]) -> tuple[float, float]:
        ious = calibrated(log_odds, cues, weights)
        return np.corrcoef(rankdata(ious), ranks)[0, 1], np.abs(ious - true).mean()

    return figures


def _fitted(kind: str, sets: Sequence[pd.DataFrame]) -> list[float]:
    """The weights that best serve both the ranking and the estimate, over all the sets alike."""
    measures = [_figures(rows) for rows in sets]

    def cost(weights: Sequence[float]) -> float:
        ranking, error = np.mean([measure(weights) for measure in measures], axis=0)
        return float(_ERROR_WEIGHT * error - ranking)

    best = differential_evolution(cost, _LIMITS[kind], rng=0, tol=1e-3, polish=False)
    return [round(float(weight), 2) for weight in best.x]


def _show_calibration(kind: str, rows: pd.DataFrame) -> None:
    sets = [rows[rows["set"] == name] for name in SETS]
    weights = _fitted(kind, sets)
    neutral = [0.0, 1.0] + [0.0] * (len(weights) - 2)
    held_out = [_fitted(kind, [other for other in sets if other is not own]) for own in sets]
    print(f"\n{kind}: weights {weights}")
    for name, choices in (
        ("network alone", [neutral] * len(sets)),
        ("fitted on the other two sets", held_out),
        ("fitted on all three", [weights] * len(sets)),
    ):
        found = np.array([_figures(own)(choice) for own, choice in zip(sets, choices, strict=True)])
        each = " | ".join(f"{value:.2f}" for value in found[:, 0])
        print(f"| {kind}, {name} | {each} | {found[:, 0].mean():.3f} | {found[:, 1].mean():.3f} |")


def _show_flags(kind: str, rows: pd.DataFrame) -> None:
    for name, part in rows.groupby("grade"):
        spread = " | ".join(f"{value:.2f}" for value in part["true_iou"].quantile([0.1, 0.5, 0.9]))
        print(f"| {kind}, {name} | {len(part) / len(rows):.0%} | {spread} |")
    careful = (rows.query("true_iou > 0.9")["grade"] != "good").mean()
    print(f"{kind}: {careful:.0%} of the careful ones are not called good")
    flagged = rows[rows["grade"] != "good"]
    right = (flagged["reason"] == flagged["true_reason"]).mean()
    commonest = flagged["true_reason"].value_counts(normalize=True).max()
    better = (flagged["suggested_iou"] > flagged["true_iou"]).mean()
    gain = f"{flagged['true_iou'].mean():.2f} to {flagged['suggested_iou'].mean():.2f}"
    print(f"| {kind} | {len(flagged)} | {right:.0%} | {commonest:.0%} | {better:.0%} | {gain} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.calibrate", description=__doc__)
    parser.add_argument("pairs", type=Path, help="the folder that holds the sets of outlines")
    pairs = parser.parse_args().pairs
    table = pd.DataFrame(row for name in SETS for row in measured(pairs / name))
    for kind, rows in table.groupby("kind", sort=False):
        _show_calibration(str(kind), rows)
        _show_flags(str(kind), rows)


if __name__ == "__main__":
    main()
