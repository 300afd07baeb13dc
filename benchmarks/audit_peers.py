"""`annograde audit` beside its peers. `docs/audit.md` has the results.

    python benchmarks/audit_peers.py DATA PLANT_PY OUT TRIAL

`speed` starts from an empty cache. `objectlab` and `cleanlab` read what `audit.py` left in OUT
after its `planted` and `keywords` trials, and `encoder` compares our graph with transformers.
"""

import argparse
import json
import os
import resource
import runpy
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import average_precision_score

import annograde

_DETR_IMAGES = 4


def speed(data: Path, tool: dict[str, Any], out: Path, count: int = 80) -> None:
    """CPU time for an image: a first audit, a rerun after 1% of the boxes move, and DETR."""
    import torch
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    torch.set_num_threads(1)
    # Its time does not depend on its weights.
    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]))
    detr = DetrForObjectDetection(config).eval()
    folder, body = data / "coco", json.loads((data / "coco" / "truth.json").read_text())
    body["images"] = body["images"][:count]
    ids = {image["id"] for image in body["images"]}
    body["annotations"] = [a for a in body["annotations"] if a["image_id"] in ids]

    def detecting() -> float:
        """The network alone, at its own scale: a shorter side of 800 pixels."""
        started = time.process_time()
        for image in body["images"][:_DETR_IMAGES]:
            sides = np.array([image["height"], image["width"]])
            shape = (sides * min(800 / sides.min(), 1333 / sides.max())).astype(int)
            with torch.inference_mode():
                detr(torch.randn(1, 3, *shape.tolist()))
        return (time.process_time() - started) / _DETR_IMAGES

    def auditing() -> float:
        (out / "speed.json").write_text(json.dumps(body))
        started = time.process_time()
        annograde.audit(out / "speed.json", images=folder / "images", workers=0)
        return (time.process_time() - started) / count

    with tempfile.TemporaryDirectory() as cache:
        os.environ["ANNOGRADE_CACHE"] = cache
        before, first, after = detecting(), auditing(), detecting()
        for annotation in body["annotations"][::100]:
            annotation["bbox"][0] += 3
        again = auditing()
    print(f"DETR {before:.2f} and {after:.2f} s, audit {first:.2f} s, rerun {again:.2f} s an image")


def scale(data: Path, tool: dict[str, Any], out: Path) -> None:
    """Four sets as one, with their features in the cache: a tenth of the images, then all."""
    body: dict[str, list[Any]] = {"images": [], "annotations": [], "categories": []}
    for number, name in enumerate(("aquarium", "aerial", "circuits", "coco"), 1):
        part, base = json.loads((data / name / "truth.json").read_text()), number * 10**7
        for image in part["images"]:
            path = f"{name}/images/{Path(image['file_name']).name}"
            body["images"].append(image | {"id": base + image["id"], "file_name": path})
        body["categories"] += [
            {"id": base + c["id"], "name": f"{name} {c['name']}"} for c in part["categories"]
        ]
        for a in part["annotations"]:
            ids = {key: base + a[key] for key in ("image_id", "category_id")}
            body["annotations"].append(a | ids | {"id": len(body["annotations"])})
    for images in (body["images"][::10], body["images"]):
        kept = {image["id"] for image in images}
        annotations = [a for a in body["annotations"] if a["image_id"] in kept]
        (out / "scale.json").write_text(
            json.dumps(body | {"images": images, "annotations": annotations})
        )
        started = time.process_time()
        result = annograde.audit(out / "scale.json", images=data, scorers="fit", workers=0)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        seconds = time.process_time() - started
        print(f"{len(images)} images: {seconds:.0f} s, {megabytes} MB, {result.flagged_kinds}")


