import os

import numpy as np
import pytest
from skimage import data

from annograde.core import Bounds, InputError
from annograde.scorers.encoder.network import Encoder
from annograde.scorers.encoder.survey import Survey, decoded
from annograde.scorers.encoder.weights import FILE_NAME, find_weights
from support.command import annograde_command
from support.scenes import outline, write_coco


@pytest.fixture(scope="module")
def encoder():
    return Encoder(find_weights())


def cosine(one, other):
    return (one * other).sum(-1) / np.linalg.norm(one, axis=-1) / np.linalg.norm(other, axis=-1)


def test_close_ups_of_two_eyes_are_more_alike_than_of_an_eye_and_a_nose(encoder):
    places = [Bounds(134, 87, 208, 145), Bounds(297, 111, 341, 163), Bounds(230, 226, 291, 264)]
    left, right, nose = encoder.close_ups(data.chelsea(), places, 7)
    assert cosine(left, right) > max(cosine(left, nose), cosine(right, nose))
    assert np.array_equal(encoder.close_ups(data.chelsea(), places[2:], 7)[0], nose)


@pytest.mark.parametrize(
    ("shape", "cells", "grid"),
    [
        ((300, 450), 150, (10, 15)),
        ((1, 1), 1200, (16, 16)),
        ((3, 2000), 100, (2, 50)),
        ((280, 280), 1600, (40, 40)),
    ],
    ids=["keeps proportions", "one pixel", "a strip", "in tiles"],
)
def test_a_survey_covers_the_image(encoder, shape, cells, grid):
    survey = encoder.survey(np.full((*shape, 3), (200, 30, 30), np.uint8), cells)
    assert survey.tokens().shape == (*grid, 1152)
    picture = decoded(survey.jpeg())
    assert picture.shape == (10 * grid[0], 10 * grid[1], 3)
    assert picture[0, 0] == pytest.approx((200, 30, 30), abs=3)


def test_packing_keeps_tokens_to_half_a_step():
    tokens = np.random.default_rng(0).normal(size=(5, 7, 12)).astype(np.float32)
    unpacked = Survey.of(tokens, np.zeros((50, 70, 3), np.uint8)).tokens()
    assert (np.abs(unpacked - tokens) <= np.ptp(tokens, axis=(0, 1)) / 30 + 1e-5).all()


def test_a_folder_with_the_weights_is_taken_and_any_other_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no encoder"):
        find_weights(tmp_path)
    (tmp_path / FILE_NAME).write_bytes(b"not weights")
    with pytest.raises(InputError, match="damaged, or another model"):
        find_weights(tmp_path)
    assert find_weights(find_weights().parent).samefile(find_weights())


def test_offline_and_without_weights_there_is_one_line(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = annograde_command("audit", write_coco(tmp_path, {"a.png": [outline()]}), env=offline)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "cannot be downloaded" in line
    assert "--model" in line
