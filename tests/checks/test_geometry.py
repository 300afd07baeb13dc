import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.checks import Fault, _repeats, find_faults, geometry
from annograde.core import Box, Ellipse, Mask, Point, Polygon, Region, Window, iou, rasterise
from support.evidence import drawn, evidence_of, image
from support.scenes import OBJECT, SIZE, outline

DUPLICATE = Fault("duplicate", 0.95, "duplicate")
SPECK = Fault("speck", 0.95)
SLIVER = Fault("sliver", 0.6)
CROSSED = Fault("outline crosses itself", 0.6)

ring = Polygon.from_rings


def mask_of(shape):
    return Mask.from_bits(rasterise(shape, Window(0, 0, *SIZE)))


def faults(*shapes, labels=None, size=SIZE):
    labels = labels or ["thing"] * len(shapes)
    return find_faults(
        [Region("", s, label) for s, label in zip(shapes, labels, strict=True)], size
    )


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(outline(), id="outline"),
        pytest.param(Box(5, 5, 5, 4), id="small object"),
        pytest.param(Box(5, 5, 200, 4), id="wire"),
        pytest.param(Mask.from_bits(np.eye(90)), id="crack one pixel wide"),
        pytest.param(ring([0, 0, 50, 20, 99, 0, 99, 1, 50, 21, 0, 1]), id="winding crack"),
        pytest.param(ring([9, 9, 92, 9, 90, 6, 90, 90, 9, 90]), id="tiny loop"),
        pytest.param(
            ring([0, 0, 90, 0, 90, 90, 0, 90, 0, 0, 20, 20, 20, 70, 70, 70, 70, 20, 20, 20]),
            id="hole reached by a seam",
        ),
        pytest.param(ring([9, 9, 9, 9, 60, 9, 60, 60, 9, 9]), id="repeated vertices"),
        pytest.param(Box(-2, -2, 10, 10), id="slight overhang"),
        pytest.param(Ellipse(10, 80, 30, 30), id="ellipse that the frame cuts"),
        pytest.param(Box(10, -20, 80, 40, 30), id="rotated box that the frame cuts"),
        pytest.param(Point(5, 5), id="point"),
    ],
)
def test_careful_work_has_no_fault(shape):
    assert faults(shape) == [None]


@pytest.mark.parametrize(
    ("shape", "fault"),
    [
        pytest.param(Box(5, 5, 3, 2), SPECK, id="speck box"),
        pytest.param(mask_of(Box(5, 5, 1, 1)), SPECK, id="stray click"),
        pytest.param(Box(5, 5, 100, 1), SLIVER, id="flat box"),
        pytest.param(Box(5, 5, 100, 2, 40), SLIVER, id="flat rotated box"),
        pytest.param(ring([5, 5, 105, 105, 54, 56]), SLIVER, id="flat diagonal triangle"),
        pytest.param(Ellipse(80, 80, 50, 0.7, 30), SLIVER, id="flat ellipse"),
        pytest.param(mask_of(Box(5, 5, 1, 80)), SLIVER, id="one column"),
        pytest.param(ring([10, 10, 90, 90, 90, 10, 10, 90]), CROSSED, id="bow tie"),
        pytest.param(ring(OBJECT.outline[[0, 38, 77, 19, 58]]), CROSSED, id="pentagram"),
        pytest.param(Box(200, 9, 60, 40), Fault("partly outside the frame", 0.6), id="partly"),
        pytest.param(Box(-50, 9, 60, 40), Fault("mostly outside the frame", 0.95), id="mostly"),
    ],
)
def test_faults_of_one_shape(shape, fault):
    assert faults(shape) == [fault]


def test_without_a_size_nothing_is_outside():
    assert faults(Box(-50, 9, 60, 40), size=None) == [None]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        pytest.param([], [], id="nothing"),
        pytest.param([outline()] * 3, [None, DUPLICATE, DUPLICATE], id="copies"),
        pytest.param([outline(), mask_of(outline(shift=3))], [None, DUPLICATE], id="redrawn"),
        pytest.param([Box(9, 9, 60, 90), Box(16, 9, 60, 90)], [None, None], id="side by side"),
        pytest.param([outline(), outline(grow=0.6)], [None, None], id="nested"),
        pytest.param([Box(9, 9, 60, 9), mask_of(Box(9, 9, 60, 9))], [None, None], id="box, mask"),
        pytest.param(
            [ring([0, 0, 90, 0, 0, 90]), ring([90, 90, 90, 0, 0, 90])], [None, None], id="halves"
        ),
    ],
)
def test_the_later_of_two_like_shapes_is_the_duplicate(shapes, expected):
    assert faults(*shapes) == expected


def test_a_copy_under_another_label_is_only_to_be_checked():
    assert faults(outline(), outline(), outline(), labels=["cat", "dog", "dog"]) == [
        None,
        Fault("duplicate under another label", 0.6, "duplicate"),
        DUPLICATE,
    ]


@given(
    st.tuples(*[st.floats(0, 900)] * 2, *[st.floats(5, 900)] * 2),
    st.tuples(*[st.floats(-0.04, 0.04)] * 4),
)
def test_filing_by_place_and_size_misses_no_duplicate(numbers, changes):
    first = Box(*numbers)
    second = Box(*np.add(numbers, np.multiply(changes, numbers[2:] * 2)))
    found = faults(first, second, size=None)
    assert (found[1] == DUPLICATE) == (iou(first, second) > 0.9)


@pytest.mark.parametrize("spread", [0, 50, 5000], ids=["copies", "heap", "scattered"])
def test_a_crowded_image_takes_few_comparisons_a_region(spread, monkeypatch):
    calls = []
    compare = _repeats.bounds_iou
    monkeypatch.setattr(_repeats, "bounds_iou", lambda a, b: calls.append(a) or compare(a, b))
    corners = np.random.default_rng(0).uniform(0, spread, (2000, 2))
    faults(*(Box(x, y, 40, 40) for x, y in corners), size=None)
    assert 0 < len(calls) < 150 * len(corners)


@pytest.mark.parametrize(("side", "flagged"), [(6, False), (60, True)])
def test_a_speck_is_flagged_unless_its_class_is_often_tiny(side, flagged):
    others = [image(drawn(Box(50, 50, side, side)))] * 20
    (finding,) = geometry(evidence_of(image(drawn(Box(9, 9, 3, 2))), *others))
    assert (finding.detail, finding.flagged) == ("speck", flagged)
