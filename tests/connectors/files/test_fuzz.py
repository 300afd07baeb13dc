"""Whatever a file holds, it is read or refused, and what is read can be exported."""

import copy
import io
import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import annograde
from support.files import BOX, coco, cvat, elements, labelme, tree, voc

NUMBERS = st.integers(-5, 120) | st.floats() | st.integers()
LEAVES = (
    st.none() | st.booleans() | NUMBERS | st.text(max_size=6) | st.sampled_from(["1", "..", "/"])
)
VALUES = st.lists(NUMBERS, max_size=9) | st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)
RUNS = {"size": [50, 100], "counts": [510, 30, 4460]}
COCO = coco(
    "a.png",
    annotations=[
        BOX | {"annotator": "ann", "attributes": {"rotation": 5}, "keypoints": [1, 2, 2]},
        {"segmentation": [[10, 10, 60, 10, 60, 40], [70, 5, 120, 5, 90, 30]], "iscrowd": 0},
        {"segmentation": RUNS, "iscrowd": 1},
        {"segmentation": RUNS | {"counts": "n?n0\\[4"}, "extra": 1},
    ],
    info={"year": 1},
    licenses=[{"id": 1}],
)
CORNERS = [[10, 10], [60, 10], [60, 40], [10, 40]]
LABELME = labelme(
    *(
        {"label": "cat", "group_id": 1, "shape_type": kind, "points": CORNERS[:count], "mask": "AA"}
        for kind, count in [
            ("polygon", 4),
            ("circle", 2),
            ("rotation", 4),
            ("mask", 2),
            ("point", 1),
        ]
    ),
    flags={"cat": True},
    imageData=None,
)
LABELME["shapes"].append({"label": "_background_", "points": [[20, 15], [40, 15], [30, 45]]})
VIA = {
    "a.png9": {
        "filename": "a.png",
        "regions": [
            {"shape_attributes": shape, "region_attributes": {"class": {"cat": True}}}
            for shape in (
                {"name": "rect", "x": 10, "y": 5, "width": 40, "height": 30},
                {"name": "ellipse", "cx": 20, "cy": 25, "rx": 9, "ry": 5, "theta": 1},
                {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 2, 8]},
            )
        ],
        "file_attributes": {"light": "night"},
    }
}
CENTRED = {"label": "cat", "coordinates": {"x": 30, "y": 20, "width": 40, "height": 30}}
CREATEML = [{"image": "a.png", "annotations": [CENTRED, "dog"]}]
SAGEMAKER = {
    "source-ref": "s3://b/a.png",
    "job": {
        "annotations": [{"class_id": 0, "left": 10, "top": 5, "width": 40, "height": 30}],
        "image_size": [{"width": 100, "height": 50}],
    },
    "job-metadata": {"class-map": {"0": "cat"}, "creation-date": "2020"},
    "kind": [0],
    "kind-metadata": {"type": "groundtruth/image-classification", "class-name": "dog"},
}
CVAT = cvat(
    '<box label="cat" xtl="10" ytl="10" xbr="50" ybr="40" rotation="5" group_id="1">'
    '<attribute name="annotator">ann</attribute></box>',
    '<ellipse label="cat" cx="20" cy="25" rx="10" ry="5"/>',
    '<polygon label="dog" points="1,2;9,2;5,8"/>',
    '<mask label="cat" rle="3, 40, 7" left="7" top="3" width="10" height="5"/>',
    '<skeleton label="cat"><points points="3,4" outside="0"/><points points="9,9"/></skeleton>',
    '<tag label="night"/>',
)
VOC = voc(
    elements(bndbox=elements(xmin=10, ymin=5, xmax=50, ymax=40), difficult=0),
    elements(robndbox=elements(cx=30, cy=25, w=40, h=30, angle=1)),
    elements(polygon=elements(x1=1, y1=2, x2=9, y2=2, x3=5, y3=8)),
)
DOTA = "gsd:0.1\n20 5 50 20 45 30 15 15 ship 1\n0 0 40 0 9 9 0 40 car 0"
FORMATS = st.sampled_from(["coco", "yolo", "yolo-seg", "yolo-obb", "masks"])
WORDS = st.floats(-0.5, 1.5).map(str) | st.text("01.,;-e#\t naif\u0663", max_size=5)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def damaged(document):
    """The document with a few of its values replaced."""

    def changed(edits):
        result = copy.deepcopy(document)
        for (*path, last), value in edits:
            with suppress(LookupError, TypeError):
                holder = result
                for key in path:
                    holder = holder[key]
                holder[last] = value
        return result

    edit = st.tuples(st.sampled_from(list(places(document))[1:]), VALUES)
    return st.lists(edit, min_size=1, max_size=3).map(changed)


