"""Measure `fit` on hard objects, and compare two versions of it by a paired bootstrap.

    python -m training.validate DATA before.csv
    python -m training.validate DATA after.csv --against before.csv

DATA holds pairs/, as for `training.calibrate`, and audit/, whose subfolders named in `_PUBLISHED`
have images/ and a COCO truth.json. A table of scores that exists is read and not made again.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from annograde.connectors import open_source
from annograde.core import Bounds, Box, ReadOptions, load_image
from annograde.scorers import fit

from .calibrate import SETS, measured

_PUBLISHED = ("aquarium", "aerial", "coco")
_LEAST_PIXELS = 24**2
_MOST_PAIRS = 4
_RESAMPLES = 500

Figure = Callable[[pd.DataFrame, str], float]
"""Of some rows, and the name of their column of scores."""


def over_two(boxes: Sequence[tuple[str | None, Box]]) -> Iterator[Box]:
    """A box around each two neighbours of one class that mostly fill it, and neither alone."""
    for (label, one), (other_label, other) in combinations(boxes, 2):
        both = Box.from_bounds(Bounds.of(np.concatenate([one.outline, other.outline])))
        small, large = sorted(box.width * box.height for box in (one, other))
        whole = both.width * both.height
        is_shared = large < 0.65 * whole and small + large > 0.7 * whole
        if label == other_label and small >= _LEAST_PIXELS and is_shared:
            yield both


def _published(folder: Path) -> Iterator[dict[str, object]]:
    """A row for each published box, for half of one, and for a few that hold two objects."""
    for record in open_source(folder / "truth.json", ReadOptions()).pull().images:
        boxes = [(r.label, r.scorable) for _, r in record.regions() if isinstance(r.scorable, Box)]
        pixels = load_image(record.fetch())
        cases = {
            "untouched": [box for _, box in boxes],
            "over half": [Box(b.x, b.y, b.width / 2, b.height) for _, b in boxes[:1]],
            "over two": list(over_two(boxes))[:_MOST_PAIRS],
        }
        for kind, shapes in cases.items():
            for found in fit(pixels, shapes):
                yield {"set": folder.name, "kind": kind, "object": record.name, "fit": found.iou}


def _scores(data: Path) -> pd.DataFrame:
    rows = [row for name in SETS for row in measured(data / "pairs" / name)]
    rows += [row for name in _PUBLISHED for row in _published(data / "audit" / name)]
    return pd.DataFrame(rows)[["set", "kind", "object", "target", "fit"]]


def _ranking(rows: pd.DataFrame, column: str) -> float:
    return float(spearmanr(rows[column], rows["target"]).statistic)


def _under(limit: float) -> Figure:
    return lambda rows, column: float((rows[column] < limit).mean())


def _figures(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Figure]]:
    for (kind, name), rows in table.groupby(["kind", "set"], sort=False):
        if name in SETS:
            yield f"{kind} of {name}, Spearman", rows, _ranking
        else:
            limit = 0.71 if kind == "untouched" else 0.81
            yield f"Boxes of {name}, {kind}, under {limit}", rows, _under(limit)
    bad = table.query("kind == 'Boxes' and target < 0.6")
    yield "Crowd boxes with a true IoU under 0.6, under 0.81", bad, _under(0.81)


def change(rows: pd.DataFrame, figure: Figure) -> tuple[float, float]:
    """The 95% interval of a figure's change from `before` to `fit`, by resampling objects."""
    random, objects = np.random.default_rng(0), list(rows.groupby("object").indices.values())
    changes = []
    for picks in random.integers(len(objects), size=(_RESAMPLES, len(objects))):
        drawn = rows.iloc[np.concatenate([objects[pick] for pick in picks])]
        changes.append(figure(drawn, "fit") - figure(drawn, "before"))
    low, high = np.quantile(changes, [0.025, 0.975]).tolist()
    return low, high


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.validate", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pairs/ and audit/")
    parser.add_argument("scores", type=Path, help="a CSV file for this version's scores")
    parser.add_argument("--against", type=Path, help="the scores of another version")
    options = parser.parse_args()
    if not options.scores.exists():
        _scores(options.data).to_csv(options.scores, index=False)
    table = pd.read_csv(options.scores, dtype={"object": str})
    if options.against:
        table["before"] = pd.read_csv(options.against)["fit"]
    for name, rows, figure in _figures(table):
        line = f"{name}: {figure(rows, 'fit'):.3f} of {len(rows)}"
        if options.against:
            low, high = change(rows, figure)
            line += f", from {figure(rows, 'before'):.3f}, a change of {low:+.3f} to {high:+.3f}"
        print(line)


if __name__ == "__main__":
    main()
