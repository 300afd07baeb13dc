import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from annograde.core import Box, Ellipse, Mask, Polygon, Window, iou, rasterise
from annograde.scorers import fit, grade
from annograde.scorers._fit_estimate import MODEL
from annograde.scorers._fit_sides import expected_iou
from annograde.scorers._fit_view import MARGIN, view_of
from annograde.scorers._reason import reason
from support.scenes import OBJECT, SIZE, outline, scene

PIXELS = scene()
TIGHT_BOX = Box.from_bounds(OBJECT.bounds)
RING = OBJECT.outline
CUT_SHORT = Polygon.from_rings(np.minimum(RING, (120, np.inf)))
WITH_A_LUMP = Polygon.from_rings(RING, Ellipse(170, 80, 34, 28).outline)


def fit_of(shape, pixels=PIXELS):
    return fit(pixels, [shape], suggest=True)[0]


def turned_box(ellipse, grow=1.0, turn=0.0):
    width, height = 2 * grow * ellipse.radius_x, 2 * grow * ellipse.radius_y
    middle = Box(0, 0, width, height, ellipse.rotation + turn).outline.mean(axis=0)
    return Box(ellipse.x - middle[0], ellipse.y - middle[1], width, height, ellipse.rotation + turn)


@pytest.mark.parametrize("shape", [outline(), OBJECT, TIGHT_BOX], ids=lambda shape: shape.kind)
def test_a_true_region_is_good(shape):
    found = fit_of(shape).iou
    assert found > 0.9
    assert grade(found, shape) == "good"


@pytest.mark.parametrize(
    ("shape", "truth", "why"),
    [
        pytest.param(outline(grow=1.25), OBJECT, "too loose", id="loose outline"),
        pytest.param(outline(grow=0.8), OBJECT, "too tight", id="tight outline"),
        pytest.param(outline(shift=14), OBJECT, "shifted", id="shifted outline"),
        pytest.param(CUT_SHORT, OBJECT, "part missing", id="outline cut short"),
        pytest.param(WITH_A_LUMP, OBJECT, "takes in background", id="outline with a lump"),
        pytest.param(Box(48, 35, 124, 90), TIGHT_BOX, "too loose", id="loose box"),
        pytest.param(Box(70, 51, 80, 58), TIGHT_BOX, "too tight", id="tight box"),
        pytest.param(Box(76, 44, 100, 72), TIGHT_BOX, "shifted", id="shifted box"),
        pytest.param(Box(60, 44, 78, 72), TIGHT_BOX, "part missing", id="box cut short"),
        pytest.param(Box(60, 44, 140, 72), TIGHT_BOX, "takes in background", id="long box"),
    ],
)
def test_a_mistake_is_measured_named_and_mended(shape, truth, why):
    found = fit_of(shape)
    assert found.iou == pytest.approx(iou(shape, truth), abs=0.12)
    assert grade(found.iou, shape) != "good"
    assert found.reason == why
    assert isinstance(found.suggestion, Box) == isinstance(shape, Box)
    assert iou(found.suggestion, truth) > 0.85


@pytest.mark.parametrize("boxed", [False, True], ids=["outline", "box"])
def test_an_object_is_followed_beyond_the_first_view(boxed):
    stub = Polygon.from_rings(np.minimum(RING, (100, np.inf)))
    shape, truth = (Box.from_bounds(stub.bounds), TIGHT_BOX) if boxed else (stub, OBJECT)
    found = fit_of(shape)
    assert grade(found.iou, shape) == "poor"
    assert found.iou == (0.6 if boxed else pytest.approx(iou(shape, truth), abs=0.1))
    assert iou(found.suggestion, truth) > 0.9
    assert fit(PIXELS, [shape])[0].iou == found.iou


def test_a_bridge_scores_no_lower_for_a_longer_road():
    bridge = Box(100, 68, 40, 24)
    short, long = (fit_of(bridge, scene(Box(x, 68, 240 - 2 * x, 24))) for x in (75, 10))
    assert short.iou == long.iou
    assert short.suggestion.width < long.suggestion.width


