"""All that is learned about a dataset's objects, and the judging of a scene by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .arrays import Array, Each
from .centres import heat_of, learn_centres
from .detected import snapped
from .framing import is_close, learn_framing
from .knowledge import Knowledge
from .naming import Guesses, Naming, naming
from .network import Network
from .odds import USUAL_SHARE, Examples, Odds
from .placing import placing
from .scene import Scene
from .sighting import Sighting, sighted
from .undrawn import Undrawn, undrawn

_PRIOR_EXAMPLES = 5


@dataclass(frozen=True, slots=True)
class Verdicts:
    """Chances for each object of a scene, then the boxes that may be missing with theirs.

    Only `known` objects have enough of their class to be judged by. `misplaced` is None where the
    dataset was too small to weigh that evidence.
    """

    known: Array
    wrong_class: Array
    other_class: Guesses
    misplaced: Array | None
    no_object: Array
    better: Array
    better_is_close: Array
    missing: Array
    missing_boxes: Array
    missing_is_close: Array
    missing_class: Guesses


@dataclass(frozen=True, slots=True)
class _Clues:
    naming: Naming
    placing: Examples
    undrawn: Undrawn
    better: Array
    better_is_close: Array
    fold: int


@dataclass(frozen=True, slots=True)
class Auditor:
    """It judges any scene with the networks of that scene's fold, which never saw its labels."""

    centres: Sequence[Network]
    framing: Sequence[Network]
    knowledge: Knowledge
    usual: Array
    of_naming: Odds | None
    of_placing: Odds | None
    of_undrawn: Odds | None

    @classmethod
    def learn(
        cls, scenes: Sequence[Scene], classes: int, each: Each
    ) -> tuple[Auditor, list[Verdicts]]:
        """From scenes with decoys. Their own verdicts come with it, at no further cost."""
        centres = learn_centres(scenes, each)
        heats = list(
            each(lambda scene: heat_of(scene, centres[scene.fold]), scenes, "Finding objects")
        )
        framing = learn_framing(scenes, heats, each)
        pairs = list(zip(scenes, heats, strict=True))
        sightings = list(each(lambda p: sighted(*p, framing[p[0].fold]), pairs, "Judging boxes"))
        learn = partial(Knowledge.learn, scenes, sightings)
        (knowledge,) = each(learn, [classes], "Learning the classes")
        usual = _usual(scenes, sightings, classes)
        seen = list(zip(scenes, sightings, strict=True))
        clues = list(
            each(lambda p: _clues(*p, knowledge, usual, decoys=True), seen, "Judging classes")
        )

        folds = [scene.fold for scene in scenes]
        kinds = np.concatenate([clue.undrawn.examples.kinds for clue in clues])
        missing = min(USUAL_SHARE * (kinds.sum() + 1) / (len(kinds) - kinds.sum() + 1), 0.5)
        tasks = [
            ([clue.naming.examples for clue in clues], [USUAL_SHARE]),
            ([clue.placing for clue in clues], [USUAL_SHARE, USUAL_SHARE]),
            ([clue.undrawn.examples for clue in clues], [missing]),
        ]
        odds = each(lambda t: Odds.learn(t[0], folds, t[1]), tasks, "Weighing the evidence")
        auditor = cls(centres, framing, knowledge, usual, *odds)
        return auditor, [auditor._verdicts(clue) for clue in clues]

    def judge(self, scene: Scene) -> Verdicts:
        seen = sighted(scene, heat_of(scene, self.centres[scene.fold]), self.framing[scene.fold])
        return self._verdicts(_clues(scene, seen, self.knowledge, self.usual, decoys=False))

    def _verdicts(self, clues: _Clues) -> Verdicts:
        def chances(odds: Odds | None, examples: Examples, kinds: int) -> Array:
            rows = examples.drawn
            return odds(rows, clues.fold).T if odds else np.zeros((kinds, len(rows)))

        misplaced, no_object = chances(self.of_placing, clues.placing, 2)
        return Verdicts(
            known=clues.naming.known,
            wrong_class=chances(self.of_naming, clues.naming.examples, 1)[0],
            other_class=clues.naming.guesses,
            misplaced=misplaced if self.of_placing else None,
            no_object=no_object,
            better=clues.better,
            better_is_close=clues.better_is_close,
            missing=chances(self.of_undrawn, clues.undrawn.examples, 1)[0],
            missing_boxes=clues.undrawn.boxes,
            missing_is_close=clues.undrawn.close,
            missing_class=clues.undrawn.guesses,
        )


def _clues(
    scene: Scene, seen: Sighting, knowledge: Knowledge, usual: Array, *, decoys: bool
) -> _Clues:
    return _Clues(
        naming(scene, seen, knowledge, decoys=decoys),
        placing(scene, seen, knowledge, usual),
        undrawn(scene, seen, knowledge),
        snapped(seen.second.better[: len(scene.labels)], scene.detected),
        is_close(seen.second.grades[: len(scene.labels)]),
        scene.fold,
    )


def _usual(scenes: Sequence[Scene], sightings: Sequence[Sighting], classes: int) -> Array:
    """(classes, 2): the mean `fit` and the mean grade, drawn towards those of all classes."""
    labels = np.concatenate([scene.labels for scene in scenes])
    values = np.vstack(
        [
            np.column_stack([scene.candidates.fits, seen.first.grades[:, 1]])[: len(scene.labels)]
            for scene, seen in zip(scenes, sightings, strict=True)
        ]
    )
    sums = np.tile(_PRIOR_EXAMPLES * values.mean(axis=0), (classes, 1))
    np.add.at(sums, labels, values)
    return np.asarray(sums / (np.bincount(labels, minlength=classes) + _PRIOR_EXAMPLES)[:, None])
