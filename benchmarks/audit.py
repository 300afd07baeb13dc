"""How well `annograde audit` finds planted and real errors. `docs/audit.md` has the results.

    python benchmarks/audit.py DATA PLANT_PY OUT TRIAL [--sets A B] [--seeds 1 2]

DATA holds the audit sets, and PLANT_PY plants errors and judges findings. Each run's labels and
findings are left in OUT.
"""

import argparse
import json
import runpy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import annograde

SETS = ("aquarium", "cards", "aerial", "circuits", "coco")
KINDS = ("missing", "wrong_class", "misplaced", "no_object")
BOX = ["x", "y", "width", "height"]

Body = dict[str, Any]
Figures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    """One set and one seed. Each public method is a trial."""

    folder: Path
    seed: int
    tool: dict[str, Any]
    out: Path

    def planted(self) -> Figures:
        """Each kind of error in 3% of the objects."""
        return self._planted(self._read(), "planted")

    def detections(self) -> Figures:
        return self._planted(self._read(), "detections", detections=self.folder / "detr.json")

    def first_50(self) -> Figures:
        return self._planted(first(self._read(), 50), "first_50")

    def first_100(self) -> Figures:
        return self._planted(first(self._read(), 100), "first_100")

    def untouched(self) -> Figures:
        """Flagged findings on objects, missing ones included, as a share of the regions."""
        body = self._read()
        found, _ = self._audit(body, "untouched")
        flagged = found[found.flagged]
        regions = flagged.region_id.nunique() + flagged.region_id.isna().sum()
        return {"flagged": regions / len(body["annotations"])}

    def without_30(self) -> Figures:
        return self._without(0.3)

    def without_50(self) -> Figures:
        return self._without(0.5)

    def noisy(self) -> Figures:
        """A first labelling, judged by its real differences from the second."""
        noisy, truth = self._read("noisy.json"), self._read()
        key = differences(noisy, truth, self.tool["iou"])
        found, _ = self._audit(noisy, "noisy")
        counts = {f"{kind}s": sum(row["kind"] == kind for row in key) for kind in KINDS}
        return dict(self.tool["judge"](key, found)) | counts

    def keywords(self) -> Figures:
        """Real wrong labels in a table of one keyword for each image."""
        result = annograde.audit(
            self.folder / "labels.csv",
            images=self.folder / "images",
            findings=self.out / "keywords.csv",
            workers=0,
        )
        given, truth = (
            pd.read_csv(self.folder / name, index_col=0).iloc[:, -1]
            for name in ("labels.csv", "truth.csv")
        )
        wrong = given != truth[given.index]
        found = result.findings.query("kind == 'wrong_class'").set_index("image")
        flagged = found[found.flagged]
        real = flagged[wrong[flagged.index].to_numpy()]
        return {
            "all": average_precision_score(wrong, found.confidence.reindex(wrong.index).fillna(0)),
            "precision": len(real) / len(flagged),
            "recall": len(real) / wrong.sum(),
            "right_class": (real.suggested_label == truth[real.index]).mean(),
        }

    def _without(self, share: float) -> Figures:
        body = self._read()
        gone = np.random.default_rng(self.seed).random(len(body["annotations"])) < share
        names = {image["id"]: image["file_name"] for image in body["images"]}
        pairs = list(zip(body["annotations"], gone, strict=True))
        key = [
            {"kind": "missing", "image": names[a["image_id"]], "region_id": None, "box": a["bbox"]}
            for a, is_gone in pairs
            if is_gone and not a.get("iscrowd")
        ]
        kept = [a for a, is_gone in pairs if not is_gone or a.get("iscrowd")]
        found, _ = self._audit(body | {"annotations": kept}, f"without_{share:.0%}")
        figures = self.tool["judge"](key, found)
        return {name: figures[name] for name in ("missing", "precision", "recall")}

    def _planted(self, truth: Body, trial: str, **options: Any) -> Figures:
        body, key = self.tool["plant"](truth, self.seed)
        found, seconds = self._audit(body, trial, **options)
        remedies = self._remedies(truth, found[found.flagged])
        return dict(self.tool["judge"](key, found)) | remedies | {"cpu_s": seconds}

    def _remedies(self, truth: Body, flagged: pd.DataFrame) -> Figures:
        """The share of suggested boxes within an IoU of 0.6 of a published one, and of suggested
        classes that are that box's. The `firm` ones are those that are not marked as guesses."""
        names = {image["id"]: image["file_name"] for image in truth["images"]}
        classes = {category["id"]: category["name"] for category in truth["categories"]}
        published = pd.DataFrame(truth["annotations"])
        published["image"] = published.image_id.map(names)
        rows = []
        for _, row in flagged.iterrows():
            own = published[published.image == row.image]
            box = row.bbox if row.kind == "wrong_class" else row[BOX].tolist()
            overlaps = self.tool["iou"](box, own.bbox.tolist())
            if row.kind in ("missing", "misplaced"):
                rows.append(("close_box", row.rough, overlaps.max(initial=0) > 0.6))
            if row.kind in ("missing", "wrong_class") and overlaps.max(initial=0) > 0.3:
                label = classes[own.category_id.iloc[overlaps.argmax()]]
                rows.append(("right_class", row.rough, row.suggested_label == label))
        table = pd.DataFrame(rows, columns=["figure", "rough", "right"])
        firm = table.query("rough == False").groupby("figure").right.mean().add_prefix("firm_")
        return {**table.groupby("figure").right.mean(), **firm}

    def _read(self, name: str = "truth.json") -> Body:
        return dict(json.loads((self.folder / name).read_text()))

    def _audit(self, body: Body, trial: str, **options: Any) -> tuple[pd.DataFrame, float]:
        labels = self.out / f"{self.folder.name}-{trial}-{self.seed}.json"
        labels.write_text(json.dumps(body))
        table, started = labels.with_suffix(".csv"), time.process_time()
        result = annograde.audit(
            labels,
            images=self.folder / "images",
            findings=table,
            scorers="fit",
            workers=0,
            **options,
        )
        found = pd.read_csv(table).assign(rough=[finding.rough for finding in result.found])
        found["bbox"] = found.region_id.map({a["id"]: a["bbox"] for a in body["annotations"]})
        return found[found.kind.isin(KINDS)], time.process_time() - started


