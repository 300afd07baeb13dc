import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import annograde
from annograde.connectors.files.formats.coco.reader import read_coco
from annograde.core import Box, InputError, Point, ReadOptions, Window, rasterise
from support.files import BOX, annotators_of, coco, pull, regions_of, tree

SQUARE = [10, 10, 20, 10, 20, 20, 10, 20]
BITS = np.zeros((50, 100), np.uint8, order="F")
BITS[10:20, 10:20] = 1
COUNTS = coco_mask.encode(BITS)["counts"]


def read(tmp_path, document, **options):
    return pull(tree(tmp_path, {"a.json": document}) / "a.json", **options)


def region(tmp_path, entry):
    (only,) = regions_of(read(tmp_path, coco("a.png", annotations=[entry])))
    return only


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param({"segmentation": [SQUARE]} | BOX, id="polygon before box"),
        pytest.param({"segmentation": SQUARE}, id="flat list"),
        pytest.param({"segmentation": np.reshape(SQUARE, (4, 2)).tolist()}, id="pairs"),
        pytest.param({"segmentation": [np.reshape(SQUARE, (4, 2)).tolist()]}, id="ring of pairs"),
        pytest.param({"segmentation": [[], list(map(str, SQUARE))]}, id="numbers in quotes"),
        pytest.param({"segmentation": {"size": [50, 100], "counts": COUNTS.decode()}}, id="text"),
        pytest.param({"segmentation": {"size": [50, 100], "counts": str(COUNTS)}}, id="repr"),
        pytest.param({"segmentation": [{"size": [50, 100], "counts": COUNTS.decode()}]}, id="list"),
        pytest.param(
            {"segmentation": {"size": [5, 10], "counts": [6, 1, 43]}}, id="runs on a coarser grid"
        ),
        pytest.param({"segmentation": [[]], "bbox": [10, 10, 10, 10]}, id="empty ring"),
        pytest.param({"segmentation": None, "bbox": ["10", "10", "10", "10"]}, id="null"),
    ],
)
def test_every_spelling_of_a_square_gives_its_pixels(tmp_path, entry):
    assert (rasterise(region(tmp_path, entry).shape, Window(0, 0, 100, 50)) == BITS).all()


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({}, "neither"),
        ({"bbox": [1, 2, 3]}, "3 numbers"),
        ({"bbox": [1, 2, float("nan"), 4]}, "not a number"),
        ({"segmentation": [[1, 2, 3, 4, 5]]}, "pairs"),
        ({"segmentation": {"size": [100, 50], "counts": [5000]}}, "is 50x100"),
        ({"segmentation": {"size": [50, 100], "counts": [-1, 5001]}}, "add up"),
        ({"segmentation": {"size": [50_000, 100_000], "counts": "0"}}, "more than"),
        ({"segmentation": {"size": [50_000, 100_000], "counts": [5 * 10**9]}}, "more than"),
    ],
)
def test_a_malformed_shape_costs_one_region(tmp_path, entry, why):
    bad, good = regions_of(read(tmp_path, coco("a.png", annotations=[entry, BOX])))
    assert why in bad.shape.why
    assert good.shape == Box(10, 10, 40, 30)


@pytest.mark.parametrize(
    ("written", "crowd"),
    [("false", False), ("0", False), (None, False), ("True", True), (1.0, True)],
)
def test_iscrowd(tmp_path, written, crowd):
    assert region(tmp_path, BOX | {"iscrowd": written}).crowd is crowd


def test_cvat_turns_a_box_about_its_centre(tmp_path):
    shape = region(tmp_path, BOX | {"attributes": {"rotation": 90}}).shape
    assert shape.bounds == pytest.approx((15, 5, 45, 45))


def test_a_lone_keypoint_is_a_point(tmp_path):
    assert region(tmp_path, {"keypoints": [0, 0, 0, 5, 6, 2]}).shape == Point(5, 6)


def test_other_keys_are_kept_but_not_ours(tmp_path):
    kept = region(tmp_path, BOX | {"truth_id": 4, "ag_quality": 0.5, "annotator": "ann"})
    assert kept.attributes == {"truth_id": 4}


