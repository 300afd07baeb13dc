"""Do corrected labels train a better detector?

    python benchmarks/fix_detector.py DATA RUNS

RUNS is the folder that `fix.py` wrote. For each set and seed, a third of the images is held out
with its published labels. On the rest, a small head that finds centres and sides is trained over a
frozen ResNet-18, once for each version of the labels, from the same start and for as many steps.
Features and results are kept in RUNS, so a second run trains only on labels that have changed.
"""

import argparse
import contextlib
import hashlib
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

Body = dict[str, Any]
"""A COCO document."""

SETS = ("aquarium", "cards", "aerial")
VERSIONS = ("truth", "spoiled", "fixed", "filtered")

_SIDE, _CELLS = 448, 28
_COMPONENTS, _WIDTH = 128, 48
_STEPS, _BATCH = 800, 4
_MOST_DETECTIONS = 100


def _backbone(pixels: Tensor, weights: dict[str, Tensor]) -> Tensor:
    """ResNet-18's last three stages, side by side on one grid."""

    def convolved(x: Tensor, convolution: str, norm: str, stride: int = 1) -> Tensor:
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(weights[f"{norm}.{name}"] for name in names))

    x = functional.max_pool2d(convolved(pixels, "conv1", "bn1", 2).relu(), 3, 2, 1)
    stages = []
    for stage in range(1, 5):
        for block in range(2):
            at, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            inner = convolved(x, f"{at}.conv1", f"{at}.bn1", stride).relu()
            if stride > 1:
                x = convolved(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
            x = (x + convolved(inner, f"{at}.conv2", f"{at}.bn2")).relu()
        stages.append(x)
    return torch.cat([functional.interpolate(s, _CELLS, mode="bilinear") for s in stages[1:]], 1)


def features_of(files: list[Path]) -> Tensor:
    """(images, components, cells, cells): whitened principal components, which need no labels."""
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    grids = []
    for file in files:
        pixels = torch.tensor(np.array(Image.open(file).convert("RGB").resize((_SIDE, _SIDE))))
        pixels = ((pixels / 255 - mean) / deviation)[None].permute(0, 3, 1, 2)
        grids.append(_backbone(pixels, weights)[0].permute(1, 2, 0).half())
    sample = torch.cat([grid.flatten(0, 1)[::19] for grid in grids]).float()
    centre, spread = sample.mean(0), sample.std(0) + 1e-3
    values, vectors = torch.linalg.eigh(torch.cov(((sample - centre) / spread).T))
    basis = vectors[:, -_COMPONENTS:] / values[-_COMPONENTS:].sqrt()
    return torch.stack([(grid - centre) / spread @ basis for grid in grids]).permute(0, 3, 1, 2)


def _centres() -> Tensor:
    """(2, cells, cells): each cell's x and y."""
    steps = torch.arange(_CELLS) + 0.5
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))


def _targets(labels: Body, truth: Body) -> tuple[list[int], Tensor, Tensor]:
    """The images that `labels` has, a heat map for each class, and the box of each cell."""
    positions = {image["file_name"]: at for at, image in enumerate(truth["images"])}
    images = {image["id"]: positions[image["file_name"]] for image in labels["images"]}
    classes = [category["id"] for category in truth["categories"]]
    heat = torch.zeros(len(positions), len(classes), _CELLS, _CELLS)
    boxes = torch.zeros(len(positions), 4, _CELLS, _CELLS)
    for annotation in labels["annotations"]:
        at, label = images[annotation["image_id"]], classes.index(annotation["category_id"])
        box = torch.tensor(annotation["bbox"]).view(2, 2, 1, 1) * _scale(truth["images"][at])
        middle, sides = box[0] + box[1] / 2, box[1].clamp(min=0.1)
        distance = ((_centres() - middle) / (sides / 6).clamp(min=0.4)).square().sum(0)
        bump = torch.exp((distance.min() - distance) / 2)
        own = torch.cat([middle - _centres(), sides.log().expand(2, _CELLS, _CELLS)])
        boxes[at] = torch.where(bump > heat[at].amax(0), own, boxes[at])
        heat[at, label] = torch.maximum(heat[at, label], bump)
    return sorted(images.values()), heat, boxes


def _scale(image: Body) -> Tensor:
    return _CELLS / torch.tensor([image["width"], image["height"]]).view(2, 1, 1)


