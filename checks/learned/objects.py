"""The learned check on objects: missing ones, wrong classes, stray and misplaced regions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from annograde.checks import Evidence, placement
from annograde.core import Annotation, Box, Finding, ItemError, Region, counted
from annograde.scorers import Measurement
from annograde.scorers.encoder.survey import Survey

from .arrays import Array, Each
from .auditor import Auditor, Verdicts
from .decoys import Decoy, decoys
from .looking import Asked, Groups, Means, Part, groups
from .notes import too_rare, unseen
from .projection import Projection
from .remembering import Memory, lesson_key
from .reporting import findings_of
from .sample import FEWEST_IMAGES, FEWEST_OBJECTS, Scale, is_enough, sample_of, scale_for
from .scene import Scene
from .subjects import Detections, Subject, subjects

_STAGE = "Examining images"
_COMPONENTS = 128
_TOKENS_FOR_COMPONENTS = 16_000
_DECOYS = 1200
_MOST_DECOYS_PER_OBJECT = 4

Judged = tuple[Subject, Array, Verdicts]
"""An image, the width and height of its grid, and the verdicts on it."""


@dataclass(frozen=True, slots=True)
class Plan:
    """What is to be learned, and from which images. Its `key` finds an earlier run's verdicts."""

    scale: Scale
    sample: Sequence[Subject]
    classes: Mapping[str | None, int]
    images: int
    key: bytes


@dataclass(frozen=True, slots=True)
class Lesson:
    """Enough to judge any image. `judged` holds the sample's verdicts until they are reported.

    Its `key` is the plan's, unless an image of the sample could not be had.
    """

    shorten: Projection
    auditor: Auditor
    key: bytes
    judged: dict[int, Judged]


@dataclass(frozen=True, eq=False)
class LearnedObjects:
    """A check that stands in for `placement`, and leaves to it the regions that it judges better:
    outlines, regions with peers, and classes with too few examples."""

    means: Means
    detections: Detections | None = None

    def __call__(self, evidence: Evidence) -> Iterator[Finding | str]:
        everything = subjects(evidence, self.detections)
        plan = evidence.learned(self._plan)
        failures: list[tuple[str, ItemError]] = []
        rare: Counter[str | None] = Counter()
        found: dict[int, list[Finding]] = {}
        placed = set()
        names = list(plan.classes) if plan else []
        judged = self._judged(everything, plan, evidence, failures) if plan else ()
        for subject, cells, verdicts in judged:
            image = evidence.images[subject.position]
            found[subject.position] = list(findings_of(subject, image, cells, verdicts, names))
            rare.update(np.array(subject.labels, object)[~verdicts.known])
            for at, shape, known in zip(
                subject.objects, subject.shapes, verdicts.known, strict=True
            ):
                alone = isinstance(shape, Box) and "peer" not in image.regions[at].scores
                if alone and known and verdicts.misplaced is not None:
                    placed.add((subject.position, at))
        yield from (finding for position in sorted(found) for finding in found[position])
        yield from (f for f in placement(evidence) if (f.image, f.region) not in placed)
        if not (found or failures) and (count := sum(len(s.objects) for s in everything)):
            yield (
                f"{counted(count, 'object')} could only be scored: learning needs "
                f"{FEWEST_OBJECTS} objects in {FEWEST_IMAGES} different images"
            )
        yield from too_rare(rare, "object")
        yield from unseen(failures)

    def _judged(
        self,
        everything: Sequence[Subject],
        plan: Plan,
        evidence: Evidence,
        failures: list[tuple[str, ItemError]],
    ) -> Iterator[Judged]:
        """Those that an earlier run judged come first. Only the others call for learning."""
        numbers, rest = evidence.learned(groups), []
        with self.means.open_store() as store:
            memory = Memory(store, plan.key, numbers)
            for subject in everything:
                if recalled := memory.recall(subject):
                    yield subject, *recalled
                else:
                    rest.append(subject)
            if not rest or (lesson := evidence.learned(self._learn)) is None:
                return

            def judge(given: tuple[Subject, Survey, Array]) -> Judged:
                scene = _scene(*given, lesson.shorten, plan.classes, numbers)
                return given[0], scene.size, lesson.auditor.judge(scene)

            ready = lesson.judged if evidence.whole else {}
            sampled = [ready.pop(s.position, None) for s in rest]
            rest = [subject for subject, done in zip(rest, sampled, strict=True) if not done]
            part = Part(_STAGE, len(everything) - len(rest), len(everything))
            streamed = self.means.each(judge, self._seen(rest, plan.scale, part, failures))
            memory = Memory(store, lesson.key, numbers)
            for judged in chain(filter(None, sampled), streamed):
                memory.keep(*judged)
                yield judged

    def _seen(
        self,
        some: Sequence[Subject],
        scale: Scale,
        part: Part,
        failures: list[tuple[str, ItemError]],
    ) -> Iterator[tuple[Subject, Survey, Array]]:
        asked = [Asked(s.measured, scale.cells, s.places, scale.cells_a_side) for s in some]
        for subject, seen in zip(some, self.means.look(asked, part), strict=True):
            if isinstance(seen, ItemError):
                failures.append((subject.measured.record.name, seen))
            elif seen.survey:
                yield subject, seen.survey, seen.close_ups

    def _plan(self, evidence: Evidence) -> Plan | None:
        everything, numbers = subjects(evidence, self.detections), evidence.learned(groups)
        if not is_enough(everything, numbers):
            return None
        scale = scale_for(everything)
        sample = sample_of(everything, numbers, scale)
        labels = {label for subject in sample for label in subject.labels}
        classes = {label: number for number, label in enumerate(sorted(labels, key=repr))}
        key = lesson_key(sample, numbers, scale, classes)
        return Plan(scale, sample, classes, len(everything), key)

    def _learn(self, evidence: Evidence) -> Lesson | None:
        plan, numbers = evidence.learned(self._plan), evidence.learned(groups)
        assert plan
        # An image that fails here is tried again, and reported, with those outside the sample.
        seen = list(self._seen(plan.sample, plan.scale, Part(_STAGE, 0, plan.images), []))
        sample = [subject for subject, _, _ in seen]
        if not is_enough(sample, numbers):
            return None
        decoyed = _measured_decoys(sample, evidence)
        with self.means.room_to_learn():
            return _lesson(plan, seen, decoyed, numbers, self.means.each)


def _lesson(
    plan: Plan,
    seen: list[tuple[Subject, Survey, Array]],
    decoyed: Sequence[Sequence[tuple[Decoy, Measurement]]],
    numbers: Groups,
    each: Each,
) -> Lesson:
    """It empties `seen`, so that each survey is freed once its scene is made."""
    sample, count = [subject for subject, _, _ in seen], _TOKENS_FOR_COMPONENTS // len(seen)
    tokens = (_some_tokens(subject, survey, count) for subject, survey, _ in seen)
    shorten = Projection.learn(np.vstack(list(tokens)), _COMPONENTS)
    scenes = [_scene(*seen.pop(0), shorten, plan.classes, numbers, made) for made in decoyed]
    auditor, verdicts = Auditor.learn(scenes, len(plan.classes) + 1, each)
    judged = zip(sample, (scene.size for scene in scenes), verdicts, strict=True)
    key = lesson_key(sample, numbers, plan.scale, plan.classes)
    return Lesson(shorten, auditor, key, {j[0].position: j for j in judged})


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
    close_ups = close_ups.astype(np.float32)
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
