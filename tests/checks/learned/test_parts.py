import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.checks.learned import framing
from annograde.checks.learned.arrays import closeness, distinct, ious, outward, pushed
from annograde.checks.learned.classifier import Classifier
from annograde.checks.learned.decoys import decoys, moved
from annograde.checks.learned.knowledge import balanced
from annograde.checks.learned.looking import in_turns
from annograde.checks.learned.odds import Examples, Odds
from annograde.checks.learned.pooling import CORE, pooled
from annograde.checks.learned.scene import MISPLACED
from annograde.core import Bounds, Box, Ellipse, Mask, Polygon, bounds_iou

places = st.builds(
    lambda x, y, width, height: Bounds(x, y, x + width, y + height),
    *[st.integers(0, 60)] * 2,
    *[st.integers(4, 40)] * 2,
)


@given(places, places)
def test_box_arithmetic_agrees_with_the_core(one, other):
    a, b = np.array([one], float), np.array([other], float)
    assert ious(a, b)[0] == pytest.approx(bounds_iou(one, other))
    assert pushed(a, outward(a, b)) == pytest.approx(b)


@given(st.lists(places, max_size=12))
def test_every_box_is_kept_or_overlaps_a_better_one_that_is(some):
    boxes = np.reshape(some, (-1, 4)).astype(float)
    kept = distinct(boxes, -np.arange(len(boxes)), overlap=0.3)
    for at, box in enumerate(boxes):
        assert (at in kept) != (ious(box, boxes[kept[kept < at]]) > 0.3).any()


@given(places)
@pytest.mark.parametrize(
    "shape",
    [
        Box(5, 5, 20, 10),
        Ellipse(20, 20, 8, 5),
        Polygon.from_rings([(0, 0), (9, 2), (4, 7)]),
        Mask.from_bits(np.pad(np.ones((3, 4)), 2)),
    ],
    ids=lambda shape: shape.kind,
)
def test_a_moved_shape_has_the_bounds_that_were_asked(shape, place):
    assert moved(shape, place).bounds == pytest.approx(place, abs=1e-6)


@given(st.lists(places, min_size=1, max_size=4))
def test_decoys_are_errors(some):
    for shape, kind, source in decoys([Box.from_bounds(place) for place in some], (100, 100), 2):
        if kind == MISPLACED:
            assert 0.29 < bounds_iou(shape.bounds, some[source]) < 0.63
        else:
            assert max(bounds_iou(shape.bounds, place) for place in some) < 0.11


def test_pooling_a_ramp_gives_the_middle_of_the_box():
    ramp = np.stack(np.meshgrid(np.arange(30) + 0.5, np.arange(20) + 0.5), axis=2)
    assert CORE @ pooled(ramp, np.array([[10.2, 8, 13.2, 9.4]]))[0] == pytest.approx(
        (11.7, 8.7), abs=1e-4
    )


@pytest.mark.parametrize("turn", range(8))
def test_turning_moves_a_side_with_the_places_beside_it(turn):
    beside = [np.s_[:, 0], np.s_[0], np.s_[:, -1], np.s_[-1]]
    for side, edge in enumerate(beside):
        lattice = np.zeros((12, 12))
        lattice[edge] = 1
        lands = framing._SIDE_ORDERS[turn].tolist().index(side)
        assert framing._turned_maps(lattice, turn)[beside[lands]].all()
    assert sorted(framing._FEATURE_ORDERS[turn]) == list(range(framing._FEATURES))


def test_the_classifier_forgets_a_group_exactly():
    random = np.random.default_rng(0)
    features = random.normal(size=(60, 3)).astype(np.float32)
    classes, groups = np.eye(3)[random.integers(3, size=60)], np.arange(60) // 4
    rest = groups != 2
    kernel = closeness(features[rest], features[rest]) + 0.3 * np.eye(rest.sum())
    expected = closeness(features, features[rest]) @ np.linalg.solve(kernel, classes[rest])
    opinion = Classifier.learn(features, classes, groups, ridge=0.3)(features, 2)
    assert opinion.scores == pytest.approx(expected, abs=1e-3)
    assert opinion.counts.tolist() == classes[rest].sum(axis=0).tolist()


@pytest.mark.parametrize("share", [0.0, 0.03, 0.3])
def test_the_chances_add_up_to_the_hidden_errors(share):
    random = np.random.default_rng(1)
    wrong, kinds = random.random(3000) < share, np.repeat([0, 1], [3000, 1500])
    rows = random.normal(size=(4500, 2)) + np.r_[wrong, np.ones(1500)][:, None] * (3, 1)
    examples = [Examples(rows[k::4], kinds[k::4]) for k in range(4)]
    chances = Odds.learn(examples, range(4), [0.02])(rows[:3000], 0)[:, 0]
    assert chances.mean() == pytest.approx(wrong.mean(), abs=0.005 + share / 10)
    assert (wrong != (chances > 0.5)).mean() < 0.005 + share / 2


def test_without_decoys_there_are_no_odds():
    examples = [Examples(np.ones((50, 2)), np.zeros(50, int))] * 4
    assert Odds.learn(examples, range(4), [0.02]) is None


def test_bounded_samples_hold_the_rare_class():
    labels = np.r_[np.zeros(500, int), np.ones(5, int)]
    assert np.bincount(labels[balanced(labels, 20)]).tolist() == [15, 5]
    order = in_turns(
        {at: [label] for at, label in enumerate(labels)}, {at: at for at in range(505)}
    )
    assert labels[order[:10]].sum() == 5
