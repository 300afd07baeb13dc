import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from annograde.core import Bounds, Box, Ellipse, Mask, Polygon, Window, rasterise
from annograde.scorers import edge, final, matting, points, proposal, size
from support.scenes import OBJECT, SIZE, outline, scene

ON_PIXELS = (edge, matting, proposal)
RANGES = {edge: (0, 1), matting: (-1, 1), proposal: (0, 1), size: (0, 1)}
PHOTOGRAPH = data.astronaut()[: SIZE[1], 100 : 100 + SIZE[0]]

polygons = st.lists(
    st.tuples(st.integers(-200, 2600), st.integers(-200, 1800)), min_size=3, max_size=9
).map(lambda tenths: Polygon.from_rings(np.array(tenths) / 10))


def rectangle(left, top, right, bottom):
    return Polygon.from_rings([left, top, right, top, right, bottom, left, bottom])


def as_mask(shape):
    return Mask.from_bits(rasterise(shape, Window(0, 0, *SIZE)))


def test_points_counts_the_vertices_of_all_parts_and_holes():
    square = [0, 0, 9, 0, 9, 9, 0, 9]
    shape = Polygon.from_parts([[square, [2, 2, 4, 2, 4, 4]], [np.add(square, 20)]])
    assert points(scene(), shape) == 11


@pytest.mark.parametrize("shape", [Box(1, 1, 9, 9), OBJECT, as_mask(OBJECT)], ids=lambda s: s.kind)
def test_only_polygons_have_points(shape):
    assert points(scene(), shape) is None


@pytest.mark.parametrize(
    ("shape", "pixels"),
    [
        pytest.param(Box(5, 5, 10, 10), 100, id="box"),
        pytest.param(rectangle(-50, -50, 10, 20), 200, id="overhanging"),
        pytest.param(as_mask(Box(5, 5, 30, 10)), 300, id="mask"),
    ],
)
def test_size_is_the_share_of_the_frame(shape, pixels):
    assert size(scene(), shape) == pytest.approx(pixels / (SIZE[0] * SIZE[1]))


def test_size_of_a_large_region_is_counted_in_coarser_cells():
    pixels = np.broadcast_to(np.uint8(0), (4000, 6000, 3))
    assert size(pixels, Ellipse(3000, 2000, 3000, 2000)) == pytest.approx(np.pi / 4, abs=0.002)


@pytest.mark.parametrize("scorer", ON_PIXELS)
@pytest.mark.parametrize(
    "shape",
    [Box(60, 44, 100, 72), Box(60, 44, 100, 72, 20), rectangle(0, 0, *SIZE)],
    ids=["box", "rotated box", "whole frame"],
)
def test_shapes_with_no_outline_to_judge_are_unscored(scorer, shape):
    assert scorer(scene(), shape) is None


@pytest.mark.parametrize("scorer", ON_PIXELS)
@pytest.mark.parametrize("shape", [outline(), OBJECT, as_mask(OBJECT)], ids=lambda s: s.kind)
def test_a_careful_outline_scores_high(scorer, shape):
    assert scorer(scene(), shape) > 0.85


@pytest.mark.parametrize("scorer", [edge, matting])
@pytest.mark.parametrize("growths", [(1, 1.05, 1.11), (1, 0.95, 0.89)], ids=["loose", "tight"])
def test_scores_fall_as_the_outline_leaves_the_object(scorer, growths):
    careful, near, far = (scorer(scene(), outline(grow=grow)) for grow in growths)
    assert careful > near > far


@pytest.mark.parametrize("scorer", ON_PIXELS)
def test_a_blank_field_supports_no_outline(scorer):
    assert scorer(np.full_like(scene(), 128), outline()) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(("offset", "expected"), [(0, 1), (1, 0.8), (-1, 0.75), (3, 0.4), (9, 0)])
def test_edge_is_one_less_the_share_of_the_reach_that_the_outline_must_move(offset, expected):
    shape = rectangle(50 - offset, 50 - offset, 114 + offset, 114 + offset)
    assert edge(scene(Box(50, 50, 64, 64)), shape) == pytest.approx(expected)


def test_edge_ignores_edges_that_cross_the_outline():
    halves = scene(Box(0, 0, OBJECT.x, SIZE[1]))
    assert edge(halves, outline()) == 0


@pytest.mark.parametrize("scorer", [edge, matting])
def test_colours_of_equal_brightness_are_told_apart(scorer):
    inside = rasterise(OBJECT, Window(0, 0, *SIZE))[..., None]
    pixels = np.where(inside, (200, 60, 60), (60, 131, 60)).astype(np.uint8)
    assert scorer(pixels, outline()) > 0.85


@pytest.mark.parametrize("scorer", [edge, matting])
def test_the_image_border_does_not_count_against_an_outline(scorer):
    assert scorer(scene(Box(0, 0, 80, 160)), rectangle(-5, 0, 80, 160)) > 0.9


def test_matting_keeps_a_core_in_an_object_thinner_than_its_band():
    wire = rectangle(20, 70, 220, 78)
    assert matting(scene(wire), wire) > 0.7


def test_a_region_unlike_anything_that_stands_out_has_a_lower_proposal_score():
    pixels = scene(Ellipse(110, 80, 22, 22))
    assert proposal(pixels, Ellipse(140, 80, 40, 40)) < proposal(pixels, Ellipse(110, 80, 22, 22))


@given(polygons)
def test_scores_stay_in_range_and_survive_a_trip_through_percentages(shape):
    percentages = shape.parts[0][0] / SIZE * 100
    returned = Polygon.from_rings(percentages * SIZE / 100)
    for scorer, (low, high) in RANGES.items():
        score = scorer(PHOTOGRAPH, shape)
        assert score is None or low <= score <= high
        assert scorer(PHOTOGRAPH, returned) == score


@pytest.mark.parametrize("scorer", RANGES)
@pytest.mark.parametrize("frame", [(1, 1), (1, 40), (3, 2), (9, 9)])
def test_tiny_images_raise_nothing(scorer, frame):
    score = scorer(PHOTOGRAPH[: frame[1], : frame[0]], rectangle(0, 0, 2, 7))
    assert score is None or -1 <= score <= 1


@pytest.mark.parametrize("scorer", RANGES)
def test_memory_does_not_follow_the_size_of_the_image(scorer):
    pixels = np.zeros((4000, 6000, 3), np.uint8)
    tracemalloc.start()
    scorer(pixels, Polygon.from_rings(Ellipse(3000, 2000, 2500, 1500).outline))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 10


def test_a_mask_stretched_over_a_larger_image_scores_alike():
    large = scene().repeat(8, axis=0).repeat(8, axis=1)
    bits = rasterise(OBJECT, Window(0, 0, *SIZE))
    stretched = Mask.from_bits(bits, Bounds(0, 0, 8 * SIZE[0], 8 * SIZE[1]))
    assert matting(large, stretched) == pytest.approx(matting(scene(), OBJECT), abs=0.1)


@pytest.mark.parametrize(
    ("edges", "mattings", "expected"),
    [
        pytest.param([], [], [], id="empty"),
        pytest.param([None], [0.3], [None], id="unscored"),
        pytest.param([0.2], [0.3], [0.5], id="alone"),
        pytest.param([0, 1, 2], [5, 3, 9], [0.25, 0.25, 1], id="mean of ranks"),
        pytest.param([1, 1, 1], [1, 2, 3], [0.25, 0.5, 0.75], id="ties"),
        pytest.param([0, 9, 1], [0, None, 1], [0, None, 1], id="gap"),
    ],
)
def test_final(edges, mattings, expected):
    assert final(edges, mattings) == expected