def objectlab(data: Path, tool: dict[str, Any], out: Path, seed: int = 1) -> None:
    """cleanlab's ObjectLab on DETR's boxes, with its default limits: by finding and by image."""
    from cleanlab.object_detection import rank

    body, key = tool["plant"](json.loads((data / "coco" / "truth.json").read_text()), seed)
    classes = {category["id"]: at for at, category in enumerate(body["categories"])}
    drawn = pd.DataFrame(body["annotations"]).query("iscrowd == 0")
    found = pd.read_json(data / "coco" / "detr.json").query("category_id in @classes")

    def corners(rows: pd.DataFrame) -> Any:
        boxes = np.reshape(rows.bbox.tolist(), (-1, 4)).astype(float)
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

    labels, predictions, parts = [], [], []
    for image in body["images"]:
        ours, theirs = (rows[rows.image_id == image["id"]] for rows in (drawn, found))
        labels.append({"bboxes": corners(ours), "labels": ours.category_id.map(classes).to_numpy()})
        each = [theirs[theirs.category_id == category] for category in classes]
        predictions.append(np.empty(len(each), object))
        predictions[-1][:] = [np.column_stack([corners(rows), rows.score]) for rows in each]
        parts.append((image["file_name"], ours, pd.concat(each)))
    given = {"labels": labels, "predictions": predictions}
    rows = []
    for (name, ours, theirs), overlooked, swapped, located in zip(
        parts,
        rank.compute_overlooked_box_scores(**given),
        rank.compute_swap_box_scores(**given),
        rank.compute_badloc_box_scores(**given),
        strict=True,
    ):
        rows += [
            (name, "missing", 1 - s, None, *b) for s, b in zip(overlooked, theirs.bbox, strict=True)
        ]
        for kind, scores in (("wrong_class", swapped), ("misplaced", located)):
            rows += [(name, kind, 1 - s, i) for s, i in zip(scores, ours.id, strict=True)]
    columns = ["image", "kind", "confidence", "region_id", "x", "y", "width", "height"]
    table = pd.DataFrame(rows, columns=columns).query("confidence > 0")
    names = [image["file_name"] for image in body["images"]]
    spoiled = np.isin(names, [row["image"] for row in key])
    by_finding = tool["judge"](key, table.assign(flagged=True))["all"]
    by_image = average_precision_score(
        spoiled, -rank.get_label_quality_scores(**given, verbose=False)
    )
    print(f"ObjectLab: {by_finding:.3f} by finding, {by_image:.3f} by image ({spoiled.mean():.3f})")
    for path in sorted(out.glob(f"coco-*-{seed}.csv")):
        if path.stem.split("-")[1] in ("planted", "detections"):
            audited = pd.read_csv(path)
            worst = audited.groupby("image").confidence.max().reindex(names).fillna(0)
            by_finding = tool["judge"](key, audited)["all"]
            by_image = average_precision_score(spoiled, worst)
            print(f"{path.stem}: {by_finding:.3f} by finding, {by_image:.3f} by image")


def cleanlab(data: Path, tool: dict[str, Any], out: Path) -> None:
    """cleanlab with cross-validated logistic regression, on the features that the audit cached."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import StandardScaler

    from annograde._audit.features import Features
    from annograde._engine.pipeline import measure_images
    from annograde._engine.settings import ScoreSettings
    from annograde.checks.learned.looking import Asked, Part
    from annograde.connectors import open_source
    from annograde.core import ReadOptions, no_progress
    from annograde.scorers.encoder.weights import find_weights

    folder, settings = data / "cifar", ScoreSettings(workers=0)
    records = (
        open_source(folder / "labels.csv", ReadOptions.of(images=folder / "images")).pull().images
    )
    asked = [Asked(image, 0, [None], 16) for image in measure_images(records, settings)]
    seen = Features(settings, find_weights(), no_progress)(asked, Part("", 0, 0))
    features = StandardScaler().fit_transform(np.vstack([s.close_ups for s in seen], dtype="f4"))
    given, truth = (
        pd.read_csv(folder / name, index_col=0).label[[record.name for record in records]]
        for name in ("labels.csv", "truth.csv")
    )
    labels = pd.factorize(given)[0]
    for strength in (1.0, 0.01, 0.001):
        model = LogisticRegression(C=strength, max_iter=200)
        chances = cross_val_predict(model, features, labels, cv=5, method="predict_proba")
        for method in ("self_confidence", "normalized_margin"):
            quality = get_label_quality_scores(labels, chances, method=method)
            print(
                f"C={strength}, {method}: {average_precision_score(given != truth, -quality):.3f}"
            )


def encoder(data: Path, tool: dict[str, Any], out: Path) -> None:
    """The cosine between our 8-bit tokens of the last layer and those of transformers."""
    import torch
    from transformers import Dinov2Model

    from annograde.scorers.encoder.network import Encoder
    from annograde.scorers.encoder.weights import REPOSITORY, find_weights

    path = min((data / "coco" / "images").iterdir())
    picture = np.array(Image.open(path).convert("RGB").resize((448, 336)))
    ours = Encoder(find_weights()).encode(picture)[1][..., -384:].reshape(-1, 384)
    given = (picture / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.inference_mode():
        answer = Dinov2Model.from_pretrained(REPOSITORY)(
            torch.tensor(given).float().permute(2, 0, 1)[None]
        )
    print(
        f"{torch.cosine_similarity(answer.last_hidden_state[0, 1:], torch.tensor(ours)).mean():.3f}"
    )


def main() -> None:
    trials = {trial.__name__: trial for trial in (speed, scale, objectlab, cleanlab, encoder)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "plant", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("trial", choices=trials)
    given = parser.parse_args()
    trials[given.trial](given.data, runpy.run_path(str(given.plant)), given.out)


if __name__ == "__main__":
    main()
