import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.agreement import compare_regions, consensus_region
from annograde.core import (
    Annotation,
    Bounds,
    Box,
    Ellipse,
    ImageRecord,
    Invalid,
    Line,
    Mask,
    Point,
    Polygon,
    Region,
    iou,
)
from support.keywords import answer
from support.scenes import OBJECT, outline

HERE, NEAR, ELSEWHERE = Box(0, 0, 100, 100), Box(0, 0, 100, 80), Box(300, 300, 50, 50)
DAMAGED = Mask(b"!", (4, 4), Bounds(0, 0, 4, 4))


def record(*drawings):
    """An annotator, named 0, 1, ..., for each list of shapes or regions."""
    works = (
        Annotation(str(at), tuple(s if isinstance(s, Region) else Region("r", s) for s in shapes))
        for at, shapes in enumerate(drawings)
    )
    return ImageRecord("a.png", tuple(works), size=(640, 480))


def compare(*drawings, fits=None):
    return compare_regions(record(*drawings), fits or [0.9] * sum(map(len, drawings)))


def test_one_annotator_keeps_their_fit_and_has_no_agreement():
    found = compare([HERE, NEAR], fits=[0.7, None])
    assert (found.peer, found.quality, found.agreement) == ([None] * 2, [0.7, None], None)
    assert (list(found.object_index), found.best) == ([0, 1], [True, True])


def test_a_miss_lowers_agreement_but_not_the_finders_quality():
    found = compare([HERE, ELSEWHERE], [NEAR])
    assert found.peer == [pytest.approx(0.8), None, pytest.approx(0.8)]
    assert found.quality[1] == 0.9
    assert found.agreement == pytest.approx(0.4)


def test_blank_annotations():
    assert compare([HERE], []).agreement == 0
    assert compare([], []).agreement == 1


def test_one_who_was_only_asked_for_keywords_misses_nothing():
    drawer = Annotation("a", (Region("r", HERE),), (answer("x"),))

    def agreement(question):
        other = Annotation("b", (), (answer("x", question),))
        return compare_regions(ImageRecord("a.png", (drawer, other)), [0.9]).agreement

    assert (agreement("q"), agreement("another")) == (0, None)


def test_the_wrong_object_loses_quality_and_an_extra_one_does_not():
    wrong = compare([HERE], [NEAR], [ELSEWHERE])
    extra = compare([HERE], [NEAR], [HERE, ELSEWHERE])
    assert wrong.peer[-1] == extra.peer[-1] == 0
    assert wrong.quality[-1] < 0.5
    assert extra.quality[-1] == 0.9


def test_the_worse_fitting_region_takes_the_blame():
    careful, sloppy = compare([HERE], [Box(0, 0, 100, 55)], fits=[0.95, 0.6]).quality
    assert careful > 0.85
    assert sloppy < 0.6


def test_copies_of_one_poor_shape_do_not_lift_each_other():
    assert compare([HERE], [HERE], [HERE], fits=[0.4] * 3).quality == pytest.approx([0.4] * 3)
    assert min(compare([HERE], [Box(0, 0, 100, 95)], fits=[0.7] * 2).quality) > 0.8


def test_a_rider_is_not_the_horse_but_a_mislabelled_horse_is():
    horse = Region("r", HERE, "horse")
    assert compare([horse], [Region("r", Box(30, 0, 40, 60), "rider")]).object_index == [0, 1]
    assert compare([horse], [Region("r", NEAR, "cow")]).object_index == [0, 0]


def test_a_box_meets_an_outline_by_its_bounds():
    assert compare([OBJECT], [Box.from_bounds(OBJECT.bounds)]).peer == pytest.approx([1, 1])


def test_an_accepted_region_is_the_best():
    found = compare([HERE], [Region("r", NEAR, accepted=True)], fits=[0.95, 0.4])
    assert found.best == [False, True]


@pytest.mark.parametrize("broken", [Invalid("no points"), DAMAGED, Box(5, 5, 0, 0)])
def test_a_broken_shape_gives_way_to_another_annotators_region(broken):
    found = compare([Region("r", broken, accepted=True)], [HERE], fits=[None, 0.3])
    assert (found.best, found.peer, found.quality) == ([False, True], [None] * 2, [None, 0.3])
    assert compare([broken, HERE], [HERE], fits=[None, 0.9, 0.8]).best == [True, True, False]


