import numpy as np
import pytest

from annograde.core import Box, InputError, ItemError
from support.files import pull, regions_of, tree

LINE = "1 0.5 0.5 0.2 0.4\n"
NAMES = "names: [cat, dog]\n"
SPLIT_FIRST = {
    "train/images/a.png": 1,
    "train/labels/a.txt": LINE,
    "valid/images/b.jpg": 2,
    "valid/labels/b.txt": LINE,
}
KIND_FIRST = {
    "images/train/a.png": 1,
    "labels/train/a.txt": LINE,
    "images/val/b.jpg": 2,
    "labels/val/b.txt": LINE,
}
DARKNET = {
    "obj.data": "train = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names",
    "obj.names": "cat\r\ndog\r\n\r\n",
    "train.txt": "data/obj/a.png\n",
    "test.txt": "C:\\data\\obj\\b.jpg\n",
    "obj/a.png": 1,
    "obj/a.txt": LINE,
    "obj/b.jpg": 2,
    "obj/b.txt": LINE,
}


def described(train, val, more=""):
    return {"data.yaml": f"{NAMES}train: {train}\nval: {val}\n{more}"}


def one_image(tmp_path, text, description=NAMES):
    return pull(tree(tmp_path, {"data.yaml": description, "images/a.png": 1, "labels/a.txt": text}))


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        (KIND_FIRST | described("images/train", "[images/val]"), "data.yaml"),
        (KIND_FIRST | described("images/train", "images/val", "path: ../gone"), "."),
        (SPLIT_FIRST | described("../train/images", "/home/x/set/valid/images"), "data.yaml"),
        (SPLIT_FIRST | described("D:\\set\\train\\images", "valid"), "data.yaml"),
        (SPLIT_FIRST | described("gone", "lost"), "data.yaml"),
        (KIND_FIRST | {"classes.txt": "cat\ndog", "README.txt": "Two pets."}, "."),
        (KIND_FIRST | {"classes.txt": "\ufeffcat\ndog"}, "labels"),
        (SPLIT_FIRST | {"classes.txt": "cat\ndog"}, "classes.txt"),
        (KIND_FIRST | {"labels/train/classes.txt": "cat\ndog"}, "."),
        (KIND_FIRST | {"data.yaml": "names:\n\t0: cat\n\t1:\u00a0dog"}, "data.yaml"),
        (DARKNET, "obj.data"),
    ],
)
def test_layouts(tmp_path, files, entry):
    dataset = pull(tree(tmp_path, files) / entry)
    found = [(r.name, r.split, r.fetch().name) for r in dataset.images]
    assert found == [("a.png", "train", "a.png"), ("b.jpg", "val", "b.jpg")]
    assert [region.label for region in regions_of(dataset)] == ["dog", "dog"]
    assert not dataset.problems


def test_a_neighbouring_dataset_is_not_taken_for_roboflows_paths(tmp_path):
    tree(tmp_path, {"train/images/other.png": 9, "train/labels/other.txt": LINE})
    tree(tmp_path / "set", SPLIT_FIRST | described("../train/images", "../valid/images"))
    assert [record.name for record in pull(tmp_path / "set").images] == ["a.png", "b.jpg"]


def test_images_used_for_both_splits_count_once(tmp_path):
    dataset = pull(tree(tmp_path, KIND_FIRST | described("images/train", "images/train")))
    assert [(record.name, record.split) for record in dataset.images] == [("a.png", "train")]


def test_labels_are_read_without_images_or_with_them_elsewhere(tmp_path):
    labels = {"labels/train/a.txt": LINE, "labels/val/a.txt": LINE}
    tree(tmp_path / "set", labels | described("images/train", "images/val"))
    assert [record.file for record in pull(tmp_path / "set").images] == [None, None]
    tree(tmp_path / "photos", {"train/a.png": 1, "val/a.png": 2})
    found = pull(tmp_path / "set", images=tmp_path / "photos").images
    assert [record.fetch().parent.name for record in found] == ["train", "val"]


def test_a_list_may_name_images_outside_the_descriptions_folder(tmp_path):
    tree(tmp_path, KIND_FIRST | {"config/train.txt": f"{tmp_path}/images/val/b.jpg"})
    tree(tmp_path / "config", described("train.txt", "null"))
    (record,) = pull(tmp_path / "config/data.yaml").images
    assert (record.name, record.split, len(record.annotations)) == ("b.jpg", "train", 1)


