"""How many planted errors `export --fix` takes out, and how much it changes where there are none.

python benchmarks/fix.py DATA PLANT.py RUNS

DATA holds `audit/`. PLANT.py plants errors, and counts the boxes that either of two files lacks.
Each version of the labels is written to RUNS, for `fix_detector.py`.
"""

import argparse
import json
import runpy
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import annograde


def exported(result: annograde.ScoreResult, file: Path, **options: Any) -> Any:
    with tempfile.TemporaryDirectory() as out:
        annograde.export(result, format="coco", out=out, link=True, **options)
        shutil.copy(Path(out, "annotations.json"), file)
    return json.loads(file.read_text())


def planted(folder: Path, plant: dict[str, Any], run: Path, seed: int) -> tuple[int, int]:
    """The errors before and after."""
    run.mkdir(parents=True, exist_ok=True)
    truth = json.loads(Path(shutil.copy(folder / "truth.json", run)).read_text())
    spoiled, _ = plant["plant"](truth, seed)
    (run / "spoiled.json").write_text(json.dumps(spoiled))
    result = annograde.audit(run / "spoiled.json", images=folder / "images", scorers="fit")
    exported(result, run / "filtered.json", min_quality=0.7)
    fixed = exported(result, run / "fixed.json", fix=True)
    return plant["errors"](truth, spoiled), plant["errors"](truth, fixed)


def changed_as_published(folder: Path) -> float:
    """Corrections, as a share of the regions."""
    result = annograde.audit(folder / "truth.json", scorers="fit")
    export = annograde.export(result, format="coco", fix=True, dry_run=True)
    return len(export.corrected) / len(result.regions)


def rows(data: Path, plant: dict[str, Any], runs: Path, seeds: int) -> Iterator[dict[str, Any]]:
    for folder in sorted(path.parent for path in data.glob("audit/*/truth.json")):
        counts = [
            planted(folder, plant, runs / f"{folder.name}-{s}", s) for s in range(1, seeds + 1)
        ]
        gone = [100 * (1 - after / before) for before, after in counts]
        yield {
            "set": folder.name,
            "% gone": sum(gone) / seeds,
            "least": min(gone),
            "most": max(gone),
            "% changed as published": 100 * changed_as_published(folder),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "plant", "runs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    plant = runpy.run_path(str(given.plant))
    table = pd.DataFrame(rows(given.data, plant, given.runs, given.seeds)).set_index("set")
    table.loc["mean"] = table.mean()
    print(table.round(1))


if __name__ == "__main__":
    main()
