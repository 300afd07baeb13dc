"""The brush's run lengths and the bitmask's PNG."""

import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from label_studio_sdk.converter import brush
from PIL import Image

from annograde.connectors.label_studio._masks import (
    MAX_BRUSH_BYTES,
    decode_bitmask,
    decode_brush,
    encode_brush,
)
from annograde.core import Bounds, ItemError, Window, rasterise

grids = array_shapes(min_dims=2, max_dims=2, max_side=12)


def painted(mask, size):
    return rasterise(mask, Window(0, 0, *size))


def packed(total, blocks, widths=(3, 4, 8, 16)):
    """A stream made by hand. A block is (which width, one value and a count | a list of values)."""
    bits = f"{total:032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in widths)
    for choice, content in blocks:
        repeats = isinstance(content, tuple)
        values, count = ([content[0]], content[1]) if repeats else (content, len(content))
        bits += f"{repeats:b}{choice:02b}{count - 1:0{widths[choice]}b}"
        bits += "".join(f"{value:08b}" for value in values)
    return list(np.packbits([int(bit) for bit in bits]).tobytes())


@given(arrays(np.uint8, grids, elements=st.sampled_from([0, 0, 1, 128, 255])))
def test_decodes_what_the_sdk_encodes(alpha):
    size = alpha.shape[::-1]
    assert (painted(decode_brush(brush.mask2rle(alpha), size), size) == (alpha > 0)).all()


@given(arrays(bool, grids))
def test_the_sdk_decodes_what_we_encode(bits):
    rgba = brush.decode_rle(encode_brush(bits)).reshape(*bits.shape, 4)
    assert (rgba[..., 3] == bits * 255).all()


words = st.sampled_from([0, 0, 7, 255])
blocks = st.tuples(
    st.integers(0, 3), st.tuples(words, st.integers(1, 8)) | st.lists(words, min_size=1, max_size=8)
)


@given(st.lists(blocks, min_size=1, max_size=30))
def test_agrees_with_the_sdk_on_blocks_that_split_pixels(content):
    count = sum(part[1] if isinstance(part, tuple) else len(part) for _, part in content)
    filler = 12 - count % 12
    rle = packed(count + filler, [*content, (1, (0, filler))])
    size = (3, (count + filler) // 12)

    expected = brush.decode_rle(rle).reshape(size[1], 3, 4)[..., 3] > 0

    assert (painted(decode_brush(rle, size), size) == expected).all()


def test_a_large_image_is_decoded_to_a_crop():
    bits = np.zeros((3000, 4000), bool)
    bits[1000:1010, 2500:2520] = True

    mask = decode_brush(encode_brush(bits), (4000, 3000))

    assert (mask.grid, mask.extent) == ((20, 10), Bounds(2500, 1000, 2520, 1010))


@given(arrays(bool, (6, 5)), st.data())
def test_damage_gives_a_mask_within_the_image_or_an_item_error(bits, data):
    rle = encode_brush(bits)
    for _ in range(data.draw(st.integers(1, 4))):
        rle[data.draw(st.integers(4, len(rle) - 1))] = data.draw(st.integers(0, 255))
    try:
        bounds = decode_brush(rle[: data.draw(st.integers(0, len(rle) * 3))], (5, 6)).bounds
    except ItemError as error:
        assert "brush mask" in str(error)  # noqa: PT017
    else:
        assert bounds.clipped((5, 6)) == bounds


@pytest.mark.parametrize(
    ("rle", "size", "message"),
    [
        pytest.param([], (2, 2), "damaged", id="empty"),
        pytest.param(10**12, (2, 2), "damaged", id="a number, which bytes() takes for a length"),
        pytest.param([300] * 9, (2, 2), "damaged", id="not bytes"),
        pytest.param(packed(16, [(0, [1] * 8), (0, [1] * 8)])[:-3], (2, 2), "damaged", id="cut"),
        pytest.param(packed(16, [(1, (255, 16))]), (3, 2), "does not fit", id="other size"),
        pytest.param(packed(16, []), (30_000, 30_000), "more than .* pixels", id="huge grid"),
        pytest.param([0] * (MAX_BRUSH_BYTES + 1), (2, 2), "more than .* bytes", id="huge list"),
    ],
)
def test_refuses(rle, size, message):
    with pytest.raises(ItemError, match=message):
        decode_brush(rle, size)


@pytest.mark.parametrize("mode", ["RGBA", "L"])
def test_a_bitmask_is_its_alpha_or_else_its_grey(mode):
    paint = np.zeros((8, 10), np.uint8)
    paint[2:5, 3:9] = 40
    picture = Image.fromarray(np.dstack([paint * 0] * 3 + [paint]) if mode == "RGBA" else paint)
    file = io.BytesIO()
    picture.save(file, "PNG")

    mask, size = decode_bitmask(
        f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    )

    assert (size, mask.bounds) == ((10, 8), Bounds(3, 2, 9, 5))


@pytest.mark.parametrize("address", [None, "data:image/png;base64,AAAA", "data:,é"])
def test_refuses_a_bitmask_that_is_no_png(address):
    with pytest.raises(ItemError, match="damaged"):
        decode_bitmask(address)
