"""From the engine's results for an image to the scene that the learned checks see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annograde.checks import Evidence, Measured
from annograde.core import Annotation, Area, Bounds, ImageResult, Region, Size, shape_digest
from annograde.scorers import FIT, Measurement

from .arrays import Array, within
from .decoys import Decoy
from .scene import DRAWN, Candidates, Detected, Scene

_LEAST_PIXELS = 1

Detections = Sequence[Sequence[Region] | None]
"""For each image of a dataset, what a user's model found there, in its record's own frame."""


@dataclass(frozen=True, slots=True)
class Subject:
    """An image that was labelled and can be read. Each object stands once, as its best region.

    `objects` are those regions' positions, and `shapes` and `labels` follow them. `crowds` are all
    other places where something was drawn. An image is not `complete` if a region could not be
    read, since its object may be anywhere.
    """

    position: int
    measured: Measured
    size: Size
    objects: Sequence[int]
    shapes: Sequence[Area]
    labels: Sequence[str | None]
    crowds: Sequence[Bounds]
    complete: bool
    detections: Sequence[Region] | None

    @property
    def places(self) -> list[Bounds]:
        return [shape.bounds.clipped(self.size) for shape in self.shapes]

    def identity(self) -> object:
        """All that its scene and its decoys are made from, as plain values."""
        found = [self.measured.regions[at] for at in self.objects]
        return (
            (self.measured.digest, self.size, self.labels, self.crowds),
            [shape_digest(shape) for shape in self.shapes],
            [(f.scores[FIT], f.suggestion and shape_digest(f.suggestion)) for f in found],
            self.detections is None,
            [(r.shape.bounds, r.label, r.confidence) for r in self.detections or ()],
        )

    def scene(
        self,
        grid: Array,
        jpeg: bytes,
        close_ups: Array,
        *,
        classes: Mapping[str | None, int],
        group: int,
        decoys: Sequence[tuple[Decoy, Measurement]] = (),
    ) -> Scene:
        """A label that is not among the `classes` takes the number after theirs."""
        cells = np.array(grid.shape[1::-1])

        def boxes(places: Sequence[Bounds]) -> Array:
            return within(np.reshape(places, (-1, 4)) * np.tile(cells / self.size, 2), cells)

        drawn = [Decoy(shape, DRAWN, source) for source, shape in enumerate(self.shapes)]
        found = [self.measured.regions[at] for at in self.objects]
        rows = [*zip(drawn, found, strict=True), *(d for d in decoys if FIT in d[1].scores)]
        candidates = Candidates(
            boxes([made.shape.bounds for made, _ in rows]),
            np.array([made.kind for made, _ in rows], int),
            np.array([made.source for made, _ in rows], int),
            np.array([scored.scores[FIT] for _, scored in rows]),
            boxes([(scored.suggestion or made.shape).bounds for made, scored in rows]),
        )
        detected = None
        if (regions := self.detections) is not None:
            detected = Detected(
                boxes([region.shape.bounds for region in regions]),
                np.array([classes.get(region.label, -1) for region in regions], int),
                np.clip([1 if r.confidence is None else r.confidence for r in regions], 0, 1),
            )
        labels = np.array([classes.get(label, len(classes)) for label in self.labels], int)
        return Scene(grid, jpeg, candidates, labels, close_ups, boxes(self.crowds), group, detected)


def subjects(evidence: Evidence, detections: Detections | None) -> list[Subject]:
    found = []
    for position, measured in enumerate(evidence.measured):
        if measured.digest and measured.record.annotations and (size := measured.record.size):
            subject = _subject(position, evidence.images[position], measured, size)
            if detections and (regions := detections[position]) is not None:
                record = evidence.dataset.images[position]
                theirs = replace(record, annotations=(Annotation(regions=tuple(regions)),))
                scaled = [region for _, region in theirs.fitted(size).regions() if region.scorable]
                subject = replace(subject, detections=scaled)
            found.append(subject)
    return found


def _subject(position: int, image: ImageResult, measured: Measured, size: Size) -> Subject:
    objects, shapes, labels, crowds = [], [], [], []
    for at, result in enumerate(image.regions):
        if result.unusable:
            continue
        region, place = result.region, result.region.shape.bounds.clipped(size)
        usable = FIT in result.scores and min(place.width, place.height) >= _LEAST_PIXELS
        if not (usable and region.scorable):
            crowds.append(place)
        elif result.best:
            objects.append(at)
            shapes.append(region.scorable)
            labels.append(region.label)
    complete = not any(result.unusable for result in image.regions)
    return Subject(position, measured, size, objects, shapes, labels, crowds, complete, None)
