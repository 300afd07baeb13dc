"""What `score` flags on published sets, and how it ranks errors that are planted in them.

python benchmarks/findings.py DATA PLANT.py

DATA holds `audit/` and `pairs/`. PLANT.py plants errors and judges a table of findings.
"""

import argparse
import json
import runpy
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import annograde

_BAD_IOU = 0.6


def planted(folder: Path, plant: dict[str, Any], seed: int) -> dict[str, float]:
    spoiled, key = plant["plant"](json.loads((folder / "truth.json").read_text()), seed)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "planted.json")
        source.write_text(json.dumps(spoiled))
        result = annograde.score(source, images=folder / "images", scorers="fit")
    return dict(plant["judge"](key, result.findings))


def published(data: Path, plant: dict[str, Any], seeds: int) -> None:
    shares, precisions = [], []
    for folder in sorted(path.parent for path in data.glob("audit/*/truth.json")):
        result = annograde.score(folder / "truth.json", scorers="fit")
        shares.append(1 - result.grades["good"] / result.grades.total())
        runs = [planted(folder, plant, seed) for seed in range(seeds)]
        precisions.append(fmean(run["misplaced"] for run in runs))
        print(
            f"{folder.name:10} flagged {shares[-1]:.1%}, misplaced AP {precisions[-1]:.3f}, "
            f"as published: {result.flagged_kinds}"
        )
    print(f"{'mean':10} flagged {fmean(shares):.1%}, misplaced AP {fmean(precisions):.3f}")


def crowds(data: Path) -> None:
    for folder in sorted(path.parent for path in data.glob("pairs/*/crowd.json")):
        table = annograde.evaluate(
            folder / "crowd.json", truth=folder / "truth.json", scorers="fit"
        ).regions
        flagged, bad = table["grade"] != "good", table["true_iou"] < _BAD_IOU
        careful = table["true_iou"] > 0.9
        print(
            f"{folder.name:10} {table['peer'].notna().mean():.0%} have peers; flagged: "
            f"{flagged[bad].sum()} of {bad.sum()} under an IoU of {_BAD_IOU}, "
            f"{flagged[careful].sum()} of {careful.sum()} over 0.9"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("plant", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    published(arguments.data, runpy.run_path(str(arguments.plant)), arguments.seeds)
    crowds(arguments.data)


if __name__ == "__main__":
    main()