def _loss(output: Tensor, heat: Tensor, boxes: Tensor) -> Tensor:
    """CenterNet's focal loss, and the boxes' error near their centres."""
    logits, peaks = output[:, 4:], heat == 1
    chance = logits.sigmoid()
    missed = (1 - chance).square() * functional.softplus(-logits)
    invented = (1 - heat) ** 4 * chance.square() * functional.softplus(logits)
    near = heat.amax(1, keepdim=True).square()
    found = torch.where(peaks, missed, invented).sum() / peaks.sum().clamp(min=1)
    return found + (near * (output[:, :4] - boxes).abs()).sum() / near.sum().clamp(min=1)


def trained(features: Tensor, usable: list[int], heat: Tensor, boxes: Tensor) -> nn.Module:
    last = nn.Conv2d(_WIDTH, 4 + heat.shape[1], 1)
    nn.init.constant_(last.bias[4:], -4.0)
    head = nn.Sequential(
        *(nn.Conv2d(_COMPONENTS, _WIDTH, 1), nn.BatchNorm2d(_WIDTH), nn.ReLU()),
        *(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.BatchNorm2d(_WIDTH), nn.ReLU()),
        *(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.BatchNorm2d(_WIDTH), nn.ReLU(), last),
    ).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=_STEPS)
    for batch in torch.tensor(usable)[torch.randint(len(usable), (_STEPS, _BATCH))]:
        optimiser.zero_grad()
        _loss(head(features[batch]), heat[batch], boxes[batch]).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 5.0)
        optimiser.step()
        schedule.step()
    return head.eval()


def _detections(output: Tensor, image: Body, categories: list[Body]) -> Iterator[Body]:
    chances = output[4:].sigmoid()
    peaks = chances * (chances == functional.max_pool2d(chances, 3, 1, 1))
    sides = output[2:4].exp()
    corners = output[:2] + _centres() - sides / 2
    boxes = torch.cat([corners / _scale(image), sides / _scale(image)]).flatten(1).T.tolist()
    scores, places = peaks.flatten().topk(_MOST_DETECTIONS)
    for score, place in zip(scores.tolist(), places.tolist(), strict=True):
        label, cell = divmod(place, _CELLS**2)
        ids = {"image_id": image["id"], "category_id": categories[label]["id"]}
        yield ids | {"bbox": boxes[cell], "score": score}


def mean_precision(features: Tensor, labels: Body, truth: Body, seed: int) -> list[float]:
    """COCO's mAP, and that at an IoU of 0.5, in points."""
    torch.manual_seed(seed)
    held = torch.randperm(len(features))[: len(features) // 3].tolist()
    images, heat, boxes = _targets(labels, truth)
    head = trained(features, sorted(set(images) - set(held)), heat, boxes)
    found = [
        detection
        for at, output in zip(held, head(features[held]).detach(), strict=True)
        for detection in _detections(output, truth["images"][at], truth["categories"])
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        right = COCO()
        areas = [{"area": 1, "iscrowd": 0} | annotation for annotation in truth["annotations"]]
        right.dataset = truth | {"annotations": areas}
        right.createIndex()
        judge = COCOeval(right, right.loadRes(found), "bbox")
        judge.params.imgIds = [truth["images"][at]["id"] for at in held]
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    return (100 * judge.stats[:2]).tolist()


def results(folder: Path, runs: Path) -> Iterator[tuple[Any, ...]]:
    truth, kept = json.loads((folder / "truth.json").read_text()), runs / f"{folder.name}.pt"
    if not kept.exists():
        torch.save(features_of([folder / "images" / i["file_name"] for i in truth["images"]]), kept)
    features = torch.load(kept)
    for run in sorted(runs.glob(f"{folder.name}-*")):
        seed = int(run.name.rpartition("-")[2])
        for file in (f for version in VERSIONS if (f := run / f"{version}.json").exists()):
            result = run / f"map-{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}.json"
            if not result.exists():
                labels = json.loads(file.read_text())
                result.write_text(json.dumps(mean_precision(features, labels, truth, seed)))
            yield folder.name, seed, file.stem, *json.loads(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    arguments = parser.parse_args()
    rows = [
        row for name in SETS for row in results(arguments.data / "audit" / name, arguments.runs)
    ]
    table = pd.DataFrame(rows, columns=["set", "seed", "labels", "mAP", "mAP50"])
    for measure in ("mAP", "mAP50"):
        runs = table.pivot(index=["set", "seed"], columns="labels", values=measure).dropna()
        gains = runs.sub(runs["spoiled"], axis=0).drop(columns="spoiled")
        print(f"\n{measure}", runs.groupby("set").mean().round(1), sep="\n")
        print(
            "Over the spoiled labels", gains.groupby("set").agg(["mean", "sem"]).round(2), sep="\n"
        )
        print(gains.agg(["mean", "sem"]).round(2))


if __name__ == "__main__":
    main()
