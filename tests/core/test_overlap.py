import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.core import Box, Ellipse, Polygon, Window, iou, overlaps, rasterise

places, sides = st.integers(0, 40), st.integers(1, 20)
boxes = st.builds(Box, places, places, sides, sides)
shapes = boxes | st.builds(Ellipse, places, places, sides, sides, st.integers(0, 180))


@given(st.lists(shapes, max_size=6))
def test_matches_counting_pixels_on_the_whole_frame(drawn):
    bits = [rasterise(shape, Window(-30, -30, 100, 100)) for shape in drawn]
    expected = {
        (i, j): (bits[i] & bits[j]).sum() / (bits[i] | bits[j]).sum()
        for i, j in itertools.combinations(range(len(drawn)), 2)
        if (bits[i] & bits[j]).any()
    }
    assert overlaps(drawn) == pytest.approx(expected)


@given(shapes, shapes)
def test_is_symmetric_and_one_on_itself(first, second):
    assert iou(first, second) == iou(second, first)
    assert iou(first, first) == 1


def test_large_shapes_are_compared_in_coarser_cells():
    outline = Polygon.from_rings(Box(0, 0, 6000, 4000).outline)
    assert iou(outline, Box(3000, 0, 6000, 4000)) == pytest.approx(1 / 3, abs=0.005)


def test_two_lists_are_keyed_by_position_in_each():
    found = overlaps(
        [Box(50, 0, 5, 5), Box(0, 0, 10, 10)], [Box(0, 0, 10, 5), Box(9, 9, 9, 9)], above=0.1
    )
    assert found == {(1, 0): 0.5}


def test_pairs_of_one_owner_are_left_out():
    assert set(overlaps([Box(0, 0, 5, 5)] * 3, owners=[7, 7, 8])) == {(0, 2), (1, 2)}
