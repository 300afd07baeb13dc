import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from annograde._report.thumbnail import Marks, _window, picture
from annograde.core import Box

sides = st.integers(1, 3000)
shares = st.floats(0, 1)
places = st.floats(-1e6, 1e6)
boxes = st.builds(Box, places, places, st.floats(0, 1e6), st.floats(0, 1e6), st.floats(0, 360))


@given(sides, sides, shares, shares, shares, shares)
def test_a_region_within_its_image_is_shown_whole(width, height, x, y, across, down):
    box = Box(x * width, y * height, across * (1 - x) * width, down * (1 - y) * height)
    seen = _window([box.bounds], (width, height)).bounds
    assert np.all(np.subtract(box.bounds, seen) * (1, 1, -1, -1) > -1e-6)


@given(st.integers(1, 60), st.integers(1, 60), st.none() | boxes, st.none() | boxes)
def test_any_shapes_on_any_image_give_a_picture(width, height, drawn, suggested):
    jpeg = picture(np.zeros((height, width, 3), np.uint8), Marks(drawn, suggested))
    assert Image.open(io.BytesIO(jpeg)).size == (336, 252)
