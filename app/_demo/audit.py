"""The part of the demo that needs the encoder."""

import json
from pathlib import Path

import annograde
from annograde.core import InputError, Progress, written_whole

from .collages import collages
from .photographs import photographs

_ANNOTATIONS = "generated-boxes.json"


def audit_demo(folder: Path, model: Path | None, progress: Progress) -> annograde.ScoreResult:
    """Generate boxes with two errors of each kind, and audit them into `findings.csv`."""
    annotations = folder / _ANNOTATIONS
    if folder.exists() and not annotations.exists():
        raise InputError(f"{folder}: is not the demo's; name another folder")
    images, body = collages(photographs())
    with written_whole(annotations) as draft:
        draft.write_text(json.dumps(body))
    for name, image in images.items():
        with written_whole(folder / "images" / name) as draft:
            image.save(draft, quality=95)
    return annograde.audit(
        annotations,
        model=model,
        findings=folder / "findings.csv",
        report=folder / "report.html",
        progress=progress,
    )
