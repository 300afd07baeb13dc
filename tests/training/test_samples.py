import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.core import Ellipse, InputError, Mask, Window, iou, rasterise
from annograde.scorers._fit_view import MARGIN, SIDE
from support.scenes import OBJECT, SIZE, outline, scene, write_coco
from training._collage import Cutout, occluded, twinned
from training._mistakes import Annotators, box_from, extent
from training._pictures import Picture, read_lessons, read_pictures, write_lessons
from training._samples import Mix, samples
from training._scenes import Scene

FRAME = Window(0, 0, *SIZE)
TRUTH = rasterise(OBJECT, FRAME)
NEIGHBOUR = Ellipse(175, 90, 30, 30)
PICTURES = [Picture("drawn", "a.png", scene(OBJECT, NEIGHBOUR), [OBJECT], [NEIGHBOUR])]
MIX = Mix(micrographs=0.25, drawings=0.15, pasted=0.2, hard=0.3)
seeds = st.integers(0, 2**32)


def some(seed, count):
    return list(islice(samples(np.random.default_rng(seed), PICTURES, MIX), count))


def median_overlap(pixels):
    found = []
    for seed in range(120):
        people = Annotators(np.random.default_rng(seed), Scene(pixels, TRUTH))
        drawn = people.outline()
        found.append((drawn & people.careful).sum() / (drawn | people.careful).sum())
    return np.median(found)


@given(seeds)
def test_the_answer_of_a_sample_matches_its_planes(seed):
    for sample in some(seed, 4):
        planes, numbers = sample.record()
        assert (planes.shape, planes.dtype, len(numbers)) == ((7, SIDE, SIDE), np.uint8, 8)
        assert 0 <= sample.iou <= 1
        if not sample.view.is_box:
            # The view may not show all of the truth, which can only flatter the outline.
            drawn, true = planes[3].astype(int), planes[-1]
            assert np.minimum(drawn, true).sum() / np.maximum(drawn, true).sum() > sample.iou - 0.08


def test_a_box_that_fits_has_its_true_sides_at_the_margin():
    fitting = [sample.sides for sample in some(0, 400) if sample.view.is_box and sample.iou > 0.95]
    assert len(fitting) > 10
    assert np.abs(np.array(fitting) - [MARGIN, 1 - MARGIN] * 2).max() < 0.04


def test_most_mistakes_are_small_and_some_are_gross():
    low, middle, high = np.percentile([sample.iou for sample in some(1, 400)], [5, 50, 95])
    assert low < 0.6 < 0.8 < middle < 0.93 < high


def test_people_stray_further_where_the_edge_cannot_be_seen():
    blank = scene(Ellipse(0, 0, 0, 0))
    assert median_overlap(blank) < median_overlap(scene()) - 0.03


@given(seeds)
def test_only_what_shows_of_an_object_is_true(seed):
    random, plain = np.random.default_rng(seed), Scene(scene(), TRUTH)
    red = Cutout(np.full((30, 30, 3), (255, 0, 0), np.uint8), np.ones((30, 30), bool))
    hidden = occluded(random, plain, [red])
    assert not (hidden.truth & ~TRUTH).any()
    assert hidden.truth.sum() >= 0.35 * TRUTH.sum()
    assert not (hidden.pixels[hidden.truth] == (255, 0, 0)).all(axis=1).any()


def test_a_box_around_an_object_and_its_twin_is_larger_than_either():
    gains = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        crowded = twinned(random, Scene(scene(), TRUTH))
        if crowded.twin is not None:
            assert not (crowded.twin & crowded.truth).any()
            box = Annotators(random, crowded).box(0, crowded.twin)
            gains.append(box.width * box.height / np.ptp(extent(crowded.truth, 0), axis=0).prod())
    assert len(gains) > 15
    assert np.median(gains) > 1.4


def test_a_seed_gives_the_same_samples():
    assert [s.iou for s in some(7, 20)] == [s.iou for s in some(7, 20)]


@given(st.floats(-90, 90))
def test_the_extent_of_a_turned_object_is_its_tightest_box(angle):
    thing = Ellipse(120, 80, 60, 25, angle)
    box = box_from(extent(rasterise(thing, FRAME), angle), angle)
    assert (box.width, box.height) == pytest.approx((120, 50), abs=1.5)
    assert iou(box, thing) == pytest.approx(np.pi / 4, abs=0.03)


@pytest.fixture
def folder(tmp_path):
    write_coco(tmp_path / "discs", {"a.png": [outline()], "empty.png": []}, name="truth.json")
    return tmp_path


def test_sources_are_read_without_their_empty_images(folder):
    (picture,) = read_pictures(folder)
    assert (picture.key, picture.pixels.shape) == ("discs/a.png", (160, 240, 3))
    assert iou(picture.masks[0], OBJECT) > 0.98


def test_a_folder_without_sources_is_refused(tmp_path):
    with pytest.raises(InputError, match="no subfolder with a truth"):
        read_pictures(tmp_path)


def test_the_teachers_masks_are_kept_between_runs(folder):
    first, second = read_pictures(folder), read_pictures(folder)
    first[0].masks, first[0].proposals = [Mask.from_bits(TRUTH)], [Mask.from_bits(~TRUTH)]
    write_lessons(first, folder / "teacher.json")
    read_lessons(second, folder / "teacher.json")
    assert (second[0].masks, second[0].proposals) == (first[0].masks, first[0].proposals)


def test_masks_kept_for_other_images_are_refused(folder):
    (folder / "teacher.json").write_text(json.dumps({}))
    with pytest.raises(InputError, match=r"lacks discs/a\.png"):
        read_lessons(read_pictures(folder), folder / "teacher.json")
