import pytest

from annograde.connectors import match_images
from annograde.core import ImageRecord, ItemError
from support.files import coco, labelme, pull, tree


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


def test_an_absolute_path_within_the_dataset(tmp_path):
    names = [f"{tmp_path}/x/1.jpg", f"{tmp_path}/images/2.jpg"]
    assert found(tmp_path, "a.json", names, ["x/1.jpg", "images/2.jpg"]) == [
        "x/1.jpg",
        "images/2.jpg",
    ]


@pytest.mark.parametrize(
    ("source", "name", "image"),
    [
        ("set/vendor/a.json", "../images/1.jpg", "set/images/1.jpg"),
        ("set/annotations/a.json", "../shots/1.jpg", "set/shots/1.jpg"),
        ("set/annotations/val/a.json", "1.jpg", "set/images/val/1.jpg"),
        ("set/a.json", "frame_01", "set/images/frame_01.PNG"),
        ("set/a.json", "caf%C3%A9.jpg", "set/images/caf\u00e9.jpg"),
    ],
)
def test_the_datasets_own_folders(tmp_path, source, name, image):
    assert found(tmp_path, source, [name], [image]) == [image]


def test_a_linked_folder_is_the_datasets_own(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/images").symlink_to(tmp_path / "disk")
    names = ["images/1.jpg", "images/../private/2.jpg"]
    assert found(tmp_path, "set/a.json", names, ["disk/1.jpg", "private/2.jpg"]) == [
        "disk/1.jpg",
        None,
    ]


def naming(name):
    """A file of each format that names one image."""
    task = {"data": {"image": f"/data/local-files/?d={name}"}, "annotations": [{"result": []}]}
    return [
        ("a.json", coco(name)),
        ("a.json", labelme(image=name)),
        ("a.json", [task]),
        ("a.json", {"a": {"filename": name, "regions": []}}),
        ("a.json", [{"image": name, "annotations": []}]),
        ("a.xml", f'<annotations><image name="{name}"/></annotations>'),
        ("a.xml", f"<annotation><filename>{name}</filename><size/></annotation>"),
        ("a.csv", f"image,class,xmin,ymin,xmax,ymax\n{name},cat,1,1,9,9"),
    ]


@pytest.mark.parametrize("folder", [None, "home/vendor/images"])
@pytest.mark.parametrize(
    "name",
    [
        "../private/x.png",
        "..\\private\\x.png",
        "images/../../private/x.png",
        "{}/home/private/x.png",
    ],
)
def test_no_format_gets_an_image_from_outside(tmp_path, name, folder):
    tree(tmp_path, {"home/private/x.png": 1, "home/vendor/images/a.jpg.keep": b""})
    for file, content in naming(name.format(tmp_path)):
        path = tree(tmp_path / "home/vendor", {file: content}) / file
        (record,) = pull(path, images=folder and tmp_path / folder).images
        with pytest.raises(ItemError, match=r"--images|not found in"):
            record.fetch()


def test_a_path_that_leads_out_is_explained_and_can_be_allowed(tmp_path):
    tree(tmp_path, {"vendor/a.json": coco("../shots/1.png"), "shots/1.png": 1})
    with pytest.raises(ItemError, match="leads out of the dataset's folders"):
        pull(tmp_path / "vendor").images[0].fetch()
    assert pull(tmp_path / "vendor", images=tmp_path / "shots").images[0].fetch().name == "1.png"


def test_names_match_only_where_one_image_can_be_meant():
    def matches(names, others):
        return match_images(*([ImageRecord(name) for name in own] for own in (names, others)))

    assert matches(["x/cam2/1.jpg", "x/cam1/1.jpg"], ["cam1/1.png", "cam2/1.png"]) == {0: 1, 1: 0}
    assert matches(["1.jpg"], ["cam1/1.jpg", "cam2/1.jpg"]) == {}
    assert matches(["a.1"], ["a.2"]) == {}
    in_splits = [ImageRecord("1.jpg", split=split) for split in ("train", "val")]
    assert match_images(in_splits, in_splits[::-1]) == {0: 1, 1: 0}


def test_clips_a_folder_deeper_each_get_their_own_frame(tmp_path):
    names = ["a/1.png", "b/1.png", "2.png"]
    files = {f"images/day/{name}": 5 for name in names} | {"a.json": coco(*names)}
    found = [record.fetch() for record in pull(tree(tmp_path, files) / "a.json").images]
    assert found == [tmp_path / "images" / "day" / name for name in names]
