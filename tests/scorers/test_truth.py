from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.core import Box, Ellipse, Mask, Polygon, Window, rasterise
from annograde.scorers import ground_truth
from support.scenes import OBJECT, SIZE, outline

ellipses = st.builds(
    Ellipse, st.integers(0, 99), st.integers(0, 99), st.integers(1, 50), st.integers(1, 50)
)


def test_no_pairs_give_no_scores():
    assert len(ground_truth([]).score) == 0


def test_a_shift_moves_each_of_300_points_that_far():
    truth = ground_truth([(outline(shift=shift), outline()) for shift in (0, 5, 20)])
    assert truth.distance == pytest.approx([0, 300 * 5, 300 * 20])
    assert truth.score == pytest.approx(truth.iou / 2 + np.array([1, 0.75, 0]) / 2)


def test_concentric_circles_are_their_difference_in_radius_apart():
    truth = ground_truth([(Ellipse(0, 0, 50, 50), Ellipse(0, 0, 40, 40))])
    assert truth.distance[0] == pytest.approx(300 * 10, rel=0.01)
    assert truth.iou[0] == pytest.approx(0.64, abs=0.01)


def test_a_mask_and_its_polygon_are_the_same_annotation():
    mask = Mask.from_bits(rasterise(outline(), Window(0, 0, *SIZE)))
    assert ground_truth([(mask, outline())]).score.tolist() == [1]


def test_a_thin_limb_left_out_costs_distance_though_little_overlap():
    body, limb = Box(0, 0, 100, 100).outline, Box(100, 49, 100, 2).outline
    careful = Polygon.from_rings(body, limb)
    without_limb, shifted = Polygon.from_rings(body), Polygon.from_rings(body + 3, limb + 3)
    truth = ground_truth([(without_limb, careful), (shifted, careful)])
    assert truth.iou[0] > truth.iou[1]
    assert truth.score[0] < truth.score[1]


@pytest.mark.parametrize(
    "pair",
    [
        pytest.param((Box(60, 44, 100, 72), OBJECT), id="box on an outline"),
        pytest.param((OBJECT, Box(60, 44, 100, 72)), id="outline on a box"),
        pytest.param((Box(0, -50, 100, 40, 90), Ellipse(-20, 0, 50, 20, 90)), id="turned box"),
    ],
)
def test_a_box_is_compared_with_the_box_around_an_outline(pair):
    truth = ground_truth([pair])
    assert truth.iou[0] == pytest.approx(1)
    assert truth.distance[0] == pytest.approx(0, abs=1e-6)


def test_a_truth_too_thin_for_any_pixel_still_has_a_place():
    thread = Polygon.from_rings([0, 0, 100, 0.1, 100, 0.2])
    assert ground_truth([(outline(), thread)]).score.tolist() == [0]


@given(ellipses, ellipses)
def test_the_comparison_is_symmetric_and_in_range(first, second):
    truth = ground_truth([(first, second), (second, first), (first, first)])
    for values in astuple(truth):
        assert values[0] == pytest.approx(values[1], abs=1e-9)
    assert 0 <= truth.score[0] <= truth.score[2] == 1