def first(body: Body, count: int) -> Body:
    ids = {image["id"] for image in body["images"][:count]}
    kept = [a for a in body["annotations"] if a["image_id"] in ids]
    return body | {"images": body["images"][:count], "annotations": kept}


def differences(given: Body, truth: Body, iou: Any) -> list[Body]:
    """The key of all that `given` has otherwise than `truth`, by the planting tool's limits."""

    def by_image(body: Body) -> dict[str, list[Body]]:
        classes = {category["id"]: category["name"] for category in body["categories"]}
        names = {image["id"]: image["file_name"] for image in body["images"]}
        found: dict[str, list[Body]] = {name: [] for name in names.values()}
        for a in body["annotations"]:
            found[names[a["image_id"]]].append(a | {"label": classes[a["category_id"]]})
        return found

    key, true = [], by_image(truth)
    for name, drawn in by_image(given).items():
        free = list(true[name])
        for a in drawn:
            overlaps = iou(a["bbox"], [other["bbox"] for other in free])
            kind: str | None = "no_object"
            if overlaps.max(initial=0) >= 0.2:
                same = free.pop(overlaps.argmax())["label"] == a["label"]
                kind = "wrong_class" if not same else "misplaced" if overlaps.max() < 0.6 else None
            if kind:
                key.append({"kind": kind, "image": name, "region_id": a["id"], "box": a["bbox"]})
        key += [
            {"kind": "missing", "image": name, "region_id": None, "box": a["bbox"]} for a in free
        ]
    return key


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "plant", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("trial", choices=[name for name in vars(Bench) if name[0] != "_"])
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    tool, rows = runpy.run_path(str(given.plant)), {}
    for seed in given.seeds:
        for name in given.sets:
            figures = getattr(Bench(given.data / name, seed, tool, given.out), given.trial)()
            rows[name, seed] = figures
            listed = "  ".join(f"{figure} {value:.3f}" for figure, value in figures.items())
            print(f"{given.trial} {name} {seed}: {listed}", flush=True)
    means = pd.DataFrame(rows).T.groupby(level=0, sort=False).mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