def reworded(text, pattern):
    """The text with a few of the pattern's matches replaced."""
    pieces = re.split(f"({pattern})", text)
    word = NUMBERS.map(str) | st.text("019.,;- ex/", max_size=8)
    edits = st.dictionaries(st.sampled_from(range(1, len(pieces), 2)), word, min_size=1, max_size=3)
    return edits.map(lambda edit: "".join(edit.get(at, piece) for at, piece in enumerate(pieces)))


@pytest.fixture(scope="module")
def survives(tmp_path_factory):
    def check(files, form):
        folder = tree(tmp_path_factory.mktemp("fuzz"), files | {"a.png": 128})
        try:
            regions = annograde.inspect(folder).regions
            scores = annograde.score(folder, scorers="size", workers=0)
            result = annograde.export(scores, format=form, out=folder / "out", drop="region")
        except annograde.InputError as error:
            assert "\n" not in str(error)  # noqa: PT017 (a refusal is allowed, not expected)
        else:
            entries = json.loads((folder / "out" / "manifest.json").read_text())["exclusions"]
            assert result.regions_kept + sum("region_id" in entry for entry in entries) == regions

    return check


@given(damaged(COCO) | damaged(LABELME), FORMATS)
@example(coco("a.png", annotations=[BOX | {"extra": 2**70}]), "coco")
@example(coco("a.png", categories=[{"id": 2**70, "name": "cat"}]), "coco")
@settings(max_examples=200)
def test_json(survives, document, form):
    survives({"a.json": document}, form)


@given(st.lists(st.lists(WORDS, max_size=10), max_size=4), st.integers(-1, 10**30), FORMATS)
def test_yolo_lines(survives, lines, number, form):
    text = "\n".join(" ".join([str(number), *words]) for words in lines)
    survives({"a.txt": text}, form)


@given(damaged({"names": ["a"], "path": ".", "train": ".", "task": "obb", "kpt_shape": [1, 2]}))
@example({"names": ["\U00010000"]})
def test_yolo_descriptions(survives, description):
    survives({"data.yaml": description, "a.txt": "0 .1 .1 .5 .1 .5 .5 .1 .5"}, "yolo")


@given(damaged(VIA) | damaged(CREATEML) | damaged(SAGEMAKER), FORMATS)
@settings(max_examples=100)
def test_other_json(survives, document, form):
    survives({"a.json": document}, form)


@given(reworded(CVAT, r'(?<==")[^"]+') | reworded(VOC, r"(?<=>)[^<]+"), FORMATS)
@settings(max_examples=100)
def test_xml(survives, text, form):
    survives({"a.xml": text}, form)


@given(reworded(DOTA, r"\S+"), FORMATS)
@settings(max_examples=30)
def test_dota(survives, text, form):
    survives({"labelTxt/a.txt": text}, form)


@given(
    arrays(np.uint8, (5, 10, 4), elements=st.sampled_from([0, 1, 2, 200, 255])),
    st.sampled_from(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"]),
    reworded("value,class,r,g,b\n0,background,0,0,0\n1,cat,200,0,0", r"\w+") | st.none(),
    st.just(10**6) | st.integers(0, 120),
    FORMATS,
)
@settings(max_examples=40)
def test_masks(survives, values, mode, legend, length, form):
    picture = Image.fromarray(values)
    (picture.convert("L") if mode == "I;16" else picture).convert(mode).save(
        png := io.BytesIO(), "PNG"
    )
    survives(
        {"masks/a.png": png.getvalue()[:length]} | ({"classes.csv": legend} if legend else {}), form
    )
