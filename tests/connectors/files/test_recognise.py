import importlib
import json
import os
import re
import shlex

import pytest

import annograde
from annograde.core import InputError
from support.files import annotators_of, coco, labelme, pull, regions_of, tree

VOC = "<annotation><object><bndbox/></object></annotation>"
TASK = {"data": {"image": "/data/upload/1/0a1b2c3d-a.png"}, "annotations": [{"result": []}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.JSON", coco("a.png")),
        ("no suffix", coco("a.png")),
        ("a.json", labelme()),
        ("a.json", [TASK]),
        ("a.json", [{"image": "a.png", "id": 1, "annotator": 1, "annotation_id": 1, "kind": "x"}]),
        ("a.csv", "Export\n\nid;image;annotator;annotation_id;kind\n1;a.png;1;1;x\n"),
        ("a.txt", "image\tannotator\tkeyword\na.png\tann\tcat\n"),
        ("a.txt", "0 0.5 0.5 0.2 0.2\n"),
    ],
)
def test_formats_are_recognised(tmp_path, name, content):
    dataset = pull(tree(tmp_path, {name: content, "a.png": 1}) / name, images=tmp_path)
    assert [(r.name, r.fetch()) for r in dataset.images] == [("a.png", tmp_path / "a.png")]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.xml", VOC, "Pascal VOC.*fiftyone datasets create.*VOCDetectionDataset"),
        ("a.xml", "<annotations><image/></annotations>", "CVAT.*CVATImageDataset.*fiftyone:NAME"),
        ("a.xml", "<annotation>", "not valid XML"),
        ("a.json", json.dumps(coco("a.png"))[:90], "cut short"),
        ("a.json", "", "is empty"),
        ("a.json", "{'images': []}", "not valid JSON"),
        ("a.json", "[" * 100_000, "nests more than 200 levels"),
        ("a.json", b'{"images": "\xe9"}', "UTF-8"),
        ("a.json", {"settings": 1}, "not COCO, LabelMe or Label Studio"),
        ("a.json", [{"image_id": 1, "category_id": 1}], "COCO detections"),
        ("a.json", coco("a.png", annotations=[{"caption": "A cat."}]), "captions"),
        ("a.json", coco("a.png", annotations=[{"segments_info": []}]), "panoptic"),
        ("a.json", coco("a.png", images={"1": "a.png"}), "should be a list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name, content, why):
    tree(tmp_path, {name: content})
    for source in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=f"{name}: .*{why}"):
            pull(source)


def test_other_refusals(tmp_path):
    tree(tmp_path, {"a.zip": b"PK", "a.png": 1, "x/a.json": coco("a.png"), "y/a.png": 1})
    for source, options, why in [
        ("a.zip", {}, "unpack it"),
        ("a.png", {}, "is an image"),
        ("gone.json", {}, "no such file"),
        ("y", {}, "holds no annotation files"),
        ("x/a.json", {"source_format": "LabelMe"}, "is not LabelMe"),
        ("x", {"source_format": "voc"}, "there are: coco"),
        ("x", {"images": tmp_path / "gone"}, "not a folder"),
    ]:
        with pytest.raises(InputError, match=why):
            pull(tmp_path / source, **options)


def test_a_huge_file_is_refused_unread(tmp_path):
    path = tree(tmp_path, {"a.json": ""}) / "a.json"
    os.truncate(path, 1 << 40)
    with pytest.raises(InputError, match="larger than the limit of 2,048 MB"):
        pull(path)


def test_a_folder_is_read_past_what_else_lies_in_it(tmp_path):
    others = {
        "annotations/person_keypoints_val.json": coco("a.png"),
        "annotations/captions_val.json": coco("a.png", annotations=[{"caption": "A cat."}]),
        "annotations/._instances_val.json": b"\0",
        "clean/manifest.json": '{\n  "tool": "annograde"}',
        "clean/annotations.json": coco("a.png"),
        "scores.csv": "image,annotator,label\na.png,ann,cat",
        "broken.json": "{",
    }
    tree(tmp_path, {"annotations/instances_val.json": coco("a.png")} | others)
    (tmp_path / "loop").symlink_to(tmp_path)
    dataset = pull(tmp_path)
    assert len(regions_of(dataset)) == 1
    assert [problem.where for problem in dataset.problems] == [str(tmp_path / "broken.json")]


