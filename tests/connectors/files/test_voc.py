import math

import pytest

from annograde.core import Box
from support.files import annotators_of, elements, pull, regions_of, tree, voc

BOX = f"<bndbox>{elements(xmin=10, ymin='5,0', xmax=50, ymax=40)}</bndbox>"


def test_every_shape(tmp_path):
    turned = elements(cx=30, cy=25, w=40, h=30, angle=math.pi / 2)
    objects = (
        BOX + f"<difficult>1</difficult><part><name>head</name>{BOX}</part>",
        f"<robndbox>{turned}</robndbox>",
        BOX + f"<polygon>{elements(x1=1, y1=2, x2=9, y2=2, x3=5, y3=8)}</polygon>",
        "<bndbox><xmin>1</xmin></bndbox>",
    )
    dataset = pull(tree(tmp_path, {"a.xml": voc(*objects)}))
    box, rotated, polygon, broken = regions_of(dataset)
    assert (box.label, box.shape, box.attributes) == ("cat", Box(10, 5, 40, 35), {"difficult": 1})
    assert rotated.shape.outline[0] == pytest.approx((45, 5))
    assert (polygon.shape.kind, polygon.shape.bounds) == ("polygon", (1, 2, 9, 8))
    assert "ymin" in broken.shape.why
    assert "parts" in dataset.notes[0]


@pytest.mark.parametrize(
    ("file", "written", "image", "decoy"),
    [
        ("a.xml", "a.png", "a.png", "images/a.png"),
        ("Annotations/a.xml", "a.png", "JPEGImages/a.png", "SegmentationClass/a.png"),
        ("Annotations/a.xml", "a.jpg", "JPEGImages/a.png", "JPEGImages/b.jpg"),
        ("annotations/new.xml", "old.png", "images/new.png", "images/old.png"),
        ("annotations/1.xml", "C:\\shots\\a.png", "images/a.png", "images/b.png"),
        ("a.xml", "a", "a.png", "b.png"),
    ],
)
def test_the_image_of_a_file(tmp_path, file, written, image, decoy):
    (record,) = pull(tree(tmp_path, {file: voc(BOX, image=written), image: 1, decoy: 2})).images
    assert (record.name, record.fetch()) == (image.rpartition("/")[2], tmp_path / image)


def test_files_that_keep_one_old_name_are_different_images(tmp_path):
    tree(tmp_path, {f"{n}.xml": voc(BOX, image="image.png") for n in "ab"})
    assert annotators_of(pull(tmp_path)) == [("a", ["unknown"]), ("b", ["unknown"])]


def test_image_sets_are_splits(tmp_path):
    lists = {"train": "a\n", "val": "b\r\n", "trainval": "a\nb", "cat_val": "a -1\nb 1"}
    tree(tmp_path, {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()})
    tree(tmp_path, {f"Annotations/{n}.xml": voc(image=f"{n}.png") for n in "abc"})
    dataset = pull(tmp_path)
    assert [record.split for record in dataset.images] == ["train", "val", None]
    assert tmp_path / "ImageSets/Main/val.txt" in dataset.files
    assert dataset.notes == ()
