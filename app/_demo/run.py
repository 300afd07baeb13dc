"""`annograde.demo`."""

import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

import annograde
from annograde._outputs.guard import PathLike
from annograde.core import InputError, Progress, no_progress, written_whole

from .annotations import FREE_TEXT_QUESTION, generate_tasks
from .photographs import photographs

_ANNOTATIONS = "generated-annotations.json"
_LEAST_QUALITY = 0.75


@dataclass(frozen=True, slots=True)
class DemoResult:
    """The generated annotation file, its scores, the report, and the filtered training set."""

    annotations: Path
    scores: annograde.ScoreResult
    report: Path
    export: annograde.ExportResult


def demo(out: PathLike, *, progress: Progress = no_progress) -> DemoResult:
    """Generate good and spoiled annotations of real photographs, then score and filter them."""
    folder = Path(out).expanduser()
    annotations, report = folder / _ANNOTATIONS, folder / "report.html"
    taken = [n for n in ("images", "report.html", "scores.csv") if (folder / n).exists()]
    if taken and not annotations.exists():
        raise InputError(f"{folder}: already has its own {taken[0]}; name another folder")
    pictures = photographs()
    with written_whole(annotations) as draft:
        draft.write_text(json.dumps(generate_tasks(pictures)))
    for picture in pictures:
        with written_whole(folder / "images" / picture.name) as draft:
            Image.fromarray(picture.pixels).save(draft, quality=95)
    scores = annograde.score(
        annotations,
        free_text=FREE_TEXT_QUESTION,
        out=folder / "scores.csv",
        report=report,
        progress=progress,
    )
    export = annograde.export(
        scores, format="coco", out=folder / "training-set", min_quality=_LEAST_QUALITY
    )
    return DemoResult(annotations, scores, report, export)
