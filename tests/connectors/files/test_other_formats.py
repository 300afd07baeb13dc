"""VIA, Create ML, SageMaker Ground Truth, DOTA, and a folder for each class."""

import json
import math

import numpy as np
import pytest
import supervision

from annograde.core import Box, Ellipse, InputError, Point
from support.files import pull, regions_of, tree


def keywords_of(dataset):
    return {
        record.name: sorted(
            k[0] for w in record.annotations for s in w.keyword_sets for k in s.keywords
        )
        for record in dataset.images
    }


@pytest.mark.parametrize("version", ["1", "2", "project"])
def test_via(tmp_path, version):
    shapes = [
        {"name": "rect", "x": 10, "y": 5, "width": 40, "height": 30},
        {"name": "circle", "cx": 20, "cy": 25, "r": 5},
        {"name": "ellipse", "cx": 20, "cy": 25, "rx": 9, "ry": 5, "theta": math.pi / 2},
        {"name": "point", "cx": 1, "cy": 2},
        {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 2, 8]},
    ]
    attributes = {"note": "far", "Class": {"cat": True, "dog": False}}
    regions = [{"shape_attributes": shape, "region_attributes": attributes} for shape in shapes]
    entry = {
        "filename": "a.png",
        "regions": dict(enumerate(regions)) if version == "1" else regions,
        "file_attributes": {"light": "night"},
    }
    document = (
        {"_via_img_metadata": {"a.png9": entry}} if version == "project" else {"a.png9": entry}
    )
    dataset = pull(tree(tmp_path, {"via.json": document, "a.png": 1}))
    *simple, polygon = (region.shape for region in regions_of(dataset))
    assert simple == [
        Box(10, 5, 40, 30),
        Ellipse(20, 25, 5, 5),
        Ellipse(20, 25, 9, 5, 90),
        Point(1, 2),
    ]
    assert polygon.bounds == (1, 2, 9, 8)
    assert {region.label for region in regions_of(dataset)} == {"cat"}
    assert keywords_of(dataset) == {"a.png": ["night"]}
    assert "the class is 'Class'" in dataset.notes[0]


@pytest.mark.parametrize("form", ["createml", "pascal_voc"])
def test_what_supervision_writes(tmp_path, form):
    image = str(tree(tmp_path, {"images/a.png": 1}) / "images/a.png")
    found = supervision.Detections(np.array([[10.0, 5, 50, 35]]), class_id=np.array([0]))
    write = getattr(supervision.DetectionDataset(["cat"], [image], {image: found}), f"as_{form}")
    write(None, str(tmp_path / ("a.json" if form == "createml" else "annotations")))
    dataset = pull(tmp_path)
    (region,) = regions_of(dataset)
    assert (region.label, region.shape.bounds) == ("cat", pytest.approx((10, 5, 50, 35), abs=1))
    assert str(dataset.images[0].fetch()) == image


def test_create_mls_classes(tmp_path):
    document = [{"image": "a.png", "annotations": ["cat", "dog"]}]
    assert keywords_of(pull(tree(tmp_path, {"a.json": document}))) == {"a.png": ["cat", "dog"]}


def job(name, result, **about):
    return {name: result, f"{name}-metadata": {k.replace("_", "-"): v for k, v in about.items()}}


def boxes(name, left, date):
    box = {"class_id": 0, "left": left, "top": 5, "width": 40, "height": 30}
    result = {"annotations": [box], "image_size": [{"width": 100, "height": 50}]}
    return job(name, result, class_map={"0": "cat"}, creation_date=date)


def test_sagemaker(tmp_path):
    single, several = (
        "groundtruth/image-classification",
        "groundtruth/image-classification-multilabel",
    )
    lines = [
        {"source-ref": "s3://b/set/a.png"} | boxes("fix", 11, "2021") | boxes("draw", 10, "2020"),
        {"source-ref": "s3://b/set/b.png"} | job("kind", 1, type=single, class_name="dog"),
        {"source-ref": "s3://b/set/c.png"} | job("all", [3], type=several, class_map={"3": "sky"}),
        {"source-ref": "s3://b/set/d.png", "draw-metadata": {"failure-reason": "expired"}},
    ]
    dataset = pull(
        tree(tmp_path, {"output.manifest": "\n".join(map(json.dumps, lines)), "a.png": 1})
    )
    assert [(r.label, r.shape) for r in regions_of(dataset)] == [("cat", Box(11, 5, 40, 30))]
    assert list(keywords_of(dataset).values()) == [[], ["dog"], ["sky"], []]
    assert [len(record.annotations) for record in dataset.images] == [1, 1, 1, 0]
    assert dataset.images[0].fetch() == tmp_path / "a.png"
    assert "'draw' (adjusted" in dataset.notes[0]


def test_sagemakers_masks_are_refused_by_name(tmp_path):
    line = {"source-ref": "a.png"} | job(
        "m-ref", "s3://m.png", type="groundtruth/semantic-segmentation"
    )
    with pytest.raises(InputError, match=r"SageMaker.*semantic-segmentation"):
        pull(tree(tmp_path, {"output.manifest": line}))


@pytest.mark.parametrize("folder", ["val/labelTxt", "val/images"])
def test_dota(tmp_path, folder):
    text = "imagesource:x\ngsd:0.1\n20 5 50 20 45 30 15 15 small-vehicle 1\n0 0 40 0 9 9 0 40 ship"
    tree(tmp_path, {f"{folder}/a.txt": text, "val/images/a.png": 1, "README.txt": "Ships."})
    for source in (tmp_path, tmp_path / folder / "a.txt"):
        dataset = pull(source)
        vehicle, ship = regions_of(dataset)
        assert (vehicle.label, vehicle.shape.kind) == ("small-vehicle", "rotated_box")
        assert vehicle.shape.bounds == pytest.approx((15, 5, 50, 30))
        assert (ship.label, ship.shape.kind) == ("ship", "polygon")
        assert [(r.name, r.split, r.fetch().name) for r in dataset.images] == [
            ("a.png", "val", "a.png")
        ]


@pytest.mark.parametrize(
    "expected",
    [
        {"cat/a.png": (None, "cat"), "dog/may/a.png": (None, "dog")},
        {"set/train/cat/a.png": ("train", "cat"), "set/valid/dog/a.png": ("val", "dog")},
        {
            "train/cat/a.png": ("train", "cat"),
            "train/dog/a.png": ("train", "dog"),
            "test/a.png": ("test",),
        },
        {"bus/a.png": (None, "bus"), "train/a.png": (None, "train")},
        {"mask/a.png": (None, "mask"), "no_mask/a.png": (None, "no_mask")},
        {"with_mask/a.png": (None, "with_mask"), "bare/b.png": (None, "bare")},
    ],
)
def test_a_folder_for_each_class(tmp_path, expected):
    dataset = pull(tree(tmp_path, dict.fromkeys(expected, 1)))
    keywords = keywords_of(dataset)
    assert {r.name: (r.split, *keywords[r.name]) for r in dataset.images} == expected
    assert all(record.fetch() == tmp_path / record.name for record in dataset.images)


@pytest.mark.parametrize(
    "files",
    [
        {"train/a.png": 1, "val/a.png": 1},
        {"images/a.png": 1, "shots/a.png": 1},
        {"cam1/a.png": 1, "cam2/a.png": 1, "labels.json": "{"},
    ],
)
def test_other_folders_of_images_are_not_classes(tmp_path, files):
    with pytest.raises(InputError, match=r"no annotation files|cut short"):
        pull(tree(tmp_path, files))
