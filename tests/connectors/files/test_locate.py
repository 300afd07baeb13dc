import pytest

from annograde.core import ItemError
from support.files import coco, pull, tree


def found(tmp_path, source, names, images, folder=None):
    """Where each name's image is found, or None."""
    tree(tmp_path, {source: coco(*names)} | dict.fromkeys(images, b""))
    paths = []
    for record in pull(tmp_path / source, images=folder and tmp_path / folder).images:
        try:
            paths.append(record.fetch().resolve().relative_to(tmp_path.resolve()).as_posix())
        except ItemError:
            paths.append(None)
    return paths


@pytest.mark.parametrize(
    ("source", "name", "image", "decoy"),
    [
        ("a.json", "1.jpg", "1.jpg", "masks/1.jpg"),
        ("truth.json", "1.jpg", "images/1.jpg", "truth/1.jpg"),
        ("result.json", "images/1.jpg", "images/1.jpg", "1.jpg"),
        ("labels.json", "1.jpg", "data/1.jpg", "old/1.jpg"),
        ("valid/_annotations.coco.json", "1.jpg", "valid/1.jpg", "train/1.jpg"),
        ("annotations/instances_val2017.json", "1.jpg", "val2017/1.jpg", "val2014/1.jpg"),
        ("annotations/val.json", "1.jpg", "images/valid/1.jpg", "images/train/1.jpg"),
        ("annotations/instances_default.json", "1.jpg", "images/default/1.jpg", "images/x/1.jpg"),
        ("ann/a.json", "1.jpg", "images/1.jpg", "1.jpg"),
        ("a.json", "C:\\Users\\me\\cam2\\1.jpg", "images/cam2/1.jpg", "images/1.jpg"),
        ("a.json", "https://host/x/my%20cat.jpg?size=2", "images/my cat.jpg", "x.jpg"),
        ("a.json", "IMG.JPG", "Images/img.jpg", "img.png"),
        ("a.json", "e\u0301.jpg", "\u00e9.jpg", "e.jpg"),
        ("a.json", "images/0a1b2c3d-1.jpg", "images/1.jpg", "images/2.jpg"),
        ("a.json", "1.jpg", "images/0a1b2c3d-1.jpg", "images/2.jpg"),
        ("a.json", "1.jpg", "images/2024/may/1.jpg", "images/masks/1.jpg"),
    ],
)
def test_the_usual_layouts(tmp_path, source, name, image, decoy):
    assert found(tmp_path, source, [name], [image, decoy]) == [image]


@pytest.mark.parametrize(
    ("source", "names", "images"),
    [
        ("a.json", ["cam1/1.jpg", "cam2/1.jpg"], ["images/1.jpg"]),
        ("a.json", ["cam1/1.jpg"], ["images/cam2/1.jpg"]),
        ("a.json", ["1.jpg"], ["images/cam1/1.jpg", "images/cam2/1.jpg"]),
        ("a.json", ["1.jpg"], ["other project/1.jpg", "1.png"]),
        ("a.json", ["1.jpg"], ["images/aaaaaaaa-1.jpg", "images/bbbbbbbb-1.jpg"]),
        ("a.json", ["aaaaaaaa-1.jpg"], ["images/bbbbbbbb-1.jpg"]),
        ("a.json", ["aaaaaaaa-1.jpg", "bbbbbbbb-1.jpg"], ["images/1.jpg"]),
        ("val.json", ["1.jpg"], ["images/train/1.jpg"]),
        ("project/a.json", ["1.jpg"], ["1.jpg"]),
    ],
)
def test_another_image_of_the_same_name_is_never_taken(tmp_path, source, names, images):
    assert found(tmp_path, source, names, images) == [None] * len(names)


def test_a_missing_image_is_not_made_up_from_a_second_folder(tmp_path):
    images = ["images/1.jpg", "1.jpg", "2.jpg"]
    assert found(tmp_path, "a.json", ["1.jpg", "2.jpg"], images) == ["images/1.jpg", None]


def test_a_named_folder_is_the_only_one_searched(tmp_path):
    images = ["images/1.jpg", "images/2.jpg", "photos/deep/1.jpg"]
    paths = found(tmp_path, "a.json", ["1.jpg", "2.jpg"], images, "photos")
    assert paths == ["photos/deep/1.jpg", None]


def test_an_absolute_path_that_exists(tmp_path):
    assert found(tmp_path, "x/a.json", [f"{tmp_path}/y/1.jpg"], ["y/1.jpg"]) == ["y/1.jpg"]
