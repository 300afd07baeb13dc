"""The unit of work. The same function runs in this process, in a local worker and on a cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annograde import scorers
from annograde.core import Area, Size, load_image
from annograde.scorers import Measurement, Scorer, measure


@dataclass(frozen=True, slots=True)
class Job:
    """An image's file content and shapes in its pixels: a worker needs no disk and no token.

    `built_in` and `own` are to score the shapes, and `of_image` to describe the whole image.
    """

    content: bytes
    annotated_size: Size | None
    shapes: Sequence[Area]
    built_in: Sequence[str]
    own: Mapping[str, Scorer]
    of_image: Sequence[str] = ()


class Done(NamedTuple):
    """A measurement for each of a job's shapes, and each description by its scorer's name."""

    shapes: list[Measurement]
    of_image: dict[str, bytes]


def run_job(job: Job) -> Done:
    """Decode the image and measure it. Raises `ItemError` for an unreadable image."""
    pixels = load_image(job.content, annotated_size=job.annotated_size)
    return Done(
        measure(pixels, job.shapes, job.built_in, job.own),
        {name: getattr(scorers, name)(pixels) for name in job.of_image},
    )