def test_ids_match_however_they_are_written(tmp_path):
    assert region(tmp_path, BOX | {"image_id": "1", "category_id": 1.0}).label == "cat"


def test_classes_keep_their_ids_and_stay_apart(tmp_path):
    categories = [{"id": 0, "name": "cat"}, {"id": 1, "name": "cat"}, {"id": 5, "name": "dog"}]
    entries = [BOX, BOX | {"category_id": 9}]
    dataset = read(tmp_path, coco("a.png", annotations=entries, categories=categories))
    assert dataset.classes == {"cat (0)": 0, "cat": 1, "dog": 5, "9": 9}


def test_annotators_on_annotations(tmp_path):
    entries = [BOX | {"annotator": "ann"}, BOX | {"attributes": {"annotator": 7}}]
    dataset = read(tmp_path, coco("a.png", "b.png", annotations=entries))
    assert annotators_of(dataset) == [("a.png", ["ann", "7"]), ("b.png", [])]


def test_annotators_on_repeated_images(tmp_path):
    listed_twice = coco("a.png", "a.png", annotations=[BOX])
    assert annotators_of(read(tmp_path, listed_twice)) == [("a.png", ["unknown"])]
    document = coco("a.png", "a.png")
    assert annotators_of(read(tmp_path, document)) == [("a.png", ["annotator 1", "annotator 2"])]
    for listed, name in zip(document["images"], ("ann", "bob"), strict=True):
        listed["by"] = name
    dataset = read(tmp_path, document, annotator_attribute="by")
    assert annotators_of(dataset) == [("a.png", ["ann", "bob"])]
    with pytest.raises(InputError, match="key 'who'"):
        read(tmp_path, document, annotator_attribute="who")


def test_a_listed_image_is_empty_unless_nobody_labelled_it(tmp_path):
    document = coco("a.png", "b.png", "c.png", annotations=[BOX])
    document["images"][2]["annotated"] = False
    assert [len(r.annotations) for r in read(tmp_path, document).images] == [1, 1, 0]


def test_annotations_without_a_certain_image_are_problems(tmp_path):
    document = coco("a.png", "b.png", "c.png", annotations=[BOX, BOX | {"image_id": 8}])
    document["images"][1]["id"] = 1
    dataset = read(tmp_path, document)
    assert [record.name for record in dataset.images] == ["c.png"]
    assert [problem.what for problem in dataset.problems] == [
        "the id is used by a.png and b.png",
        "is not listed, but has 1 annotation(s)",
    ]