def test_single_label_files(tmp_path):
    tree(tmp_path, KIND_FIRST | {f"labels/{s}/classes.txt": "cat\ndog" for s in ("train", "val")})
    dataset = pull(*sorted(tmp_path.glob("labels/*/*.txt")))
    assert [record.fetch().name for record in dataset.images] == ["a.png", "b.jpg"]
    assert [region.label for region in regions_of(dataset)] == ["dog", "dog"]


def test_an_empty_file_is_an_empty_image_and_no_file_is_unlabelled(tmp_path):
    tree(tmp_path, {"images/b.png": 2})
    assert [len(r.annotations) for r in one_image(tmp_path, "\n").images] == [1, 0]


def test_two_images_of_one_stem_are_not_guessed_between(tmp_path):
    tree(tmp_path, {"images/a.jpg": 2})
    with pytest.raises(ItemError, match=r"a\.jpg or .*a\.png"):
        one_image(tmp_path, LINE).images[0].fetch()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.5 0.5 0.2 0.4 \r\n\r\n",
        "1.0\t5e-1\t.5\t0.2\t0.4",
        "1,0.5,0.5,0.2,0.4",
        "1 0,5 0,5 0,2 0,4",
        "1;0,5;0,5;0,2;0,4",
        "# boxes\n1 0.5 0.5 0.2 0.4 0.93",
    ],
)
def test_spellings_of_a_line(tmp_path, text):
    record = one_image(tmp_path, text).images[0].fitted((100, 50))
    ((_, region),) = record.regions()
    assert (region.label, region.shape.bounds) == ("dog", pytest.approx((40, 15, 60, 35)))


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("1 0.5 0.5", "neither"),
        ("dog 0.5 0.5 0.2 0.4", "class number"),
        ("1 50 25 20 20", "pixels"),
        ("1 nan 0.5 0.2 0.4", "not a number"),
        ("1 a b c d", "not the numbers"),
    ],
)
def test_a_bad_line_costs_one_region(tmp_path, line, why):
    good, bad = regions_of(one_image(tmp_path, LINE + line))
    assert (good.shape.kind, bad.id) == ("box", "2")
    assert why in bad.shape.why


def test_names_stay_text_and_keep_their_numbers(tmp_path):
    dataset = one_image(tmp_path, "5 0.5 0.5 0.2 0.4", "names: {0: no, 1: 007, 3: no}")
    assert dataset.classes == {"no": 0, "007": 1, "2": 2, "no (3)": 3, "4": 4, "5": 5}
    assert "had no name" in dataset.notes[0]


def test_poses_are_read_as_their_boxes(tmp_path):
    dataset = one_image(tmp_path, "0 .5 .5 .2 .4 .1 .1 .2 .2", NAMES + "kpt_shape: [2, 2]")
    assert regions_of(dataset)[0].shape.kind == "box"


def test_four_corners_are_a_rotated_box_only_where_all_lines_could_be(tmp_path):
    box = Box(40, 5, 30, 12, 30)
    line = "0 " + " ".join(map(str, (box.outline / (100, 50)).ravel())) + "\n"
    (region,) = regions_of(one_image(tmp_path, line))
    assert region.shape.kind == "rotated_box"
    assert np.sort(region.shape.outline, 0) == pytest.approx(np.sort(box.outline, 0), abs=1e-3)
    for text, description in [
        (line + "0 .1 .1 .5 .1 .3 .5", NAMES),
        ("0 .1 .1 .9 .1 .6 .5 .4 .5", NAMES),
        (line, NAMES + "task: segment"),
    ]:
        assert regions_of(one_image(tmp_path, text, description))[0].shape.kind == "polygon"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("names: [cat", "not valid YAML"),
        ("[" * 600, "not valid YAML"),
        ("lr: 0.1", "no 'names'"),
        ("#" * (3 << 20), "larger than"),
        (NAMES, "no label file"),
    ],
    ids=["cut", "nested", "other", "large", "no labels"],
)
def test_refusals(tmp_path, text, why):
    with pytest.raises(InputError, match=why):
        pull(tree(tmp_path, {"data.yaml": text}) / "data.yaml")
