import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.core import Box, Ellipse, Polygon, Window, rasterise
from annograde.scorers import BUILT_IN, _fit_estimate, matting, measure, why_unusable
from support.scenes import outline, scene

places = st.floats(-300, 500) | st.sampled_from([0, 159.5, 239.5, 240, -1e6, 1e6])
lengths = st.floats(0, 400) | st.sampled_from([0.6, 1, 1e6])
turns = st.sampled_from([0, 45, 90, 200.5])
shapes = (
    st.builds(Box, places, places, lengths, lengths, turns)
    | st.builds(Ellipse, places, places, lengths, lengths, turns)
    | st.lists(st.tuples(places, places), min_size=1, max_size=6).map(Polygon.from_rings)
)
images = st.sampled_from([scene(), np.zeros((1, 1, 3), np.uint8), scene()[:2]])


@settings(max_examples=300)
@given(images, shapes)
def test_any_shape_is_scored_or_says_why_not(pixels, shape):
    (result,) = measure(pixels, [shape], BUILT_IN, {})
    assert result.errors == ()
    assert result.unusable or 0 <= result.scores["fit"] <= 1


def test_matting_is_the_same_with_and_without_fit():
    expected = round(matting(scene(), outline(shift=6)), 6)
    for names in (["fit", "matting"], ["matting"]):
        (result,) = measure(scene(), [outline(shift=6)], names, {})
        assert result.scores["matting"] == expected


def test_a_region_scores_the_same_alone_and_among_many():
    drawn = [outline(shift=shift) for shift in range(19)]
    together = [result.scores for result in measure(scene(), drawn, ["fit", "edge"], {})]
    assert together == [measure(scene(), [shape], ["fit", "edge"], {})[0].scores for shape in drawn]


def test_a_failure_of_fit_costs_only_its_own_region(monkeypatch):
    drawn, view_of = [outline(shift=shift) for shift in range(3)], _fit_estimate.view_of

    def failing(pixels, shape):
        if shape is drawn[1]:
            raise MemoryError("none left")
        return view_of(pixels, shape)

    monkeypatch.setattr(_fit_estimate, "view_of", failing)
    results = measure(scene(), drawn, ["fit", "size"], {})
    assert ["fit" in result.scores for result in results] == [True, False, True]
    assert results[1].errors == ("scorer 'fit' failed: MemoryError: none left",)
    assert "size" in results[1].scores


edges, spans = st.floats(-4, 4) | st.floats(996, 1004), st.floats(0, 5) | st.floats(0, 2000)


@given(st.builds(Box, edges, edges, spans, spans))
def test_a_box_that_covers_no_pixel_is_unusable(box):
    covers = rasterise(box, Window(0, 0, 1000, 1000)).any()
    assert covers or why_unusable(box, (1000, 1000))
