"""Turning evidence into the chance of an error, without knowing which labels are wrong.

We know some that are: decoys, which we spoil on purpose. A model learns to tell them from the
labels as drawn. These are a mixture, most right and a few like the decoys, so the same fit gives
the share of real errors, and from it each label's chance. See Ward and others, "Presence-only data
and the EM algorithm", 2009.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from .arrays import Array
from .network import Network, Recipe, trained
from .scene import DRAWN, FOLDS

USUAL_SHARE = 0.02
"""Of each kind of error, until the dataset shows otherwise."""
FEWEST_DECOYS = 12

_LINEAR = Recipe(hidden=(), outputs=1, steps=400, rate=1e-2, decay=0.5, dropout=0.05, rounds=100)
_CURVED = replace(_LINEAR, hidden=(32,))
_WEIGHT_OF_LINEAR = 0.3
_FARTHEST = 6
_STIFFNESS_OF_SHARE = 1.5
_STIFFNESS_OF_SCALE = 4.0


@dataclass(frozen=True, slots=True)
class Examples:
    """Rows of evidence, and what each is: `DRAWN`, or a kind of decoy counted from 1."""

    rows: Array
    kinds: Array

    @property
    def drawn(self) -> Array:
        return np.asarray(self.rows[self.kinds == DRAWN])


@dataclass(frozen=True, slots=True)
class Odds:
    """`networks` are each fold's. Their answers times `scale` plus `shift` are log-odds."""

    mean: Array
    spread: Array
    networks: Sequence[Sequence[tuple[Network, float]]]
    scale: Array
    shift: Array

    @classmethod
    def learn(
        cls, examples: Sequence[Examples], folds: Sequence[int], shares: Sequence[float]
    ) -> Odds | None:
        """`shares` are the expected shares of each kind among the drawn. None if too few decoys."""
        rows = np.vstack([each.rows for each in examples], dtype=np.float32)
        kinds = np.concatenate([each.kinds for each in examples])
        fold = np.repeat(folds, [len(each.kinds) for each in examples])
        counts = np.array(
            [np.bincount(kinds[fold != k], minlength=len(shares) + 1) for k in range(FOLDS)]
        )
        if counts.min() < FEWEST_DECOYS:
            return None
        mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-2
        rows = ((rows - mean) / spread).clip(-_FARTHEST, _FARTHEST)
        usual = _log_odds(np.array(shares))

        def fitted(recipe: Recipe, used: Array, prior: Array) -> tuple[list[Network], Array]:
            networks, ratios = [], np.zeros((len(rows), len(shares)))
            for k in range(FOLDS):
                networks.append(
                    trained(
                        rows,
                        kinds,
                        np.flatnonzero(used & (fold != k)),
                        lambda answers, wanted: _loss(answers, wanted, prior, counts[0])[1],
                        replace(recipe, outputs=len(shares)),
                    )
                )
                ratios[fold == k] = networks[k](rows[fold == k])
            return networks, ratios

        linear, first = fitted(_LINEAR, np.ones(len(rows), bool), usual)
        scale, shift, prior = _calibrated(first, kinds, usual)
        # A curved model could learn how real errors differ from our decoys, and then pass them.
        doubted = (kinds == DRAWN) & (_chances(first * scale + shift + prior).sum(axis=1) > 0.5)
        curved, second = fitted(_CURVED, ~doubted, np.minimum(prior, usual))
        weights = (_WEIGHT_OF_LINEAR, 1 - _WEIGHT_OF_LINEAR)
        scale, shift, prior = _calibrated(first * weights[0] + second * weights[1], kinds, usual)
        pairs = [list(zip(both, weights, strict=True)) for both in zip(linear, curved, strict=True)]
        return cls(mean, spread, pairs, scale, shift + prior)

    def __call__(self, rows: Array, fold: int) -> Array:
        """(rows, kinds): the chance of each kind of error."""
        rows = ((rows - self.mean) / self.spread).clip(-_FARTHEST, _FARTHEST)
        ratios = sum(network(rows) * weight for network, weight in self.networks[fold])
        return _chances(ratios * self.scale + self.shift)


def _log_odds(shares: Array) -> Array:
    return np.asarray(np.log(shares / (1 - shares.sum())))


def _chances(log_odds: Array) -> Array:
    return np.asarray(softmax(np.pad(log_odds, ((0, 0), (1, 0))), axis=1)[:, 1:])


def _loss(ratios: Array, kinds: Array, prior: Array, counts: Array) -> tuple[float, Array]:
    """The surprise at which rows are decoys, and its gradient at their log likelihood ratios."""
    likelihoods = np.exp(ratios.clip(-30, 30), dtype=np.float64)
    right = 1 / (1 + np.exp(prior).sum())
    as_drawn, as_decoy = likelihoods * np.exp(prior) * right, likelihoods * counts[1:] / counts[0]
    is_drawn = kinds[:, None] == DRAWN
    told = np.where(is_drawn, as_drawn, as_decoy * (kinds[:, None] == np.arange(1, len(counts))))
    observed = told.sum(axis=1, keepdims=True) + right * is_drawn
    possible = (as_drawn + as_decoy).sum(axis=1, keepdims=True) + right
    return float(np.log(possible / observed).sum()), (
        as_drawn + as_decoy
    ) / possible - told / observed


def _calibrated(ratios: Array, kinds: Array, usual: Array) -> tuple[Array, Array, Array]:
    """The likeliest scale and shift for held-out answers, and the prior log-odds of each kind."""
    counts = np.bincount(kinds)

    def surprise(values: Array) -> float:
        log_scale, shift, prior = values.reshape(3, -1)
        stiff = _STIFFNESS_OF_SCALE * log_scale**2 + _STIFFNESS_OF_SHARE * (prior - usual) ** 2
        return float(
            _loss(ratios * np.exp(log_scale) + shift, kinds, prior, counts)[0] + stiff.sum()
        )

    start = np.r_[np.zeros(2 * len(usual)), usual]
    best = minimize(surprise, start, method="L-BFGS-B", bounds=[(-12, 4)] * len(start))
    log_scale, shift, prior = best.x.reshape(3, -1)
    return np.exp(log_scale), shift, prior
