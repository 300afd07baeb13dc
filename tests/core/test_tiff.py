import io
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from annograde.core import ItemError, load_image, read_header
from support.scenes import SIZE, scene

RGB = scene()
GREY = RGB[..., 0]
NOISE = np.random.default_rng(0).integers(0, 256, GREY.shape, np.uint8)
BANDS = {"photometric": "minisblack", "planarconfig": "contig"}


def tiff(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def stretched(values):
    return (values - values.min()) * (255 / np.ptp(values))


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        pytest.param(tiff(GREY * 1e-9), stretched(GREY)[..., None], id="64-bit grey"),
        pytest.param(tiff(RGB / np.float32(255), photometric="rgb"), stretched(RGB), id="float"),
        pytest.param(tiff(RGB * np.uint16(16), compression="zlib"), stretched(RGB), id="12 in 16"),
        pytest.param(
            tiff(np.moveaxis(RGB, -1, 0) * np.int16(4), photometric="rgb", planarconfig="separate"),
            stretched(RGB),
            id="planes",
        ),
        pytest.param(tiff(np.dstack([NOISE, RGB, 0 * GREY]), **BANDS), RGB, id="five bands"),
        pytest.param(
            tiff(np.dstack([RGB] + [NOISE] * 5), photometric="rgb", extrasamples=[0] * 5),
            RGB,
            id="colours and more",
        ),
        pytest.param(tiff(RGB, RGB[::2, ::2], RGB[::4, ::4]), RGB, id="a pyramid"),
    ],
)
def test_scientific_files_show_their_picture(content, shown):
    assert read_header(content).size == SIZE
    assert np.abs(load_image(content) - shown.astype(float)).max() <= 1


@pytest.mark.parametrize(
    ("dtype", "value", "declared"),
    [
        (np.float32, np.nan, False),
        (np.float32, -3.4e38, False),
        (np.float64, -1.7e308, False),
        (np.int16, -9999, False),
        (np.uint16, 65535, False),
        (np.int16, -5000, True),
    ],
)
def test_no_data_takes_no_part_in_the_stretch(dtype, value, declared):
    values = GREY.astype(dtype)
    values[:5] = value
    tags = [(42113, "s", 0, str(value))] if declared else []
    pixels = load_image(tiff(values, extratags=tags))[..., 0]
    assert not pixels[:5].any()
    assert np.abs(pixels[5:] - stretched(GREY[5:])).max() <= 1


@pytest.mark.parametrize("values", [GREY, RGB, stretched(GREY)], ids=["grey", "colour", "deep"])
def test_the_annotated_size_decides_a_turn(tmp_path, values):
    path = tmp_path / "turned.tif"
    path.write_bytes(tiff(values, extratags=[(274, "H", 1, 6)]))
    as_stored = load_image(path, annotated_size=SIZE)
    assert (as_stored == load_image(tiff(values))).all()
    assert (load_image(path) == np.rot90(as_stored, -1)).all()


def test_deep_grey_needs_no_further_codec():
    file = io.BytesIO()
    Image.fromarray(GREY * np.uint16(9)).save(file, "TIFF", compression="tiff_lzw")
    assert np.abs(load_image(file.getvalue())[..., 0] - stretched(GREY)).max() <= 1


@pytest.mark.parametrize(
    ("content", "why"),
    [
        pytest.param(tiff(RGB, RGB, RGB), "has 3 pages", id="pages"),
        pytest.param(tiff(GREY.astype(np.complex64)), "complex numbers", id="complex"),
        pytest.param(tiff(GREY / 1)[:9000], "cannot be read", id="cut short"),
    ],
)
def test_refusals_give_the_true_reason(content, why):
    with pytest.raises(ItemError, match=why):
        load_image(content)


SMALL = [tiff(RGB[:8, :8]), tiff(np.dstack([RGB, RGB])[:8, :8] / 1, compression="zlib", **BANDS)]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(SMALL), st.dictionaries(st.integers(4, 350), st.integers(0, 255), max_size=3)
)
def test_a_damaged_file_is_read_or_refused(sound, damage):
    content = bytes(damage.get(at, byte) for at, byte in enumerate(sound))
    with suppress(ItemError):
        assert load_image(content).shape[2] == 3
