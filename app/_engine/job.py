"""The unit of work. The same function runs in this process, in a local worker and on a cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annograde.core import Area, Size, load_image
from annograde.scorers import Measurement, Scorer, measure


@dataclass(frozen=True, slots=True)
class Job:
    """An image's file content and shapes in its pixels: a worker needs no disk and no token."""

    content: bytes
    annotated_size: Size | None
    shapes: Sequence[Area]
    built_in: Sequence[str]
    own: Mapping[str, Scorer]


def run_job(job: Job) -> list[Measurement]:
    """Decode the image and score the shapes. Raises `ItemError` for an unreadable image."""
    pixels = load_image(job.content, annotated_size=job.annotated_size)
    return measure(pixels, job.shapes, job.built_in, job.own)
