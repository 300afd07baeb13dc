import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from annograde._evaluate.ranking import rank_correlations, spearman_within, worst_found


def noisy(count, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, count))
    return x, x + noise


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 20)), min_size=2, max_size=40))
def test_correlations_are_scipys_with_ties(rows):
    x, y = np.array(rows, dtype=float).T
    assume(np.ptp(x) and np.ptp(y))
    rho, tau = rank_correlations(x, y, np.zeros(len(x)))
    assert rho.value == pytest.approx(stats.spearmanr(x, y).statistic, abs=1e-9)
    assert tau.value == pytest.approx(stats.kendalltau(x, y).statistic, abs=1e-9)


def test_intervals_are_those_of_resampling_objects_one_by_one():
    x, y = np.round(noisy(36), 1)
    members = np.arange(36).reshape(12, 3)
    draws = [members[row].ravel() for row in np.random.default_rng(0).integers(12, size=(1000, 12))]
    estimates = rank_correlations(x, y, np.arange(36) // 3)
    methods = ((stats.spearmanr, draws), (stats.kendalltau, draws[:200]))
    for estimate, (statistic, own) in zip(estimates, methods, strict=True):
        plain = np.percentile([statistic(x[at], y[at]).statistic for at in own], [2.5, 97.5])
        assert estimate[1:] == pytest.approx(plain)


def test_repeating_each_object_does_not_narrow_the_interval():
    x, y = noisy(20)
    once = rank_correlations(x, y, np.arange(20))[0]
    repeated = rank_correlations(x.repeat(30), y.repeat(30), np.arange(20).repeat(30))[0]
    assert repeated == pytest.approx(once)


def test_few_objects_give_no_interval():
    rho, _ = rank_correlations(*noisy(40), np.arange(40) % 4)
    assert rho.value > 0
    assert math.isnan(rho.low)


def test_a_constant_score_has_no_correlation():
    assert np.isnan(rank_correlations(np.ones(9), np.arange(9.0), np.arange(9))).all()


def test_within_objects_ignores_differences_between_them():
    x = np.array([3, 2, 1, 13, 12, 11, 7, 7, 7, 0, 1.0])
    y = np.array([1, 2, 3, 11, 12, 13, 1, 2, 3, 0, 1.0])
    assert spearman_within(x, y, [*"aaabbbcccdd"]) == pytest.approx((-1 - 1 + 0) / 3)
    assert math.isnan(spearman_within(x, y, np.arange(11)))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        pytest.param(range(10), 2, id="same order"),
        pytest.param(range(10, 0, -1), 0, id="reversed"),
        pytest.param([0, 5, 1, *range(6, 13)], 1, id="one of two"),
        pytest.param([1] * 10, 0.4, id="all tied"),
    ],
)
def test_worst_found(scores, expected):
    assert worst_found(np.array(scores, float), np.arange(10.0), 2) == pytest.approx(expected)
