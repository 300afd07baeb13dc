import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from annograde.core import ItemError, Window, crop, load_image, read_header
from support.scenes import SIZE, scene


def saved(picture, image_format="PNG", orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    picture.save(file, image_format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("RGB", "BMP"), ("RGBA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG"), ("L", "PNG"), ("LA", "PNG")],
)
def test_every_mode_gives_the_colours_shown(mode, image_format):
    picture = Image.fromarray(scene()).convert(mode)
    pixels = load_image(saved(picture, image_format))
    assert (pixels.shape, pixels.dtype) == ((160, 240, 3), np.uint8)
    assert np.abs(pixels - np.asarray(picture.convert("RGB"), int)).mean() < 5


@pytest.mark.parametrize(
    ("dtype", "image_format"), [(np.uint16, "PNG"), (np.uint16, "TIFF"), (np.float32, "TIFF")]
)
def test_deep_grey_is_stretched_not_clipped(dtype, image_format):
    picture = Image.fromarray(np.array([[1000, 1400, 3000]], dtype))
    assert load_image(saved(picture, image_format))[0, :, 0].tolist() == [0, 51, 255]


def test_transparency_lies_on_white():
    assert (load_image(saved(Image.new("RGBA", (2, 2), (9, 9, 9, 0)))) == 255).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_is_applied_once(image_format, orientation):
    content = saved(Image.fromarray(scene()), image_format, orientation)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert shown.size == (SIZE[::-1] if orientation > 4 else SIZE)
    assert (load_image(content) == np.asarray(shown)).all()
    header = read_header(content)
    assert (header.size, header.has_turn) == (shown.size, orientation > 1)


@pytest.mark.parametrize(
    ("image_format", "annotated_size", "size"),
    [
        pytest.param("WEBP", None, SIZE, id="browsers leave WebP unturned"),
        pytest.param("WEBP", SIZE[::-1], SIZE[::-1], id="a tool that turned WebP"),
        pytest.param("JPEG", SIZE, SIZE, id="a tool that ignored EXIF"),
        pytest.param("TIFF", SIZE, SIZE, id="a tool that ignored a TIFF's turn"),
    ],
)
def test_the_annotated_size_decides_a_quarter_turn(image_format, annotated_size, size):
    content = saved(Image.fromarray(scene()), image_format, orientation=6)
    assert load_image(content, annotated_size=annotated_size).shape[1::-1] == size
    assert read_header(content, annotated_size=annotated_size).size == size


# 96 by 64, black but for a red top-left quarter, to be turned clockwise.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAADUAAgAAAAAB+gABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADA"
    "aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAr"
    "QgEBA3AAAAMAkAAAAwAAAwAeoDCBBZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAAB"
    "AA0ABoAAAAAUaXNwZQAAAAAAAABgAAAAQAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEF"
    "gQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAGFtZGF0AAAAMSgBrxmAxmgIXLfqv//Lh9/zDNL20Yu0//8l"
    "EHZWJ/X/SAMOf/4dysZYnfr3LE31hMAAAAAGRXhpZgAATU0AKgAAAAgAAQESAAMAAAABAAYAAAAAAAA="
)


def test_heic_is_turned_once():
    pixels = load_image(HEIC)
    assert (pixels.shape, read_header(HEIC).size) == ((96, 64, 3), (64, 96))
    assert (pixels[::48, ::32][..., 0] > 100).tolist() == [[False, True], [False, False]]
    with pytest.raises(ItemError, match="is damaged"):
        load_image(HEIC[:-30])


def test_damaged_exif_does_not_hide_the_image():
    content = saved(Image.fromarray(scene()), "JPEG", exif=b"Exif\0\0nonsense")
    assert load_image(content).shape == (160, 240, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"", "not an image", id="empty"),
        pytest.param(bytes(128) + b"DICM", "is DICOM, which is not read", id="DICOM"),
        pytest.param(b"<html>", "not an image", id="text"),
        pytest.param(saved(Image.fromarray(scene()), "JPEG")[:2000], "truncated", id="truncated"),
        pytest.param(b"P5 20000 20000 255 ", "170,000,000 pixels", id="too many pixels"),
    ],
)
def test_unusable_files_say_why(content, message):
    with pytest.raises(ItemError, match=message):
        load_image(content)


@given(st.integers(-30, 260), st.integers(-30, 180))
def test_a_crop_repeats_the_border_past_the_frame(left, top):
    padded = np.pad(scene(), ((60, 60), (60, 60), (0, 0)), mode="edge")
    assert (
        crop(scene(), Window(left, top, 25, 20)) == padded[top + 60 :, left + 60 :][:20, :25]
    ).all()


def test_coarse_cells_average_their_pixels():
    means = scene().reshape(40, 4, 60, 4, 3).mean(axis=(1, 3))
    assert np.abs(crop(scene(), Window(0, 0, 60, 40, 4, 4)) - means).max() <= 1.5
