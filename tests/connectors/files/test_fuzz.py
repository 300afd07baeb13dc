"""Whatever a file holds, it is read or refused, and what is read can be exported."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import annograde
from support.files import BOX, coco, labelme, tree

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
