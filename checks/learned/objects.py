"""The learned check on objects: missing ones, wrong classes, stray and misplaced regions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from annograde.checks import Evidence, placement
from annograde.core import Annotation, Box, Finding, ItemError, Region, counted
from annograde.scorers import Measurement
from annograde.scorers.encoder.survey import Survey

from .arrays import Array
from .auditor import Auditor, Verdicts
from .decoys import Decoy, decoys
from .looking import Asked, Groups, Means, groups
from .notes import too_rare, unseen
from .projection import Projection
from .reporting import findings_of
from .sample import FEWEST_IMAGES, FEWEST_OBJECTS, Scale, is_enough, sample_of, scale_for
from .scene import Scene
from .subjects import Detections, Subject, subjects

_COMPONENTS = 128
_TOKENS_FOR_COMPONENTS = 16_000
_DECOYS = 1200
_MOST_DECOYS_PER_OBJECT = 4

Judged = tuple[Subject, Array, Verdicts]
"""An image, the width and height of its grid, and the verdicts on it."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """Enough to judge any image. `judged` holds the sample's verdicts until they are reported."""

    scale: Scale
    shorten: Projection
    classes: Mapping[str | None, int]
    auditor: Auditor
    judged: dict[int, Judged] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LearnedObjects:
    """A check that stands in for `placement`, and leaves to it the regions that it judges better:
    outlines, regions with peers, and classes with too few examples."""

    means: Means
    detections: Detections | None = None

    def __call__(self, evidence: Evidence) -> Iterator[Finding | str]:
        lesson = evidence.learned(self._learn)
        everything = subjects(evidence, self.detections)
        if lesson is None:
            if count := sum(len(subject.objects) for subject in everything):
                yield (
                    f"{counted(count, 'object')} could only be scored: learning needs "
                    f"{FEWEST_OBJECTS} objects in {FEWEST_IMAGES} different images"
                )
            yield from placement(evidence)
            return
        failures: list[tuple[str, ItemError]] = []
        rare: Counter[str | None] = Counter()
        placed = set()
        names = list(lesson.classes)
        for subject, cells, verdicts in self._judged(everything, lesson, evidence, failures):
            image = evidence.images[subject.position]
            yield from findings_of(subject, image, cells, verdicts, names)
            rare.update(np.array(subject.labels, object)[~verdicts.known])
            for at, shape, known in zip(
                subject.objects, subject.shapes, verdicts.known, strict=True
            ):
                alone = isinstance(shape, Box) and "peer" not in image.regions[at].scores
                if alone and known and verdicts.misplaced is not None:
                    placed.add((subject.position, at))
        yield from (f for f in placement(evidence) if (f.image, f.region) not in placed)
        yield from too_rare(rare, "object")
        yield from unseen(failures)

    def _judged(
        self,
        everything: Sequence[Subject],
        lesson: Lesson,
        evidence: Evidence,
        failures: list[tuple[str, ItemError]],
    ) -> Iterator[Judged]:
        ready = {p: lesson.judged.pop(p) for p in list(lesson.judged)} if evidence.whole else {}
        yield from ready.values()
        rest = [subject for subject in everything if subject.position not in ready]
        numbers = evidence.learned(groups)

        def judge(given: tuple[Subject, Survey, Array]) -> Judged:
            scene = _scene(*given, lesson.shorten, lesson.classes, numbers)
            return given[0], scene.size, lesson.auditor.judge(scene)

        seen = self._seen(rest, lesson.scale, "Auditing", failures)
        yield from self.means.stage("")(judge, seen)

    def _seen(
        self,
        some: Sequence[Subject],
        scale: Scale,
        stage: str,
        failures: list[tuple[str, ItemError]],
    ) -> Iterator[tuple[Subject, Survey, Array]]:
        asked = [Asked(s.measured, scale.cells, s.places, scale.cells_a_side) for s in some]
        for subject, seen in zip(some, self.means.look(asked, stage), strict=True):
            if isinstance(seen, ItemError):
                failures.append((subject.measured.record.name, seen))
            elif seen.survey:
                yield subject, seen.survey, seen.close_ups

    def _learn(self, evidence: Evidence) -> Lesson | None:
        everything, numbers = subjects(evidence, self.detections), evidence.learned(groups)
        if not is_enough(everything, numbers):
            return None
        scale = scale_for(everything)
        # An image that fails here is tried again, and reported, with those outside the sample.
        seen = list(self._seen(sample_of(everything, numbers, scale), scale, "Encoding", []))
        sample = [subject for subject, _, _ in seen]
        if not is_enough(sample, numbers):
            return None
        labels = {label for subject in sample for label in subject.labels}
        classes = {label: number for number, label in enumerate(sorted(labels, key=repr))}
        per_image = _TOKENS_FOR_COMPONENTS // len(seen)
        tokens = [_some_tokens(subject, survey, per_image) for subject, survey, _ in seen]
        shorten = Projection.learn(np.vstack(tokens), _COMPONENTS)
        scenes = [
            _scene(*seen.pop(0), shorten, classes, numbers, made)
            for made in _measured_decoys(sample, evidence)
        ]
        auditor, verdicts = Auditor.learn(scenes, len(classes) + 1, self.means.stage)
        judged = zip(sample, (scene.size for scene in scenes), verdicts, strict=True)
        return Lesson(scale, shorten, classes, auditor, {j[0].position: j for j in judged})


def _scene(
    subject: Subject,
    survey: Survey,
    close_ups: Array,
    shorten: Projection,
    classes: Mapping[str | None, int],
    numbers: Groups,
    made: Sequence[tuple[Decoy, Measurement]] = (),
) -> Scene:
    grid, group = shorten(survey.tokens()), numbers.of(subject.measured)
    return subject.scene(grid, survey.jpeg(), close_ups, classes=classes, group=group, decoys=made)


def _some_tokens(subject: Subject, survey: Survey, count: int) -> Array:
    """Most lie on objects, however little of the image those cover."""
    tokens = survey.tokens()
    random = np.random.default_rng(list(subject.measured.digest or b""))
    places = np.array([(0, 0, *subject.size), *subject.places])
    chosen = places[random.integers(len(places), size=count) * (random.random(count) < 0.7)]
    points = chosen[:, :2] + random.random((count, 2)) * (chosen[:, 2:] - chosen[:, :2])
    columns, rows = (points / subject.size * tokens.shape[1::-1]).astype(int).T
    return np.asarray(tokens[rows, columns])


def _measured_decoys(
    sample: Sequence[Subject], evidence: Evidence
) -> list[list[tuple[Decoy, Measurement]]]:
    """Each image's decoys, scored by `fit` just as its regions were."""
    share = min(_DECOYS / sum(len(s.shapes) for s in sample), _MOST_DECOYS_PER_OBJECT)
    made = [list(decoys(subject.shapes, subject.size, share)) for subject in sample]
    records = [
        replace(
            subject.measured.record,
            annotations=(Annotation(regions=tuple(Region("", decoy.shape) for decoy in some)),),
        )
        for subject, some in zip(sample, made, strict=True)
    ]
    measured = evidence.measure(records, ())
    return [list(zip(d, m.regions, strict=True)) for d, m in zip(made, measured, strict=True)]