def test_one_damaged_file_among_files_of_one_image_each_is_only_a_problem(tmp_path):
    tree(tmp_path, {"a.json": labelme(), "b.json": "{", "c.json": coco("a.png")})
    assert len(pull(tmp_path / "a.json", tmp_path / "b.json").problems) == 1
    with pytest.raises(InputError, match="cut short"):
        pull(tmp_path / "c.json", tmp_path / "b.json")


def test_a_folder_of_two_formats_needs_a_choice(tmp_path):
    tree(tmp_path, {"a.json": labelme(), "converted.json": coco("a.png")})
    with pytest.raises(InputError, match="holds coco and labelme"):
        pull(tmp_path)
    assert len(regions_of(pull(tmp_path, source_format="coco"))) == 1


VOC_BOX = (
    "<annotation><filename>a.png</filename><size><width>100</width><height>50</height></size>"
    "<object><name>cat</name><bndbox><xmin>10</xmin><ymin>5</ymin><xmax>50</xmax><ymax>40</ymax>"
    "</bndbox></object></annotation>"
)
CVAT_BOX = (
    '<annotations><version>1.1</version><image id="0" name="a.png" width="100" height="50">'
    '<box label="cat" xtl="10" ytl="5" xbr="50" ybr="40"/></image></annotations>'
)


@pytest.mark.parametrize(
    ("name", "text"), [("voc", VOC_BOX), ("cvat", CVAT_BOX)], ids=["voc", "cvat"]
)
def test_the_way_in_through_fiftyone_works(tmp_path, fiftyone, monkeypatch, name, text):
    with pytest.raises(InputError) as refusal:
        pull(tree(tmp_path, {"my labels/a.xml": text, "images/a.png": 1}))
    command = re.search("Run: (.*) and then", str(refusal.value))[1]
    command = command.replace("NAME", name).replace("IMAGE_FOLDER", str(tmp_path / "images"))
    monkeypatch.setattr("sys.argv", shlex.split(command))
    importlib.import_module("fiftyone.core.cli").main()
    assert annograde.inspect(f"fiftyone:{name}").labels == {"cat": 1}


@pytest.mark.parametrize(
    "files",
    [
        {"train.json": coco("a.png"), "val.json": coco("b.png"), "broken.json": "{"},
        {"a.json": labelme(), "b.json": labelme(image="b.png")},
        {"classes.txt": "cat", "labels/a.txt": "0 .5 .5 .2 .2"},
        {
            "data.yaml": "names: my.names\ntrain: train.txt",
            "my.names": "cat",
            "train.txt": "images/a.png",
            "labels/a.txt": "0 .5 .5 .2 .2",
        },
    ],
)
def test_a_dataset_lists_the_files_that_it_was_read_from(tmp_path, files):
    dataset = pull(tree(tmp_path, files | {"images/a.png": 1}))
    assert set(dataset.files) == {tmp_path / name for name in files}


def test_what_is_passed_over_does_not_vote(tmp_path):
    names = ("ann.csv", "bob.csv", "gold.csv", "out/cy.csv")
    tree(tmp_path, dict.fromkeys(names, "image,keyword\na.png,cat"))
    dataset = pull(tmp_path, passed_over=(tmp_path, tmp_path / "gold.csv", tmp_path / "out"))
    assert annotators_of(dataset) == [("a.png", ["ann", "bob"])]


@pytest.mark.parametrize("folder", [".", "agreement"])
def test_our_results_are_not_read_but_a_users_namesake_is(tmp_path, folder):
    table = "image,keyword\na.png,cat"
    tree(tmp_path, {"ann.csv": table, "bob.csv": table})
    annograde.agree(tmp_path, out=tmp_path / folder)
    tree(tmp_path, {f"{folder}/images.csv": table})
    dataset = pull(tmp_path)
    assert {path.name for path in dataset.files} == {"ann.csv", "bob.csv", "images.csv"}


@pytest.mark.parametrize("name", ["scores.csv", "scores.json"])
def test_a_score_table_in_the_source_is_not_read(tmp_path, name):
    tree(tmp_path, {"a.json": coco("a.png"), "a.png": 1})
    annograde.score(tmp_path, scorers="size", workers=0, out=tmp_path / name)
    assert pull(tmp_path).notes == ()
    (tmp_path / "a.json").unlink()
    with pytest.raises(InputError, match="holds no annotation files"):
        pull(tmp_path)
