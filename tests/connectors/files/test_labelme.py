import base64
import io

import pytest
from PIL import Image

from annograde.core import Box, Ellipse, ItemError, Point, Window, load_image, rasterise
from support.files import annotators_of, labelme, pull, regions_of, tree


def png(size, grey):
    content = io.BytesIO()
    Image.new("L", size, grey).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def shapes(tmp_path, *entries):
    return [
        region.shape for region in regions_of(pull(tree(tmp_path, {"a.json": labelme(*entries)})))
    ]


def test_every_shape_type(tmp_path):
    polygon, box, circle, point, line, turned, mask, unknown = shapes(
        tmp_path,
        {"points": [[0, 0], [9, 0], [0, 9]]},
        {"shape_type": "rectangle", "points": [[30, 20], [10, 5]]},
        {"shape_type": "circle", "points": [[20, 20], [23, 24]]},
        {"shape_type": "point", "points": [[1, 2]]},
        {"shape_type": "linestrip", "points": [[0, 0], [5, 5], [9, 0]]},
        {"shape_type": "rotation", "points": [[10, 0], [0, 10], [5, 15], [15, 5]]},
        {"shape_type": "mask", "points": [[7, 8], [10, 10]], "mask": png((4, 3), 1)},
        {"shape_type": "spline", "points": [[1, 2]]},
    )
    assert (polygon.kind, line.kind) == ("polygon", "line")
    assert (box, circle, point) == (Box(10, 5, 20, 15), Ellipse(20, 20, 5, 5), Point(1, 2))
    assert (turned.kind, turned.bounds) == ("rotated_box", pytest.approx((0, 0, 15, 15), abs=1e-9))
    assert mask.bounds == (7, 8, 11, 11)
    assert "spline" in unknown.why


def test_flags_are_keywords(tmp_path):
    dataset = pull(tree(tmp_path, {"a.json": labelme(flags={"cat": True, "dog": False})}))
    assert dataset.images[0].annotations[0].keyword_sets[0].keywords == {("cat",)}
    assert dataset.vocabularies == {"flags": (("cat",), ("dog",))}


@pytest.mark.parametrize(
    ("files", "grey"),
    [
        ({"x/a.json": labelme(imageData=png((100, 50), 7)), "x/a.png": 9}, 7),
        ({"x/a.json": labelme(image="a.json", imageData=png((100, 50), 7))}, 7),
        ({"x/a.json": labelme(image="..\\photos\\a.png"), "photos/a.png": 8, "x/a.png": 9}, 8),
        ({"x/new.json": labelme(image="old.png"), "x/new.png": 6}, 6),
    ],
    ids=["embedded", "names itself", "windows path", "renamed"],
)
def test_the_picture_that_labelme_showed(tmp_path, files, grey):
    (record,) = pull(tree(tmp_path, files) / "x").images
    assert load_image(record.fetch())[0, 0, 0] == grey


def test_a_mask_beside_the_file_is_not_taken_for_its_photograph(tmp_path):
    (record,) = pull(tree(tmp_path, {"a.json": labelme(image="a.jpg"), "a.png": 1})).images
    with pytest.raises(ItemError):
        record.fetch()


def test_different_embedded_pictures_under_one_old_name_stay_apart(tmp_path):
    files = {f"{n}.json": labelme(image="old.png", imageData=png((100, 50), n)) for n in (1, 2)}
    assert len(pull(tree(tmp_path, files)).images) == 2


@pytest.mark.parametrize("names", [("ann/a.json", "bob/a.json"), ("ann.json", "bob.json")])
def test_a_folder_or_a_file_for_each_annotator(tmp_path, names):
    dataset = pull(tree(tmp_path, dict.fromkeys(names, labelme())))
    assert annotators_of(dataset) == [("a.png", ["ann", "bob"])]


def test_the_xml_of_the_web_tool(tmp_path):
    corners = "".join(f"<pt><x>{x}</x><y>\n{y}\n</y></pt>" for x, y in [(1, 2), (9, 2), (5, 8)])
    objects = "".join(
        f"<object><name> car </name><deleted>{gone}</deleted><polygon>{corners}</polygon></object>"
        for gone in (0, 1)
    )
    text = f"<annotation><filename>a.png</filename>{objects}</annotation>"
    dataset = pull(tree(tmp_path, {"Annotations/a.xml": text, "Images/a.png": 1}))
    (region,) = regions_of(dataset)
    assert (region.label, region.shape.bounds) == ("car", (1, 2, 9, 8))
    assert dataset.images[0].fetch().name == "a.png"


@pytest.mark.parametrize(
    "drawn",
    [
        {"points": [[10, 10], [40, 10], [40, 40], [10, 40]]},
        {"shape_type": "mask", "points": [[10, 10], [39, 39]], "mask": png((30, 30), 1)},
    ],
    ids=["polygon", "mask"],
)
def test_background_erases_what_was_drawn_before_it(tmp_path, drawn):
    hole = {"label": "_background_", "shape_type": "rectangle", "points": [[20, 20], [30, 30]]}
    inner = {"label": "seed", "points": [[22, 22], [26, 22], [26, 26], [22, 26]]}
    document = labelme(drawn | {"label": "ring"}, inner, hole, inner)
    regions = regions_of(pull(tree(tmp_path, {"a.json": document})))
    found = [(r.id, r.label, rasterise(r.shape, Window(0, 0, 100, 50)).sum()) for r in regions]
    assert found == [("1", "ring", 800), ("4", "seed", 16)]
