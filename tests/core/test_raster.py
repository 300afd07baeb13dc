import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from annograde.core import Bounds, Box, Ellipse, Mask, Polygon, Window, rasterise

FRAME = Window(0, 0, 40, 40)
grids = arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12)))
whole_points = st.lists(st.tuples(st.integers(-5, 45), st.integers(-5, 45)), min_size=3, max_size=9)


def square(left, top, side):
    return [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]


@pytest.mark.parametrize(
    ("shape", "pixels"),
    [
        pytest.param(Box(5, 5, 10, 10), 100, id="box"),
        pytest.param(Polygon.from_rings(square(5, 5, 10)), 100, id="polygon"),
        pytest.param(Polygon.from_rings(square(5, 5, 10)[::-1]), 100, id="anticlockwise"),
        pytest.param(Mask.from_bits(np.ones((2, 2)), Bounds(5, 5, 15, 15)), 100, id="stretched"),
        pytest.param(Polygon.from_parts([[square(0, 0, 10), square(2, 2, 4)]]), 84, id="hole"),
        pytest.param(Polygon.from_rings(square(0, 0, 10), square(5, 5, 10)), 175, id="two parts"),
        pytest.param(Polygon.from_rings(square(5, 5, 10) * 2), 100, id="traced twice"),
        pytest.param(Box(-5, 35, 10, 10), 25, id="overhanging"),
        pytest.param(Box(50, 50, 10, 10), 0, id="outside"),
        pytest.param(Polygon.from_rings([1, 1, 9, 9]), 0, id="two points"),
    ],
)
def test_pixel_counts(shape, pixels):
    assert rasterise(shape, FRAME).sum() == pixels


def test_box_turns_clockwise_about_its_corner():
    bits = rasterise(Box(20, 10, 20, 10, rotation=90), FRAME)
    assert bits.sum() == 200
    assert bits[10:30, 10:20].all()


def test_turned_ellipse_swaps_its_axes():
    bits = rasterise(Ellipse(20, 20, 15, 5, rotation=90), FRAME)
    assert (bits.any(axis=1).sum(), bits.any(axis=0).sum()) == (30, 10)
    assert bits.sum() == pytest.approx(np.pi * 75, rel=0.03)


@given(whole_points)
def test_agrees_with_shapely_off_the_outline(points):
    hull = shapely.MultiPoint(points).convex_hull.buffer(1.3, quad_segs=2)
    x, y = np.meshgrid(*FRAME.centres())
    clear = shapely.distance(hull.exterior, shapely.points(x, y)) > 1e-3
    bits = rasterise(Polygon.from_rings(hull.exterior.coords), FRAME)
    assert (bits == shapely.contains_xy(hull, x, y))[clear].all()


@given(whole_points, st.integers(0, 20), st.integers(0, 20))
def test_a_crop_matches_the_whole_frame(points, left, top):
    shape = Polygon.from_rings(points)
    whole = rasterise(shape, FRAME)
    assert (rasterise(shape, Window(left, top, 15, 9)) == whole[top:, left:][:9, :15]).all()


@given(whole_points, st.integers(41, 5000), st.integers(41, 5000))
def test_a_trip_through_percentages_changes_no_pixel(points, width, height):
    shape = Polygon.from_rings(points)
    returned = shape.scaled(100 / width, 100 / height).scaled(width / 100, height / 100)
    assert (rasterise(returned, FRAME) == rasterise(shape, FRAME)).all()


@given(grids, st.integers(0, 20), st.integers(0, 20))
def test_a_mask_lands_where_its_extent_says(bits, left, top):
    rows, columns = bits.shape
    expected = np.zeros((40, 40), bool)
    expected[top : top + rows, left : left + columns] = bits
    mask = Mask.from_bits(bits, Bounds(left, top, left + columns, top + rows))
    assert (rasterise(mask, FRAME) == expected).all()


def test_a_comb_with_millions_of_crossings_is_filled_in_strips():
    teeth = [[(x, 0), (x + 1, 0), (x + 1, 1000), (x + 2, 1000)] for x in range(0, 2400, 2)]
    comb = Polygon.from_rings([*(point for tooth in teeth for point in tooth), (0, 1000)])
    bits = rasterise(comb, Window(0, 0, 2400, 1000))
    assert bits[:, ::2].all()
    assert not bits[:, 1::2].any()
