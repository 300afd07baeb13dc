"""How each annotator's work compares with their colleagues' work of the same difficulty."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ._arrays import Floats, Ints, total

# Before any evidence, each has so many marks' worth of being ordinary. Classes differ more than
# people do, so where only one person did a class, most of a difference is put down to the class.
_ANNOTATOR_PRIOR, _KIND_PRIOR, _BAND_PRIOR = 8.0, 2.0, 4.0
# An effect of so many of its prior's deviations keeps half of that prior.
_UNUSUAL = 2.0
_PASSES = 5
# The marks on one image are correlated by about this much.
_WITHIN_IMAGE = 0.3
# A few gross errors make most of the spread, and a small sample may have none.
_LEAST_SPREAD = 0.2
_MOST_KINDS = 500


class Marks(NamedTuple):
    """The `count` marks, from 0 to 1, of one annotator's work of one `kind` and `band` of sizes."""

    annotator: str
    kind: Hashable
    band: Hashable
    count: float  # type: ignore[assignment]
    total: float
    squares: float


class Standing(NamedTuple):
    """A difference in mean mark and its standard error. It rests on `marks` independent ones."""

    value: float
    error: float
    marks: float

    @property
    def weight(self) -> float:
        """How far it rests on evidence, from 0 to 1."""
        return self.marks / (self.marks + _ANNOTATOR_PRIOR)


def independent(count: float, images: int) -> float:
    """How many independent marks `count` marks on so many images are worth."""
    return count / (1 + _WITHIN_IMAGE * max(count / max(images, 1) - 1, 0))


def standings(marks: Iterable[Marks], images: Mapping[str, int]) -> dict[str, Standing]:
    """Each annotator's marks less those that the others would have had for the same work.

    A mark is a sum of effects: of its kind, its band and its annotator. They are fitted together,
    each drawn towards 0 (a linear mixed model). So nobody is measured against a baseline of their
    own making, and little evidence gives a standing near 0. `images` is how many images each
    annotator's marks come from. A lone annotator has no standing.

    >>> work = [("ann", "crack", 0.6), ("bob", "crack", 0.6), ("bob", "fray", 0.9)]
    >>> marks = [Marks(name, kind, 0, 99, 99 * mark, 99 * mark**2) for name, kind, mark in work]
    >>> abs(standings(marks, {"ann": 99, "bob": 198})["ann"].value) < 0.01
    True
    """
    sums: defaultdict[tuple[str, Hashable, Hashable], list[Marks]] = defaultdict(list)
    for some in marks:
        if some.count:
            sums[some[:3]].append(some)
    names = sorted({name for name, _, _ in sums})
    if len(names) < 2:
        return {}
    count, summed, squares = np.array([np.sum([m[3:] for m in c], axis=0) for c in sums.values()]).T
    numbers = {name: at for at, name in enumerate(names)}
    who = np.array([numbers[name] for name, _, _ in sums])
    counts = total(who, count, 0)
    worth = np.array([independent(n, images[name]) for name, n in zip(names, counts, strict=True)])
    within = (squares - summed**2 / count).sum() / max(np.maximum(count - 1, 0).sum(), 1)
    spread = np.sqrt(max(within, _LEAST_SPREAD**2))
    kinds, bands = (_numbered([cell[at] for cell in sums], count) for at in (1, 2))
    equations = _Equations(who, kinds, bands, summed / count, count * (worth / counts)[who])
    value, variance = equations.against_others(spread)
    rows = np.column_stack([value, spread * np.sqrt(variance), worth]).tolist()
    return {name: Standing(*row) for name, row in zip(names, rows, strict=True)}


def _numbered(keys: Sequence[Hashable], counts: Floats) -> Ints:
    """A number for each of the commonest keys, and one for all the rest."""
    sizes: Counter[Hashable] = Counter()
    for key, count in zip(keys, counts.tolist(), strict=True):
        sizes[key] += count
    commonest = sorted(sizes, key=lambda key: (-sizes[key], str(key)))[:_MOST_KINDS]
    numbers = {key: at for at, key in enumerate(commonest)}
    return np.array([numbers.get(key, _MOST_KINDS) for key in keys])


class _Equations:
    """The normal equations, from cells that have an annotator, a kind, a band and a weighted mean.

    Annotators are eliminated first, so time grows only linearly with their number.
    """

    def __init__(self, who: Ints, kinds: Ints, bands: Ints, means: Floats, weights: Floats) -> None:
        self._priors = np.repeat(
            [0, _KIND_PRIOR, _BAND_PRIOR], [1, int(kinds.max()) + 1, int(bands.max()) + 1]
        )
        count = len(self._priors)
        effects = np.column_stack([np.zeros_like(who), 1 + kinds, 2 + kinds.max() + bands])
        self._marks, self._by_annotator = total(who, weights, 0), total(who, weights * means, 0)
        self._by_effect = total(effects.ravel(), np.repeat(weights * means, 3), count)
        self._crossed, self._shared = np.zeros((who.max() + 1, count)), np.zeros((count, count))
        np.add.at(self._crossed, (who[:, None], effects), weights[:, None])
        np.add.at(self._shared, (effects[:, :, None], effects[:, None, :]), weights[:, None, None])

    def against_others(self, spread: float) -> tuple[Floats, Floats]:
        """Each annotator's effect less the others' mean, and its variance as a share of a mark's.

        A prior lets go of an effect far from ordinary, so that it does not shift what is ordinary.
        """

        def loosened(prior: float | Floats, effect: Floats) -> Floats:
            return prior / (1 + prior * (effect / (_UNUSUAL * spread)) ** 2)

        effect: Floats = np.zeros(len(self._marks))
        others: Floats = np.zeros(len(self._priors))
        for _ in range(_PASSES):
            prior = loosened(_ANNOTATOR_PRIOR, effect)
            own = self._marks + prior
            mix = self._crossed / own[:, None]
            reduced = self._shared + np.diag(loosened(self._priors, others)) - self._crossed.T @ mix
            rest = self._by_effect - mix.T @ self._by_annotator
            others = np.linalg.solve(reduced, rest).astype(np.float64)
            effect = self._by_annotator / own - mix @ others
        leaning = np.linalg.solve(reduced, mix.T).T
        part = prior * self._marks / own
        part /= part.sum()
        with_team = part / own + leaning @ (mix.T @ part)
        variance = 1 / own + (leaning * mix).sum(axis=1) - 2 * with_team + part @ with_team
        return (effect - part @ effect) / (1 - part), variance / (1 - part) ** 2