@pytest.mark.parametrize("scale", [1 / 4, 1 / 5, 1 / 6])
def test_a_box_on_a_tiny_coin_scores_low_only_if_it_is_wrong(scale):
    coins = cv2.resize(data.coins(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    boxes = [Box(x, y, 65, 62).scaled(scale, scale) for x, y in [(315, 156), (335, 166)]]
    right, shifted = fit(np.dstack([coins] * 3), boxes)
    assert right.iou > 0.82
    assert grade(shifted.iou, boxes[1]) != "good"


near, far = st.integers(0, 35), st.integers(44, 79)


@given(st.tuples(near, far, near, far), st.floats(40, 4000), st.floats(40, 4000))
def test_sides_that_are_certain_give_a_large_box_its_exact_overlap(cells, width, height):
    left, right, top, bottom = (np.array(cells) + 0.5) / 80
    drawn = Box(MARGIN, MARGIN, 1 - 2 * MARGIN, 1 - 2 * MARGIN)
    true = iou(drawn, Box(left, top, right - left, bottom - top))
    assert expected_iou(np.eye(80)[list(cells)], width, height) == pytest.approx(true)


def test_a_box_is_not_judged_as_a_rectangular_outline():
    assert fit_of(TIGHT_BOX).iou > fit_of(Polygon.from_rings(TIGHT_BOX.outline)).iou + 0.1


@pytest.mark.parametrize("angle", [25, 90, 140, -60])
def test_a_rotated_box_is_judged_along_its_own_sides(angle):
    thing = Ellipse(120, 80, 55, 20, angle)
    pixels = scene(thing)
    tight, loose, askew = (
        fit_of(turned_box(thing, **change), pixels) for change in ({}, {"grow": 1.3}, {"turn": 30})
    )
    assert tight.iou > 0.88
    assert max(loose.iou, askew.iou) < 0.75
    assert loose.suggestion.rotation == angle
    assert iou(loose.suggestion, turned_box(thing)) > 0.85


@pytest.mark.parametrize("shape", [Ellipse(200, 125, 22, 22), Box(180, 105, 44, 44)], ids=str)
def test_a_region_on_bare_background_is_poor(shape):
    assert grade(fit_of(shape).iou, shape) == "poor"


def test_a_coin_in_a_photograph_scores_less_the_further_its_outline_slips():
    pixels = np.dstack([data.coins()] * 3)
    scores = [fit_of(Ellipse(347.5 + slip, 187, 32, 31), pixels).iou for slip in (0, 4, 9, 16)]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 0.88 > 0.65 > scores[-1]


def test_a_hole_stays_in_the_suggestion():
    ring = Polygon.from_parts([[RING, Ellipse(110, 80, 22, 16).outline]])
    (part,) = fit_of(ring, scene(ring)).suggestion.parts
    assert len(part) == 2


def test_only_what_lies_in_the_frame_counts():
    thing = Ellipse(10, 80, 50, 36)
    pixels = scene(thing)
    assert fit_of(thing, pixels).iou > 0.88
    assert fit_of(Box(-40, 44, 100, 72), pixels) == fit_of(Box(0, 44, 60, 72), pixels)


def test_a_score_does_not_depend_on_the_other_regions():
    shapes = [outline(shift=9), TIGHT_BOX, outline(grow=1.2)]
    assert fit(PIXELS, shapes) == [fit(PIXELS, [shape])[0] for shape in shapes]
    assert fit(PIXELS, shapes)[0].suggestion is None


def test_a_polygon_and_its_mask_score_alike():
    polygon = outline(shift=5)
    mask = Mask.from_bits(rasterise(polygon, Window(0, 0, *SIZE)))
    assert fit_of(mask).iou == pytest.approx(fit_of(polygon).iou, abs=0.01)


def test_a_large_image_scores_like_its_small_copy():
    large = PIXELS.repeat(20, axis=0).repeat(20, axis=1)
    shape = outline(shift=10)
    assert fit_of(shape.scaled(20, 20), large).iou == pytest.approx(fit_of(shape).iou, abs=0.06)


def test_an_image_wider_than_opencv_can_warp_is_scored():
    strip = np.zeros((100, 40_000, 3), np.uint8)
    strip[20:80, 39_000:39_080] = 200
    assert fit_of(Box(39_000, 20, 80, 60), strip).iou > 0.85


places, lengths = st.integers(-30_00, 220_00), st.integers(2_00, 300_00)
areas = st.builds(
    lambda kind, x, y, width, height, turn: kind(x / 100, y / 100, width / 100, height / 100, turn),
    st.sampled_from([Box, Ellipse, lambda *numbers: Polygon.from_rings(Box(*numbers).outline)]),
    *(places, places, lengths, lengths),
    st.sampled_from([0, 0, 17.5, 90, 301]),
).filter(lambda shape: rasterise(shape, Window(0, 0, *SIZE)).any())


@given(areas)
def test_any_region_gets_a_score_that_survives_percentages(shape):
    found = fit_of(shape)
    again = fit_of(shape.scaled(100 / SIZE[0], 100 / SIZE[1]).scaled(SIZE[0] / 100, SIZE[1] / 100))
    assert 0 <= found.iou <= 1
    assert (again.iou, again.reason) == (found.iou, found.reason)


@given(areas.filter(lambda shape: not isinstance(shape, Box)))
def test_a_view_holds_the_whole_outline(shape):
    view = view_of(PIXELS, shape)
    border = 4
    region = view.planes[3]
    assert region.sum() == region[border:-border, border:-border].sum()
    area = region.mean() / 255 * np.linalg.det(view.placement)
    assert area == pytest.approx(rasterise(shape, Window(0, 0, *SIZE)).sum(), rel=0.15, abs=25)


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (3, 2)])
def test_a_tiny_image_is_scored(size):
    whole = Box(0, 0, *size)
    shapes = [whole, Polygon.from_rings(whole.outline)]
    assert all(0 <= found.iou <= 1 for found in fit(scene(size=size), shapes, suggest=True))


@given(st.sampled_from([outline(grow=1.2), outline(shift=14), CUT_SHORT]), st.integers(1, 3))
def test_a_reason_does_not_depend_on_which_way_is_up(shape, turns):
    window = Window(30, 0, 160, 160)
    lack = rasterise(OBJECT, window).astype(float) - rasterise(shape, window)
    assert reason(np.rot90(lack, turns)) == reason(lack)


@pytest.mark.parametrize("shape", [OBJECT, TIGHT_BOX, Ellipse(9, 9, 4, 4)], ids=str)
def test_grades_rise_with_quality(shape):
    grades = [grade(quality, shape) for quality in np.linspace(0, 1, 101)]
    assert list(dict.fromkeys(grades)) == ["poor", "check", "good"]
    assert grades == sorted(grades, key=["poor", "check", "good"].index)


def test_the_model_is_small_and_has_its_notice():
    assert MODEL.stat().st_size <= 10_000_000
    assert MODEL.name in MODEL.with_name("NOTICE.md").read_text()


def test_scoring_imports_no_heavy_library():
    code = (
        "import sys, numpy; from annograde.core import Ellipse; from annograde.scorers import fit;"
        "fit(numpy.zeros((40, 40, 3), 'uint8'), [Ellipse(20, 20, 9, 9)], suggest=True);"
        "print({'pandas', 'scipy', 'skimage', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
