import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from annograde.core import (
    MAX_VERTICES,
    Bounds,
    Box,
    Ellipse,
    Invalid,
    ItemError,
    Mask,
    Point,
    Polygon,
    decode_runs,
    encode_runs,
    read_shape,
    shape_digest,
)

grids = arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40)))


@given(grids)
def test_masks_match_pycocotools(bits):
    theirs = coco_mask.encode(np.asfortranarray(bits, dtype=np.uint8))
    mask = Mask.from_bits(bits)
    assert mask.counts == theirs["counts"]
    left, top, width, height = coco_mask.toBbox(theirs)
    assert mask.bounds == (left, top, left + width, top + height)


@given(st.lists(st.integers(0, 170_000_000), min_size=1, max_size=30))
def test_run_lengths_survive_their_text(runs):
    assert decode_runs(encode_runs(np.array(runs))).tolist() == runs


@given(st.binary(max_size=20) | st.text("0123456789:;OPQo", max_size=8).map(str.encode))
def test_any_text_is_a_whole_mask_or_a_clear_error(text):
    try:
        runs = Mask(text, (3, 4), Bounds(0, 0, 3, 4)).runs
    except ItemError:
        return
    assert runs.sum() == 12
    assert runs.min() >= 0


@pytest.mark.parametrize(
    ("build", "why"),
    [
        pytest.param(lambda: Box(0, 0, -1, 5), "negative", id="negative box"),
        pytest.param(lambda: Box(float("nan"), 0, 1, 5), "not a number", id="nan"),
        pytest.param(lambda: Ellipse(0, 0, 1e30, 5), "not a number", id="huge"),
        pytest.param(lambda: Box("left", 0, 1, 5), "not the numbers", id="text"),
        pytest.param(lambda: Point({}["x"], 0), "has no 'x'", id="missing key"),
        pytest.param(lambda: Polygon.from_rings([1, 2, 3]), "pairs", id="odd count"),
        pytest.param(lambda: Polygon.from_rings([]), "no points", id="empty"),
        pytest.param(
            lambda: Polygon.from_rings(np.ones((MAX_VERTICES + 1, 2))), "100,000", id="vertices"
        ),
        pytest.param(lambda: Mask(b"0", (10**6, 10**6), Bounds(0, 0, 1, 1)), "pixels", id="grid"),
    ],
)
def test_malformed_shapes_become_invalid_with_the_cause(build, why):
    shape = read_shape(build)
    assert isinstance(shape, Invalid)
    assert why in shape.why


def test_digest_follows_geometry_alone():
    outer, inner = [0, 0, 9, 0, 9, 9], [5, 1, 8, 1, 8, 4]
    shapes = [
        Box(1, 2, 3, 4),
        Box(1, 2, 3, 4, rotation=1),
        Ellipse(1, 2, 3, 4),
        Polygon.from_rings(outer, inner),
        Polygon.from_parts([[outer, inner]]),
        Mask.from_bits([[1, 0]]),
        Mask.from_bits([[1], [0]]),
    ]
    assert len({shape_digest(shape) for shape in shapes}) == len(shapes)
    assert shape_digest(Box(1, 2, 3, 4)) == shape_digest(Box(1.0, 2.0, 3.0, 4.0))
