import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annograde
from annograde.connectors.files.formats.yolo.columns import Columns, decide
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


@pytest.mark.parametrize("images", [None, "images"])
def test_an_image_without_a_label_file_is_background_in_a_labelled_split(tmp_path, images):
    files = KIND_FIRST | {"images/train/c.png": 3, "images/test/d.png": 4}
    tree(tmp_path, files | described("images/train", "images/val", "test: images/test"))
    dataset = pull(tmp_path, images=images and tmp_path / images)
    worked = {record.name: len(record.annotations) for record in dataset.images}
    assert worked == {"a.png": 1, "b.jpg": 1, "c.png": 1, "d.png": 0}
    annograde.export(tmp_path, format="yolo", out=tmp_path / "out", workers=0)
    assert (tmp_path / "out/labels/train/c.txt").read_text() == ""


def test_a_plot_beside_a_dataset_is_not_background(tmp_path):
    tree(tmp_path, {"images/a.png": 1, "images/b.png": 1, "labels/a.txt": LINE, "plot.png": 2})
    worked = {record.name: len(record.annotations) for record in pull(tmp_path).images}
    assert worked == {"a.png": 1, "b.png": 1, "plot.png": 0}


@pytest.mark.parametrize("place", ["../private", "{}/private", "list.txt"])
def test_a_description_gets_no_unlabelled_images_from_outside(tmp_path, place):
    tree(tmp_path, {"private/x.png": 1, "set/list.txt": "../private/x.png"})
    tree(
        tmp_path / "set",
        KIND_FIRST | described(f"[images/train, {place.format(tmp_path)}]", "null"),
    )
    dataset = pull(tmp_path / "set/data.yaml")
    assert [record.name for record in dataset.images] == ["a.png"]
    assert "1 image without labels outside" in dataset.notes[0]


def test_a_description_may_lie_apart_from_its_dataset(tmp_path):
    tree(tmp_path / "sets/pets", KIND_FIRST | {"images/train/c.png": 3})
    tree(tmp_path / "work", described("images/train", "images/val", "path: ../sets/pets"))
    assert [len(r.annotations) for r in pull(tmp_path / "work/data.yaml").images] == [1, 1, 1]


def test_names_are_not_read_from_any_file_outside(tmp_path):
    tree(tmp_path, {"secret": "words"})
    with pytest.raises(InputError, match="'names' leads out"):
        one_image(tmp_path / "set", LINE, "names: ../secret")


@pytest.mark.parametrize("label", ["caf%C3%A9.txt", "0a1b2c3d__caf\u00e9.txt", "caf\u00e9.png.txt"])
def test_other_spellings_of_a_label_files_name(tmp_path, label):
    (record,) = pull(tree(tmp_path, {"images/caf\u00e9.png": 1, f"labels/{label}": LINE})).images
    assert (record.name, len(list(record.regions()))) == ("caf\u00e9.png", 1)


@pytest.mark.parametrize(("number", "label"), [(2, "dog"), (1, "dog"), (3, "bird")])
def test_a_blank_line_among_the_classes(tmp_path, number, label):
    files = {"classes.txt": "cat\n\ndog\nbird\n\n", "labels/a.txt": f"{number} .5 .5 .2 .2"}
    dataset = pull(tree(tmp_path, files))
    assert regions_of(dataset)[0].label == label
    assert "classes.txt has a blank line" in dataset.notes[0]


def test_folders_that_number_their_classes_differently_are_not_mixed(tmp_path):
    lists = {"may/classes.txt": "cat\ndog", "june/classes.txt": "dog\ncat"}
    tree(tmp_path, lists | {"may/a.txt": LINE, "june/b.txt": LINE})
    with pytest.raises(InputError, match="number the classes differently"):
        pull(tmp_path)
    assert [r.label for r in regions_of(pull(tmp_path / "may", tmp_path / "june"))] == [
        "dog",
        "cat",
    ]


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


@pytest.mark.parametrize(
    ("rest", "more", "confidence", "keypoints"),
    [
        (".1 .1 .2 .2", "kpt_shape: [2, 2]", None, 2),
        (".45 .4 2 .55 .6 1", "kpt_shape: [17, 3]", None, 2),
        (".45 .4 2 0 0 0", "", None, 2),
        (".42 .35 .58 .35 .58 .65 .42 .65", "", None, 4),
        (".42 .35 .9 .58 .35 .8 .44 .65 .3 .56 .65 .7 .5 .5 .9 .61", "", 0.61, 5),
        (".87", "", 0.87, 0),
        ("12", "", None, 0),
        (".87 1", "", 0.87, 0),
        ("70 170 1 30 1", "", None, 0),
    ],
)
def test_what_follows_a_box(tmp_path, rest, more, confidence, keypoints):
    dataset = one_image(tmp_path, f"0 .5 .5 .2 .4 {rest}", NAMES + more)
    (region,) = regions_of(dataset)
    assert (region.shape.kind, region.shape.bounds) == ("box", pytest.approx((400, 300, 600, 700)))
    assert region.confidence == confidence
    assert len(region.origin.triples if region.origin else ()) == keypoints
    assert dataset.notes


@pytest.mark.parametrize(("rest", "confidence"), [(".9", 0.9), (".9 4", 0.9), ("4", None)])
def test_what_follows_an_outline(tmp_path, rest, confidence):
    text = f"0 .7 .1 .9 .1 .8 .5 {rest}\n0 .1 .1 .5 .1 .6 .3 .5 .5 .1 .5 {rest}"
    found = [(r.shape.vertex_count, r.confidence) for r in regions_of(one_image(tmp_path, text))]
    assert found == [(3, confidence), (5, confidence)]


@pytest.mark.parametrize("rest", ["1.57", ".3 .6 .9"])
def test_ambiguous_lines_are_refused_with_a_way_on(tmp_path, rest):
    with pytest.raises(InputError, match="--from yolo-box"):
        one_image(tmp_path, f"0 .5 .5 .2 .4 {rest}")
    assert regions_of(pull(tmp_path, source_format="yolo-box"))[0].shape.kind == "box"


@given(
    st.lists(st.tuples(st.floats(0.2, 0.8), st.floats(0.2, 0.8)), min_size=1, max_size=5),
    st.integers(3, 24),
    st.floats(0.02, 0.19),
    st.floats(0, 6.3),
)
def test_outlines_of_one_length_are_never_taken_for_poses(centres, corners, radius, turn):
    angles = turn + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    ring = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    lines = [(ring + centre).ravel().tolist() for centre in centres]
    assert decide(lines, None, (0, 0), predicted=False) == Columns()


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
