"""What shows in the dataset as a whole, with no model."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import annograde
from annograde.checks import alike
from annograde.checks._empty_images import empty_images
from annograde.checks._similar_classes import similar_classes
from annograde.core import Annotation, Box, Ellipse, ImageRecord, KeywordSet
from annograde.scorers import fingerprint
from support.datasets import grown, scattered, write_boxes
from support.evidence import drawn, evidence_of, image
from support.scenes import scene

BOX = Box(10, 10, 50, 50)


def flagged(source, **options):
    table = annograde.score(source, scorers="fit", workers=0, **options).findings
    return table[table["flagged"]]


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("shared-cache")


@pytest.fixture(autouse=True)
def one_cache(shared_cache, own_cache, monkeypatch):
    monkeypatch.setenv("ANNOGRADE_CACHE", str(shared_cache))


def test_a_sound_dataset_draws_nothing(tmp_path):
    assert flagged(write_boxes(tmp_path, range(24))).empty


def test_a_margin_is_a_convention_and_no_fault_of_the_coordinates(tmp_path):
    found = flagged(write_boxes(tmp_path, range(36), lambda box, _: {"bbox": grown(box, 7)}))
    assert found["kind"].value_counts().to_dict().get("misplaced", 0) <= 3
    assert found[found["kind"] != "misplaced"][["kind", "label"]].to_numpy().tolist() == [
        ["convention", "disc"]
    ]


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda x, y, w, h: [x + 12, y - 8, w, h], "offset by about +12 pixels across and -8 down"),
        (lambda *box: [0.75 * v for v in box], "scaled by about 0.7"),
        (lambda x, y, w, h: [y, x, h, w], "transposed: x and y are swapped"),
        (lambda x, y, w, h: [x, y, x + w, y + h], "corners for sizes"),
    ],
    ids=["offset", "scaled", "transposed", "corners"],
)
def test_a_spoiled_file_is_one_finding_that_says_how(tmp_path, spoil, named):
    found = flagged(write_boxes(tmp_path, range(24), lambda box, _: {"bbox": spoil(*box)}))
    (detail,) = found[found["kind"] == "coordinates"]["detail"]
    assert detail.startswith(named)
    assert set(found["kind"]) <= {"coordinates", "malformed"}


def test_labels_on_the_wrong_images(tmp_path):
    source = write_boxes(tmp_path, range(24), lambda box, n: {"bbox": box, "image_id": n * 7 % 24})
    assert flagged(source)["detail"].str.startswith("on the wrong images").sum() == 1


def test_only_the_annotator_or_the_file_that_is_offset_is_named(tmp_path):
    def moved(box, _):
        return {"bbox": [box[0] + 12, box[1] - 8, *box[2:]]}

    files = [
        write_boxes(tmp_path, range(12), name="first.json"),
        write_boxes(tmp_path, range(12, 24), moved, name="second.json"),
    ]
    (detail,) = flagged(files).query("kind == 'coordinates'")["detail"]
    assert detail.startswith("second")

    def two(box, n):
        return moved(box, n) | {"annotator": "Bob"} if n > 36 else {"bbox": box, "annotator": "Ann"}

    found = flagged(write_boxes(tmp_path, range(24), two))
    assert found.query("kind == 'coordinates'")["annotator"].tolist() == ["Bob"]


def test_copies_are_found_within_a_split_and_across_two(tmp_path):
    write_boxes(tmp_path / "train", range(4))
    val = write_boxes(tmp_path / "val", [0, 1, 2, 50, 51])
    images, coco = tmp_path / "val" / "images", json.loads(val.read_text())
    Image.open(images / "1.png").save(images / "1.png", "JPEG", quality=60)
    Image.open(images / "2.png").resize((480, 320)).save(images / "2.png")
    shutil.copy(images / "50.png", images / "51.png")
    coco["annotations"] = [a for a in coco["annotations"] if a["image_id"] != 51]
    val.write_text(json.dumps(coco))
    found = flagged(tmp_path)
    assert sorted(found[["image", "kind", "detail"]].to_numpy().tolist()) == [
        ["0.png", "leak", "in val, but identical to 0.png in train"],
        ["1.png", "leak", "in val, but a near copy of 1.png in train"],
        ["2.png", "leak", "in val, but a near copy of 2.png in train"],
        ["51.png", "duplicate_image", "identical to 50.png"],
    ]


def test_frames_of_a_fixed_camera_and_blank_images_are_no_copies():
    fixed = Ellipse(300, 200, 120, 90)
    frames = [scene(fixed, Ellipse(x, 60, 9, 9), size=(640, 480)) for x in (50, 60, 400)]
    blank = [np.full((480, 640, 3), 128, np.uint8)] * 2
    assert alike([fingerprint(pixels) for pixels in (*frames, *blank)], [480] * 5) == []


def test_a_copy_is_found_among_many():
    prints = [fingerprint(scattered(seed)[0]) for seed in range(200)]
    copy = fingerprint(np.asarray(Image.fromarray(scattered(77)[0]).resize((180, 180))))
    assert {frozenset(pair) for pair in alike([*prints, copy], [160] * 201)} == {
        frozenset({77, 200})
    }


def test_a_crowd_of_equal_pictures_hides_no_near_copy():
    pixels = scattered(1)[0]
    copy = fingerprint(np.asarray(Image.fromarray(pixels).resize((180, 180))))
    pairs = {frozenset(pair) for pair in alike([fingerprint(pixels)] * 20 + [copy], [160] * 21)}
    assert pairs == {frozenset({0, other}) for other in range(1, 21)}


def test_a_delivery_that_is_mostly_empty():
    full, empty = image(drawn(BOX)), image()
    (finding,) = empty_images(evidence_of(full, *[empty] * 9))
    assert (finding.flagged, finding.detail) == (True, "9 of 10 images (90%) have nothing drawn")
    unlabelled = ImageRecord("b.png")
    tagged = replace(empty, annotations=(Annotation(keyword_sets=(KeywordSet("q", frozenset()),)),))
    for others in ([empty] * 5 + [full] * 4, [unlabelled] * 30, [tagged] * 30):
        assert not list(empty_images(evidence_of(full, *others)))


def test_one_annotator_who_drew_nothing_is_named():
    records = [*[image(Ann=[drawn(BOX)])] * 20, *[image(Bob=[])] * 6]
    assert [finding.annotator for finding in empty_images(evidence_of(*records))] == ["Bob"]


def alike_classes(usual, other):
    records = [image(*[drawn(BOX, usual)] * 20, drawn(BOX, other))]
    return [(f.label, f.suggested_label) for f in similar_classes(evidence_of(*records))]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Platelets", "platelet"),
        ("traffic light", "Traffic_Light"),
        ("car", "car "),
        ("box", "boxes"),
        ("mask", "masks"),
        ("horses", "horse"),
        ("strawberry", "strawberries"),
        ("caf\u00e9", "cafe\u0301"),
        ("car", "c\u200bar"),
        ("pedestrian", "pedestrain"),
    ],
)
def test_two_names_of_one_class(usual, other):
    assert alike_classes(usual, other) == [(other, usual)]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("cat", "car"),
        ("horse", "house"),
        ("a", "A"),
        ("speed limit 30", "speed limit 50"),
        ("B+", "B-"),
        ("type_a", "type_b"),
        ("1_12", "11_2"),
        ("helmet", "no helmet"),
        ("bus", "bu"),
    ],
)
def test_names_of_two_classes(usual, other):
    assert alike_classes(usual, other) == []
