import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import annograde
from annograde.core import Box, Ellipse, Point, Window, rasterise
from support.files import annotators_of, cvat, pull, regions_of, tree

BOX = '<box label="cat" xtl="10" ytl="10" xbr="50" ybr="40"{}'


def read(tmp_path, *shapes, **options):
    return pull(tree(tmp_path, {"a.xml": cvat(*shapes), "images/a.png": 1}), **options)


def test_every_shape(tmp_path):
    corners = zip(("tl", "bl", "tr", "br"), [(0, 0), (0, 9), (9, 0), (9, 9)], strict=True)
    cuboid = " ".join(
        f'x{name}{face}="{x + face}" y{name}{face}="{y + face}"'
        for name, (x, y) in corners
        for face in (1, 2)
    )
    dataset = read(
        tmp_path,
        BOX.format("/>"),
        BOX.format(' rotation="90.00"/>'),
        '<ellipse label="cat" cx="20" cy="25" rx="10" ry="5" rotation="30"/>',
        '<polygon label="cat" points="1.5,2;9,2;5,8"/>',
        '<polyline label="cat" points="1,2;9,2"/>',
        '<points label="cat" points="3,4"/>',
        f'<cuboid label="cat" {cuboid}/>',
        '<spline label="cat"/>',
        BOX.format(' outside="1"/>'),
    )
    box, turned, ellipse, polygon, line, point, around, unknown = (
        r.shape for r in regions_of(dataset)
    )
    assert (box, ellipse, point) == (Box(10, 10, 40, 30), Ellipse(20, 25, 10, 5, 30), Point(3, 4))
    assert turned.outline[0] == pytest.approx((45, 5))
    assert (polygon.bounds, line.kind, around) == ((1.5, 2, 9, 8), "line", Box(1, 1, 10, 10))
    assert "spline" in unknown.why
    assert dataset.notes == ("a.xml: 1 cuboid read as the box around each",)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.booleans())
def test_a_mask_runs_row_by_row_within_its_box(tmp_path_factory, bits, early):
    edges = np.flatnonzero(np.diff(bits.ravel(), prepend=False, append=~bits.ravel()[-1]))
    rle = ", ".join(map(str, np.diff(edges, prepend=0)))
    height, width = np.subtract(bits.shape, early)
    mask = f'<mask label="cat" rle="{rle}" left="7" top="3" width="{width}" height="{height}"/>'
    (region,) = regions_of(read(tmp_path_factory.mktemp("cvat"), mask))
    assert (rasterise(region.shape, Window(7, 3, *bits.shape[::-1])) == bits).all()


@pytest.mark.parametrize(
    ("side", "rle", "why"), [(20_000, "0, 5", "170,000,000 pixels"), (2, "0, 7", "add up")]
)
def test_a_bad_mask_says_why(tmp_path, side, rle, why):
    mask = f'<mask rle="{rle}" left="0" top="0" width="{side}" height="{side}"/>'
    assert why in regions_of(read(tmp_path, mask))[0].shape.why


def test_tags_are_keywords_and_no_classes(tmp_path):
    dataset = read(tmp_path, BOX.format("/>"), '<tag label="night"/>')
    assert dataset.images[0].annotations[0].keyword_sets[0].keywords == {("night",)}
    assert dataset.classes == {"cat": 1, "dog": 2}


def test_an_attribute_names_the_annotator(tmp_path):
    boxes = (BOX.format(f'><attribute name="by">{name}</attribute></box>') for name in "ab")
    assert annotators_of(read(tmp_path, *boxes, annotator_attribute="by")) == [
        ("a.png", ["a", "b"])
    ]


def test_a_projects_subsets_are_splits_with_their_own_images(tmp_path):
    images = "".join(f'<image name="a.png" subset="{name}"/>' for name in ("Train", "Validation"))
    files = {"images/Train/a.png": 1, "images/Validation/a.png": 2}
    dataset = pull(tree(tmp_path, files | {"a.xml": f"<annotations>{images}</annotations>"}))
    found = [(record.split, record.fetch().parent.name) for record in dataset.images]
    assert found == [("train", "Train"), ("val", "Validation")]


def test_skeletons_groups_and_attributes_reach_a_coco_export(tmp_path):
    points = (
        '<points points="10,20" outside="0" occluded="0"/><points points="30,25" occluded="1"/>'
        '<points points="5,5" outside="1"/>'
    )
    part = '<polygon label="dog" group_id="3" points="{0},2;{1},2;{1},20">{2}</polygon>'
    breed = '<attribute name="breed">pug</attribute>'
    parts = (part.format(left, left + 20, breed) for left in (40, 70))
    read(tmp_path, f'<skeleton label="cat">{points}</skeleton>', *parts)
    annograde.export(tmp_path, format="coco", out=tmp_path / "out", workers=0)
    pose, dog = json.loads((tmp_path / "out/annotations.json").read_text())["annotations"]
    assert pose["keypoints"] == [10, 20, 2, 30, 25, 1, 5, 5, 0]
    assert (len(dog["segmentation"]), dog["breed"]) == (2, "pug")


@pytest.mark.parametrize("form", ["coco", "yolo-seg", "masks"])
@pytest.mark.parametrize(
    "shape",
    [
        BOX.format(' rotation="20"/>'),
        '<ellipse label="cat" cx="50" cy="25" rx="30" ry="9" rotation="30"/>',
        '<mask label="cat" rle="3, 40, 7" left="70" top="30" width="10" height="5"/>',
    ],
    ids=["rotated box", "ellipse", "mask"],
)
def test_an_export_lands_where_the_shape_was_drawn(tmp_path, shape, form):
    (drawn,) = regions_of(read(tmp_path, shape))
    annograde.export(tmp_path, format=form, out=tmp_path / "out", workers=0)
    ((_, written),) = pull(tmp_path / "out").images[0].fitted((100, 50)).regions()
    frame = Window(0, 0, 100, 50)
    assert (rasterise(written.shape, frame) == rasterise(drawn.shape, frame)).all()
