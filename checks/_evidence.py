"""All that a check is given."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from annograde.core import Dataset, Finding, ImageRecord, ImageResult, Place, RegionResult
from annograde.scorers import Measurement

Lessons = dict[Callable[..., Any], Any]
"""What the checks have learned of a whole dataset, by the function that learns it."""


@dataclass(frozen=True, slots=True)
class Measured:
    """What the scorers made of one image, or the `failure` that kept them from it.

    `regions` follows `record.regions()`; one that was not scored has an empty measurement.
    `of_image` holds each description of the whole image, by its scorer's name. `digest` is that of
    the image's file.
    """

    record: ImageRecord
    regions: Sequence[Measurement]
    of_image: Mapping[str, bytes] = field(default_factory=dict)
    digest: bytes | None = None
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    """`images` and `measured` follow `dataset.images`. The results have no grades yet.

    `measure` gives other records their `fit`, and the descriptions that are named, so that a check
    can try an explanation.

    Unless they are the `whole` dataset, the images are new work, to be judged by the `lessons` of
    an earlier run.
    """

    dataset: Dataset
    images: Sequence[ImageResult]
    measured: Sequence[Measured]
    measure: Callable[[Sequence[ImageRecord], Sequence[str]], Sequence[Measured]]
    lessons: Lessons = field(default_factory=dict)
    whole: bool = True

    def regions(self) -> Iterator[tuple[Place, RegionResult]]:
        for position, image in enumerate(self.images):
            yield from (((position, at), result) for at, result in enumerate(image.regions))

    def learned[Lesson](self, learn: Callable[[Evidence], Lesson]) -> Lesson:
        """What `learn` makes of the dataset. It is called once, however many checks ask."""
        if learn not in self.lessons:
            self.lessons[learn] = learn(self)
        return cast(Lesson, self.lessons[learn])


Check = Callable[[Evidence], Iterable[Finding | str]]
"""Gives findings and, as text, notes for the summary on what it could not judge."""
