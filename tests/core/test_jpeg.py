import io
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from annograde.core import ItemError, is_sound_jpeg, load_image, read_header
from support.scenes import scene


def jpeg(mode="RGB", **options):
    Image.fromarray(scene()).resize((48, 40)).convert(mode).save(
        f := io.BytesIO(), "JPEG", **options
    )
    return f.getvalue()


ORDINARY = {
    "colour": jpeg(),
    "grey": jpeg("L"),
    "own tables": jpeg(optimize=True, subsampling=0),
    "restarts": jpeg(restart_marker_blocks=2),
    "a thumbnail's end in a comment": jpeg(comment=b"\xff\xd9"),
}


@pytest.mark.parametrize("content", ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_jpeg_is_sound_only_if_it_is_whole(content):
    assert is_sound_jpeg(content)
    assert is_sound_jpeg(content + b"a trailer \xff\xc0")
    assert not any(is_sound_jpeg(content[:end]) for end in range(len(content)))


@pytest.mark.parametrize("content", [jpeg(progressive=True), jpeg("CMYK"), b"\x89PNG" * 20])
def test_other_kinds_are_not_vouched_for(content):
    assert not is_sound_jpeg(content)


@pytest.mark.parametrize("content", ORDINARY.values(), ids=ORDINARY)
def test_damage_that_stops_the_decoder_is_never_passed(content):
    random = np.random.default_rng(0)
    verdicts = []
    for at in range(len(content)):
        damaged = (
            content[:at] + bytes([random.choice([0xFF, *random.bytes(2)])]) + content[at + 1 :]
        )
        with suppress(ItemError):
            read_header(damaged)
            verdicts.append((is_sound_jpeg(damaged), decodes(damaged)))
    assert {(True, True), (False, False)} <= set(verdicts)
    assert (True, False) not in verdicts


def decodes(content):
    with suppress(ItemError):
        return load_image(content).size > 0
    return False
