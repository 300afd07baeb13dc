import pytest

from annograde.core import Annotation, Box, ImageRecord, ItemError, Region


def record(**frame):
    return ImageRecord(
        "a.jpg", (Annotation(regions=(Region("1", Box(100, 100, 200, 50)),)),), **frame
    )


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        pytest.param({}, Box(100, 100, 200, 50), id="size not stated"),
        pytest.param({"size": (400, 200)}, Box(200, 200, 400, 100), id="image resized"),
        pytest.param({"relative": True}, Box(80, 40, 160, 20), id="relative"),
    ],
)
def test_fitting_to_the_decoded_image(frame, expected):
    fitted = record(**frame).fitted((800, 400))
    assert (fitted.size, fitted.relative) == ((800, 400), False)
    assert fitted.annotations[0].regions[0].shape == expected


def test_an_image_of_other_proportions_is_refused():
    with pytest.raises(ItemError, match="is 800x400, but was annotated as 640x480"):
        record(size=(640, 480)).fitted((800, 400))
