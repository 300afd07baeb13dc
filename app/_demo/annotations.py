"""Generated work of three annotators, from careful to sloppy, as a Label Studio export."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annograde.core import Vertices

from .photographs import Photograph

FREE_TEXT_QUESTION = "tags"

# How often each spoils an outline. Keywords are wrong half as often.
_ERROR_RATES = {"careful": 0.0, "hasty": 0.3, "sloppy": 0.7}
# The last four pictures have one annotator each, so nothing but the pixels can judge them.
_SOLE_ANNOTATORS = ("careful", "hasty", "sloppy", "sloppy")
_SEED = 7


def generate_tasks(photographs: Sequence[Photograph]) -> list[dict[str, Any]]:
    """One task for each photograph."""
    random = np.random.default_rng(_SEED)
    shared = len(photographs) - len(_SOLE_ANNOTATORS)
    tasks = []
    for i, photograph in enumerate(photographs):
        annotators = list(_ERROR_RATES) if i < shared else [_SOLE_ANNOTATORS[i - shared]]
        annotations = [
            {
                "completed_by": {"id": list(_ERROR_RATES).index(name) + 1, "first_name": name},
                "lead_time": round(random.uniform(50, 70) * (1 - _ERROR_RATES[name]), 1),
                "result": [
                    *_regions(photograph, name, random),
                    *_keywords(photograph, photographs, _ERROR_RATES[name] / 2, random),
                ],
            }
            for name in annotators
        ]
        tasks.append({"id": i + 1, "data": {"image": photograph.name}, "annotations": annotations})
    return tasks


def _regions(photograph: Photograph, name: str, random: np.random.Generator) -> list[Any]:
    height, width = photograph.pixels.shape[:2]
    results = []
    for number, (label, ring) in enumerate(photograph.objects, 1):
        spoil = random.random() < _ERROR_RATES[name]
        drawn = _spoiled(ring, random) if spoil else ring + random.normal(0, 0.3, ring.shape)
        percents = (drawn / (width, height) * 100).clip(0, 100).round(3)
        results.append(
            _result("outline", "polygonlabels", [label], points=percents.tolist())
            | {"original_width": width, "original_height": height}
            | {"id": f"{'spoiled' if spoil else 'sound'}-{number}"}
        )
    return results


def _spoiled(ring: Vertices, random: np.random.Generator) -> Vertices:
    """The outline grown, shrunk, shifted, cut or given a bulge."""
    centre = (ring.min(axis=0) + ring.max(axis=0)) / 2
    offsets = ring - centre
    radius = np.abs(offsets).max()
    angle = random.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    ahead = (offsets @ direction / radius)[:, None]
    spoilt: list[Vertices] = [
        centre + offsets * random.uniform(1.25, 1.45),
        centre + offsets * random.uniform(0.65, 0.8),
        ring + direction * radius * random.uniform(0.3, 0.5),
        ring - direction * radius * np.maximum(ahead - 0.05, 0),
        ring + direction * radius * 1.8 * np.maximum(ahead - 0.4, 0),
    ]
    return spoilt[random.integers(len(spoilt))]


def _keywords(
    photograph: Photograph, others: Sequence[Photograph], rate: float, random: np.random.Generator
) -> list[Any]:
    """An answer by each method. A mistaken answer describes another picture."""
    traits, subject, tags = (
        others[int(random.integers(len(others) // 2))] if random.random() < rate else photograph
        for _ in range(3)
    )
    typed = sorted({label for label, _ in tags.objects} | {tags.subject[-1]})
    if random.random() < rate:
        typed[0] += typed[0][-1]
    return [
        _result("traits", "choices", [t for t in traits.traits if random.random() > 0.1]),
        _result("subject", "taxonomy", [list(subject.subject)]),
        _result(FREE_TEXT_QUESTION, "textarea", typed),
    ]


def _result(question: str, kind: str, answer: list[Any], **geometry: Any) -> dict[str, Any]:
    value = {"text" if kind == "textarea" else kind: answer, **geometry}
    return {"from_name": question, "to_name": "image", "type": kind, "value": value}
