import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

import annograde
from annograde.core import InputError, Window, rasterise
from support.files import coco, pull, regions_of, tree

FIRST, SECOND = np.s_[10:40, 10:50], np.s_[10:20, 50:60]


def mask(first, second=0, *, rest=0, palette=None, blur=0, form="PNG"):
    values = np.zeros((50, 100, *np.shape(first)), np.uint8)
    values[:], values[FIRST], values[SECOND] = rest, first, second
    picture = Image.fromarray(values).filter(ImageFilter.GaussianBlur(blur))
    if palette:
        picture.putpalette(palette)
    picture.save(content := io.BytesIO(), form)
    return content.getvalue()


def painted(dataset):
    frame = Window(0, 0, 100, 50)
    return [(r.label, int(rasterise(r.shape, frame).sum())) for r in regions_of(dataset)]


@pytest.mark.parametrize(
    ("file", "image", "source"),
    [
        ("train/a_mask.png", "train/a.jpg", "."),
        ("masks/a.png", "images/a.jpg", "."),
        ("masks/a.png", "images/a.jpg", "masks"),
        ("masks/val/a.png", "images/val/a.jpg", "masks/val"),
        ("annotations/training/a.png", "images/training/a.jpg", "."),
        ("train_masks/a_mask.png", "train/a.jpg", "."),
        ("PedMasks/a_mask.png", "PNGImages/a.png", "."),
        ("SegmentationClass/a.png", "JPEGImages/a.jpg", "."),
    ],
)
def test_layouts(tmp_path, file, image, source):
    dataset = pull(tree(tmp_path, {file: mask(255), image: 9}) / source)
    assert [record.fetch() for record in dataset.images] == [tmp_path / image]
    assert (painted(dataset), dataset.files) == ([(None, 1200)], (tmp_path / file,))


def test_masks_and_images_in_folders_of_any_name(tmp_path):
    tree(tmp_path, {"drawn/a.png": mask(1), "shots/a.jpg": 9})
    assert pull(tmp_path / "drawn", images=tmp_path / "shots").images[0].fetch().name == "a.jpg"


RED, BLUE = (200, 0, 0), (0, 0, 200)
CVAT = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:0,0,200::\ncat:200,0,0::\n"


@pytest.mark.parametrize(
    ("name", "legend", "content"),
    [
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, cat\n2, dog", mask(1, 2)),
        ("classes.csv", "value;label\n0;cat\n2;dog\n9;background", mask(0, 2, rest=9)),
        ("class_names.txt", "__ignore__\n_background_\ncat\ndog", mask((1, 1, 1), (2, 2, 2))),
        ("labelmap.txt", CVAT, mask(RED, BLUE)),
        ("labelmap.txt", CVAT, mask(1, 2, palette=[0, 0, 0, *RED, *BLUE])),
        ("class_dict.csv", "name,r,g,b\ncat,200,0,0\ndog,0,0,200", mask(RED, BLUE)),
    ],
    ids=["values", "zero is a class", "lines", "colours", "palette", "table of colours"],
)
def test_legends(tmp_path, name, legend, content):
    tree(tmp_path, {name: legend, "masks/a.png": content, "images/a.png": 9})
    dataset = pull(tmp_path)
    assert painted(dataset) == [("cat", 1200), ("dog", 100)]
    assert (dataset.classes.keys(), dataset.notes) == ({"cat", "dog"}, ())


def test_white_is_ignored_where_any_mask_has_classes(tmp_path):
    tree(tmp_path, {"masks/a.png": mask(3), "masks/b.png": mask(255)})
    dataset = pull(tmp_path / "masks")
    assert [(r.label, r.crowd) for r in regions_of(dataset)] == [("3", False), ("__ignore__", True)]
    assert dataset.notes == ("the masks' values that no list names are classes: 3",)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.png", mask(255, blur=1)), ("a.jpg", mask(255, form="JPEG"))],
    ids=["blurred", "JPEG"],
)
def test_grey_edges_are_no_classes(tmp_path, name, content):
    dataset = pull(tree(tmp_path, {f"masks/{name}": content, "images/a.png": 9}))
    assert painted(dataset) == [(None, pytest.approx(1200, abs=8))]
    assert "grey edges" in dataset.notes[0]


def test_a_bad_mask_costs_its_image_and_a_missing_one_is_no_background(tmp_path):
    files = {"masks/a.png": mask(1), "masks/b.png": b"x"} | {f"images/{n}.png": 9 for n in "abc"}
    dataset = pull(tree(tmp_path, files))
    assert [len(record.annotations) for record in dataset.images] == [1, 0, 0]
    assert [problem.where for problem in dataset.problems] == [str(tmp_path / "masks/b.png")]


def test_classes_in_a_jpeg_are_refused(tmp_path):
    with pytest.raises(InputError, match="JPEG blurs"):
        pull(tree(tmp_path, {"masks/a.jpg": mask(RED, BLUE, form="JPEG"), "images/a.png": 9}))


def test_our_own_export_reads_back_with_touching_objects_apart(tmp_path):
    boxes = [
        {"bbox": [10, 10, 40, 30]},
        {"bbox": [50, 10, 10, 10]},
        {"bbox": [70, 5, 5, 5], "iscrowd": 1},
    ]
    tree(tmp_path, {"a.json": coco("a.png", annotations=boxes), "a.png": 9})
    annograde.export(tmp_path / "a.json", format="masks", out=tmp_path / "out", workers=0)
    assert sorted(painted(pull(tmp_path / "out"))) == [
        ("__ignore__", 25),
        ("cat", 100),
        ("cat", 1200),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [(mask(1, 2), [("cat", 1200), ("dog", 100)]), (mask(1), [("cat", 3800), ("dog", 1200)])],
    ids=["from 1", "from 0"],
)
def test_a_list_without_a_background_is_numbered_as_the_masks_are(tmp_path, content, expected):
    dataset = pull(tree(tmp_path, {"classes.txt": "cat\ndog", "masks/a.png": content}))
    assert painted(dataset) == expected
    assert "gives no values" in dataset.notes[0]


@pytest.mark.parametrize("paint", [(0, 0, 0, 255), (9, 9, 9, 255)])
def test_what_is_transparent_is_background(tmp_path, paint):
    tree(tmp_path, {"masks/a.png": mask(paint, rest=(255, 255, 255, 0))})
    assert painted(pull(tmp_path / "masks")) == [(None, 1200)]


def test_photographs_are_not_taken_for_masks(tmp_path):
    faces = tree(tmp_path / "face-mask", {"mask/1.jpg": 9, "bare/1.jpg": 9})
    assert not regions_of(pull(faces))
    tagged = tree(tmp_path / "tagged", {"images/a.png": 9, "a.csv": "image,keyword\na.png,cat"})
    assert not regions_of(pull(tagged, images=tagged / "images"))