def test_a_folder_of_one_file_an_image(tmp_path):
    files = {
        f"{name}.json": {"image": {"file_name": f"{name}.png"}, "annotations": [BOX]}
        for name in "ab"
    }
    dataset = pull(tree(tmp_path, files))
    assert annotators_of(dataset) == [("a.png", ["unknown"]), ("b.png", ["unknown"])]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = json.dumps(coco("é.png"), ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert read(tmp_path, text.encode(encoding)).images[0].name == "é.png"


BRUSH = {"segmentation": {"size": [50, 100], "counts": COUNTS.decode()}, "iscrowd": 1}


@pytest.mark.parametrize(
    ("entries", "crowds"),
    [
        ([BRUSH | {"attributes": {"occluded": False}}, BOX], [False, False]),
        ([BRUSH | {"attributes": {"occluded": False, "is_crowd": True}}, BOX], [True, False]),
        ([BRUSH, BRUSH], [False, False]),
        ([BRUSH, BOX], [True, False]),
    ],
)
def test_masks_that_a_tool_marked_as_crowds(tmp_path, entries, crowds):
    dataset = read(tmp_path, coco("a.png", annotations=entries))
    assert [region.crowd for region in regions_of(dataset)] == crowds
    assert bool(dataset.notes) is not crowds[0]


@pytest.mark.parametrize(
    "entry",
    [
        {"bbox": {"x": 10, "y": 10, "width": 40, "height": 30, "cx": 30}},
        {"bbox": [10, 10, 40, 30, 0]},
        {"bbox": [10, 10, 50, 40], "bbox_mode": 0},
    ],
)
def test_spellings_of_a_box(tmp_path, entry):
    assert region(tmp_path, entry).shape == Box(10, 10, 40, 30)


def test_a_fifth_number_is_an_angle_only_where_its_unit_is_clear(tmp_path):
    assert "degrees or in radians" in region(tmp_path, {"bbox": [10, 10, 40, 30, 1.5]}).shape.why
    turned = region(tmp_path, {"bbox": [10, 10, 40, 30, 90]}).shape
    assert turned.bounds == pytest.approx((15, 5, 45, 45))


def test_a_score_is_a_confidence(tmp_path):
    assert region(tmp_path, BOX | {"score": 0.4}).confidence == 0.4


def test_an_undeclared_category_is_named(tmp_path):
    (note,) = read(tmp_path, coco("a.png", annotations=[BOX | {"category_id": 9}])).notes
    assert note.endswith("became classes of their own: 9")


def exported(tmp_path, document):
    tree(tmp_path, {"a.json": document, "a.png": 1})
    annograde.export(tmp_path / "a.json", format="coco", out=tmp_path / "out", workers=0)
    return COCO(tmp_path / "out/annotations.json")


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_every_object_of_a_mixed_export_has_a_mask_and_a_box_stays_one(tmp_path):
    written = exported(tmp_path, coco("a.png", annotations=[BOX, {"segmentation": [SQUARE]}]))
    assert [written.annToMask(entry).sum() for entry in written.anns.values()] == [1200, 100]
    assert [r.shape.kind for r in regions_of(pull(tmp_path / "out"))] == ["box", "polygon"]


@pytest.mark.parametrize("scale", [1, 2])
def test_poses_are_exported_whole(tmp_path, scale):
    poses = [
        [20, 20, 2, 0, 0, 0, 30, 24, 1],
        [0, 0, 0, 60, 8, 1, 0, 0, 0],
        [70, 6, 2, 80, 9, 1, 0, 0, 0],
    ]
    entries = [BOX | {"keypoints": poses[0]}, *({"keypoints": pose} for pose in poses[1:])]
    category = {"id": 1, "name": "cat", "keypoints": ["a", "b", "c"], "skeleton": [[1, 2]]}
    document = coco("a.png", annotations=entries, categories=[category])
    document["images"][0] |= {"width": 100 * scale, "height": 50 * scale}
    written = exported(tmp_path, document)
    expected = (np.reshape(poses, (3, 3, 3)) / (scale, scale, 1)).reshape(3, 9).tolist()
    assert [entry["keypoints"] for entry in written.anns.values()] == expected
    assert [entry["num_keypoints"] for entry in written.anns.values()] == [2, 1, 2]
    assert written.cats[1] == category


ids = st.integers(1, 3) | st.sampled_from([2.0, "2", True, None, 2**70])
numbers = st.integers(0, 50) | st.floats(-1, 50) | st.sampled_from(["7", None, 10**400, np.nan])
boxes = st.lists(st.floats(0, 50), min_size=4, max_size=4) | st.lists(numbers, max_size=5)
entries = st.fixed_dictionaries(
    {"image_id": ids, "category_id": st.integers(1, 3) | ids, "bbox": boxes},
    optional={"id": st.integers(1, 99) | ids, "iscrowd": st.sampled_from([0, 0, 1, "0"])},
)


@given(st.lists(entries, max_size=12))
def test_a_mere_box_is_read_as_one_with_other_keys_is(entries):
    def records(more):
        document = coco("1.png", "2.png") | {"annotations": [entry | more for entry in entries]}
        dataset = read_coco(document, Path("a.json"), ReadOptions())
        regions = [[replace(r, attributes={}) for _, r in i.regions()] for i in dataset.images]
        return regions, dataset.problems, dataset.classes

    assert records({}) == records({"note": 1})


def test_shuffled_entries_keep_their_order_within_each_image(tmp_path):
    kinds = [BOX, {"segmentation": [SQUARE]}, BOX]
    given = [kinds[at % 3] | {"image_id": 2 - at % 2, "category_id": 1} for at in range(7)]
    dataset = read(tmp_path, coco("1.png", "2.png") | {"annotations": given})
    ids = [[region.id for _, region in record.regions()] for record in dataset.images]
    assert ids == [["2", "4", "6"], ["1", "3", "5", "7"]]