def test_points_lines_and_crowds_match_their_own_kind_and_have_no_peer():
    def drawing(shift):
        line = Line(np.array([[0, shift], [100, 100 + shift]], dtype=float))
        return [Point(50 + shift, 50), line, Region("r", HERE, crowd=True)]

    found = compare(drawing(0), drawing(2), [Point(400, 50)], fits=[None] * 7)
    assert found.object_index == [0, 1, 2, 0, 1, 2, 3]
    assert found.peer == [None] * 7


def test_an_object_in_two_layers_is_one_and_its_outline_stands():
    layers = [
        Region("r", Box.from_bounds(OBJECT.bounds), layer="a"),
        Region("r", OBJECT, layer="b"),
    ]
    alone = compare(layers, fits=[0.99, 0.7])
    assert (alone.object_index, alone.best, alone.peer) == ([0, 0], [False, True], [None] * 2)
    assert alone.agreement is None
    assert compare(layers, layers).agreement == 1


def test_a_loose_box_in_another_layer_is_still_the_same_object():
    layers = [Region("r", Box(52, 40, 116, 82), layer="a"), Region("r", OBJECT, layer="b")]
    assert compare(layers, fits=[0.9, 0.9]).object_index == [0, 0]


def test_a_crowd_of_annotators_on_touching_objects():
    random = np.random.default_rng(0)
    drawings = [
        [Box(40 * at + random.normal(0, 2), random.normal(0, 2), 50, 50) for at in range(10)]
        for _ in range(50)
    ]
    assert compare(*drawings).object_index == list(range(10)) * 50


sides = st.integers(1, 40)
boxes = st.builds(Box, st.integers(0, 40), st.integers(0, 40), sides, sides)
shapes = st.one_of(boxes, st.builds(Ellipse, sides, sides, sides, sides), st.just(Invalid("bad")))


@given(st.lists(st.lists(shapes, max_size=4), min_size=2, max_size=4), st.floats(0, 1))
def test_objects_have_one_best_and_one_region_an_annotator(drawings, fit):
    owners = [at for at, drawn in enumerate(drawings) for _ in drawn]
    found = compare(*drawings, fits=[fit] * len(owners))
    assert len(set(zip(owners, found.object_index, strict=True))) == len(owners)
    chosen = [index for index, best in zip(found.object_index, found.best, strict=True) if best]
    assert sorted(chosen) == sorted(set(found.object_index))
    assert all(0 <= v <= 1 + 1e-9 for v in (*found.peer, *found.quality, found.agreement) if v)


@given(st.lists(boxes, min_size=1, max_size=5))
def test_the_consensus_of_boxes_lies_among_them(boxes):
    edges = np.array([box.bounds for box in boxes])
    fused = consensus_region(boxes, [None] * len(boxes))
    assert fused.kind == "box"
    assert (edges.min(axis=0) - 1e-3 <= fused.bounds).all()
    assert (fused.bounds <= edges.max(axis=0) + 1e-3).all()


def test_turned_boxes_fuse_whichever_corner_they_start_from():
    turned = Box(50, 20, 80, 30, 20)
    again = Box(*turned.outline[1], 30, 80, 110)
    assert iou(consensus_region([turned, again], [0.9, 0.8]), turned) > 0.99


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(Ellipse(260, 260, 250, 240), id="large"),
        pytest.param(Polygon.from_rings([0, 0, 300, 200, 300, 202, 0, 2]), id="thin"),
        pytest.param(Polygon.from_parts([[HERE.outline, Box(30, 30, 20, 20).outline]]), id="hole"),
    ],
)
def test_equal_outlines_fuse_into_themselves(shape):
    assert iou(consensus_region([shape] * 3, [0.9, 0.8, None]), shape) > 0.999


def test_two_outlines_fuse_into_the_one_between():
    fused = consensus_region([outline(shift=-2), outline(shift=2)], [0.9, 0.9])
    assert iou(fused, outline()) > iou(outline(shift=2), outline()) + 0.01


def test_one_good_outline_outweighs_two_poor_ones():
    fused = consensus_region([outline(grow=1.5), outline(grow=1.5), outline()], [0.45, 0.45, 0.95])
    assert iou(fused, outline()) > 0.97


def test_with_nothing_agreed_the_best_stands():
    apart = [outline(shift=shift) for shift in (0, 200, 400)]
    assert consensus_region(apart, [0.8, 0.81, 0.8]) is apart[1]
