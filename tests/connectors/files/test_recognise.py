import json
import os

import pytest

import annograde
from annograde.core import InputError
from support.files import BOX, annotators_of, coco, labelme, pull, regions_of, tree

ENTITIES = '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><annotation>&c;</annotation>'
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
        ("a.xml", ENTITIES, "declares XML entities"),
        ("a.xml", ENTITIES.encode("utf-16"), "declares XML entities"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("a.xml", "<project/>", "not LabelMe, Pascal VOC or CVAT"),
        ("a.jsonl", '{"a": 1}\n{"a": 2', "line 2 is cut short"),
        ("a.manifest", '{"source-ref": "s3://b/a.png"}', "SageMaker.*no labels"),
        ("a.json", {"project": {}, "metadata": {}, "file": {}}, "VIA 3"),
        ("a.json", {"objects": [], "size": {}}, "Supervisely"),
        ("a.xml", "<annotation>", "not valid XML"),
        ("a.json", json.dumps(coco("a.png"))[:90], "cut short"),
        ("a.json", "", "is empty"),
        ("a.json", "{'images': []}", "not valid JSON"),
        ("a.json", "[" * 100_000, "nests more than 200 levels"),
        ("a.json", b'{"images": "\x00\x81"}', "UTF-8"),
        ("a.json", {"settings": 1}, "not COCO, LabelMe, .* or Create ML"),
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
        ("x", {"source_format": "kitti"}, "there are: coco"),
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
    named = pull(*sorted(tmp_path.glob("*.csv")), passed_over=(tmp_path / "gold.csv",))
    assert [work.file for work in named.images[0].annotations] == ["ann.csv", "bob.csv"]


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


def test_stray_text_is_not_blamed_on_yolo(tmp_path):
    tree(tmp_path, {"notes.txt": "Drawn in May.", "a.png": 1, "a.txt": "A cat on a mat."})
    with pytest.raises(InputError, match=r"no annotation files, only text .*: a.txt, notes.txt"):
        pull(tmp_path)


def test_what_a_folder_holds_besides_is_named(tmp_path):
    files = {
        "instances_val.json": coco("a.png"),
        "person_keypoints_val.json": coco("a.png"),
        "settings.json": {},
        "a.xml": "<annotation/>",
        "masks/a.png": 1,
        "a.png": 1,
        "README.txt": "Cats.",
    }
    assert pull(tree(tmp_path, files)).notes == (
        "passed over 1 other file: a.xml",
        "passed over 1 other file: person_keypoints_val.json",
        "passed over 1 other file: masks/a.png",
        "passed over settings.json: holds no annotations",
    )


def test_an_encoding_is_named_once(tmp_path):
    shape = {"label": "caf\u00e9", "points": [[0, 0], [9, 0], [0, 9]]}
    text = json.dumps(labelme(shape), ensure_ascii=False)
    files = {f"{n}.json": text.replace("a.png", f"{n}.png").encode("cp1252") for n in range(3)}
    dataset = pull(tree(tmp_path, files))
    assert {region.label for region in regions_of(dataset)} == {"caf\u00e9"}
    (note,) = dataset.notes
    assert "Windows-1252" in note
    assert "2 more files" in note


def test_two_unicode_spellings_are_one_class(tmp_path):
    categories = [{"id": 1, "name": "cafe\u0301"}, {"id": 2, "name": "caf\u00e9"}]
    entries = [BOX, BOX | {"category_id": 2}]
    dataset = pull(
        tree(tmp_path, {"a.json": coco("a.png", annotations=entries, categories=categories)})
    )
    assert [region.label for region in regions_of(dataset)] == ["caf\u00e9"] * 2
    assert dataset.classes == {"caf\u00e9": 1}


def test_inspect_counts_crowds_and_empty_images(tmp_path):
    document = coco("a.png", "b.png", "c.png", annotations=[BOX, BOX | {"iscrowd": 1}])
    document["images"][2]["annotated"] = False
    found = annograde.inspect(tree(tmp_path, {"a.json": document}))
    assert (found.crowds, found.empty_images, found.unlabelled_images) == (1, 1, 1)
