"""Reading the full JSON export."""

import copy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.connectors.label_studio import is_export, read_export, source_address
from annograde.connectors.label_studio._masks import encode_brush
from annograde.core import (
    Area,
    Bounds,
    Box,
    Ellipse,
    InputError,
    Invalid,
    Point,
    ReadOptions,
    Window,
    rasterise,
)
from support.label_studio import choices

SQUARE = {"x": 25, "y": 25, "width": 25, "height": 25}


def result(kind, value, region_id="r", **keys):
    sizes = {"original_width": 800, "original_height": 400}
    ids = {"id": region_id, "from_name": kind, "to_name": "img"}
    return {"type": kind, "value": value} | ids | sizes | keys


def task(*results, data=None, **keys):
    annotation = {"completed_by": 1, "result": list(results), **keys}
    return {"id": 1, "data": data or {"image": "/data/upload/1/a.jpg"}, "annotations": [annotation]}


def read(*tasks, **options):
    return read_export(list(tasks), Path("export.json"), ReadOptions.of(**options))


def regions(*results, **options):
    return [region for _, region in read(task(*results), **options).images[0].regions()]


def shape(kind, value):
    (region,) = regions(result(kind, value))
    return region.shape


def nodes(*points):
    return [{"x": x, "y": y} for x, y in points]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        pytest.param([task()], True, id="tasks"),
        pytest.param(task(), True, id="one task"),
        pytest.param({"tasks": [task()], "total": 1}, True, id="a page of the API"),
        pytest.param({"completions": [{"result": []}]}, True, id="before version 1"),
        pytest.param([{"image": "a", "annotator": 1, "annotation_id": 2}], True, id="JSON-MIN"),
        pytest.param({"images": [], "annotations": [{"bbox": []}]}, False, id="COCO"),
        pytest.param([], False, id="empty"),
        pytest.param(7, False, id="number"),
    ],
)
def test_recognises_exports(document, expected):
    assert is_export(document) is expected


def test_a_box_turns_about_its_corner_in_pixels():
    turned = shape("rectanglelabels", SQUARE | {"rotation": 90})
    assert turned.bounds == pytest.approx(Bounds(100, 100, 200, 300))


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        pytest.param("rectangle", SQUARE, Box(200, 100, 200, 100), id="no rotation key"),
        pytest.param("rectangle", SQUARE | {"width": -25}, Box(0, 100, 200, 100), id="flipped"),
        pytest.param("rectangle", SQUARE | {"x": "25"}, Box(200, 100, 200, 100), id="as text"),
        pytest.param(
            "ellipselabels",
            {"x": 50, "y": 25, "radiusX": 10, "radiusY": 5, "rotation": 30},
            Ellipse(400, 100, 80, 20, 30),
            id="ellipse",
        ),
        pytest.param("keypointlabels", {"x": 50, "y": 25, "width": 1}, Point(400, 100), id="point"),
        pytest.param("rectangle", {"x": 1}, Invalid("the shape has no 'y'"), id="incomplete"),
    ],
)
def test_percentages_become_pixels(kind, value, expected):
    assert shape(kind, value) == expected


def test_only_a_closed_vector_encloses_anything():
    vertices = nodes((0, 0), (0, 0), (50, 0), (50, 50))
    closed, line = (shape("vector", {"vertices": vertices, "closed": c}) for c in (True, False))
    assert (closed.kind, line.kind) == ("polygon", "line")
    assert closed.bounds == line.bounds == Bounds(0, 0, 400, 200)


def test_a_vector_follows_its_curves():
    left, right = nodes((10, 50), (90, 50))
    left |= {
        "isBezier": True,
        "controlPoint1": {"x": 10, "y": 90},
        "controlPoint2": {"x": 10, "y": 10},
    }
    right |= {
        "isBezier": True,
        "controlPoint1": {"x": 90, "y": 10},
        "controlPoint2": {"x": 90, "y": 90},
    }
    lens = shape("vectorlabels", {"vertices": [left, right], "closed": True})
    assert lens.bounds == pytest.approx(Bounds(80, 80, 720, 320))


def test_a_brush_mask_is_stretched_to_the_frame_of_the_others():
    bits = np.zeros((200, 400), bool)
    bits[50:100, 100:200] = True
    small = {"original_width": 400, "original_height": 200}

    box, mask = regions(
        result("rectangle", SQUARE, "a"), result("brush", {"rle": encode_brush(bits)}, "b", **small)
    )

    window = Window(0, 0, 800, 400)
    assert (rasterise(mask.shape, window) == rasterise(box.shape, window)).all()


@pytest.mark.parametrize("sizes", [(None, None), (1, 1), (800, 100)], ids=str)
def test_without_a_trustworthy_size_coordinates_are_relative(sizes):
    heights = (400, 100) if sizes == (800, 100) else sizes
    drawn = [
        result("rectangle", SQUARE, str(i), original_width=sizes[0], original_height=height)
        for i, height in enumerate(heights)
    ]
    (record,) = read(task(*drawn)).images
    assert record.relative
    assert {r.shape for _, r in record.fitted((80, 40)).regions()} == {Box(20, 10, 20, 10)}


def test_results_that_share_an_id_are_one_region():
    (region,) = regions(
        result("rectangle", SQUARE),
        result("labels", SQUARE | {"labels": ["cat", "pet"]}),
        result("choices", SQUARE | {"choices": ["occluded"]}),
        result("textarea", {"text": ["tabby"]}),
        {"type": "relation", "from_id": "r", "to_id": "r"},
    )
    assert region.label == "cat"
    assert region.attributes == {
        "choices": ["occluded"],
        "textarea": ["tabby"],
        "labels": ["cat", "pet"],
    }


@pytest.mark.parametrize("region_id", ["same", None])
def test_one_controls_results_are_never_merged(region_id):
    drawn = [result("rectangle", SQUARE | {"x": x}, region_id) for x in (0, 10, 10)]
    assert [region.shape.x for region in regions(*drawn)] == [0, 80, 80]


def test_keywords_keep_their_question_and_method():
    answers = task(
        choices("day", "rain"),
        result("taxonomy", {"taxonomy": [["Animal", "Cat"], ["Plant"]]}, "t"),
        result("textarea", {"text": ["cat, ball"]}, "k", from_name="Tags"),
        result("textarea", {"text": ["blurry"]}, "c", from_name="comment"),
        choices("x", name="ag_consensus"),
    )

    dataset = read(answers, free_text="tags")

    sets = dataset.images[0].annotations[0].keyword_sets
    assert [(s.question, s.method, s.keywords) for s in sets] == [
        ("scene", "vocabulary", {("day",), ("rain",)}),
        ("taxonomy", "hierarchy", {("Animal", "Cat"), ("Plant",)}),
        ("Tags", "free", {("cat, ball",)}),
    ]
    assert dataset.notes == (
        "text areas count as keywords only if --free-text names them: comment",
    )


def test_the_accept_choice_passes_its_region_or_the_whole_image():
    drawn = [result("rectangle", SQUARE, "a"), result("rectangle", SQUARE, "b")]
    on_b = result("choices", SQUARE | {"choices": ["OK"]}, "b")

    assert [r.accepted for r in regions(*drawn, on_b)] == [False, False]
    assert [r.accepted for r in regions(*drawn, on_b, accept_choice="ok")] == [False, True]
    (work,) = read(task(*drawn, choices("OK")), accept_choice="ok").images[0].annotations
    assert ([r.accepted for r in work.regions], work.keyword_sets) == ([True, True], ())


def test_a_bare_verdict_accepts_every_image_and_replaces_nothing():
    drawn = [result("rectangle", SQUARE, str(i), item_index=i) for i in (0, 1)]
    reviewed = task(*drawn, data={"pages": ["/a.png", "/b.png"]}, updated_at="2025")
    reviewed["annotations"] += task(choices("ok"), updated_at="2026")["annotations"]

    dataset = read(reviewed, accept_choice="ok")

    assert [[r.accepted for _, r in i.regions()] for i in dataset.images] == [[True], [True]]
    assert [len(record.annotations) for record in dataset.images] == [1, 1]


def test_ratings_and_numbers_are_keywords():
    given = task(result("rating", {"rating": 4}), result("number", {"number": 0.0}, "n"))
    (work,) = read(given).images[0].annotations
    assert {s.question: s.keywords for s in work.keyword_sets} == {
        "rating": {("4",)},
        "number": {("0",)},
    }


@pytest.mark.parametrize(
    ("kind", "value"), [("datetime", {"datetime": "2025-01-02"}), ("textarea", {"text": ["hi"]})]
)
def test_an_answer_that_is_not_read_is_named_and_is_no_blank(kind, value):
    unread = task(result(kind, value))
    dataset = read(unread)
    assert (dataset.images[0].annotations, kind in dataset.notes[0]) == ((), True)
    # Where boxes are drawn, one who draws none has seen none.
    assert len(read(unread, task(result("rectangle", SQUARE))).images[0].annotations) == 1


def test_only_a_prediction_has_confidences():
    boxes = [result("rectangle", SQUARE, "a", score=0.9), result("rectangle", SQUARE, "b")]
    given = task(*boxes) | {"predictions": [{"score": 0.6, "result": boxes}]}
    drawn, predicted = (read(given, predictions=p).images[0].regions() for p in (False, True))
    assert [region.confidence for _, region in drawn] == [None, None]
    assert [region.confidence for _, region in predicted] == [0.9, 0.6]


def test_annotators_go_by_name_then_e_mail_then_number():
    people = [
        {"id": 1, "first_name": "Ann", "last_name": "Lee", "email": "a@example.com"},
        {"id": 2, "first_name": "Bo", "email": "b@example.com"},
        {"id": 3, "first_name": "Bo", "email": "c@example.com"},
        4,
        None,
        None,
    ]
    annotations = [{"completed_by": person, "result": []} for person in people]
    (record,) = read(task() | {"annotations": annotations}).images
    assert [work.annotator for work in record.annotations] == [
        *("Ann Lee", "b@example.com", "c@example.com", "4", "unknown", "unknown 2")
    ]


@pytest.mark.parametrize(
    ("address", "name", "has_file"),
    [
        ("/data/upload/5/b7c3e8a5-img%201.jpg", "img 1.jpg", False),
        ("/storage-data/uploaded/?filepath=upload/5/b7c3e8a5-a.jpg", "a.jpg", False),
        ("/data/local-files/?d=set%20one/a.jpg", "set one/a.jpg", False),
        ("s3://bucket/set/a#1.jpg", "set/a#1.jpg", False),
        ("/tasks/3/resolve/?fileuri=czM6Ly9iL2EuanBn", "a.jpg", False),
        ("https://example.org/set/a.jpg?signature=secret", "set/a.jpg", True),
        ("file:///photos/a.jpg", "photos/a.jpg", False),
        ("http://[broken/a.jpg", "http://[broken/a.jpg", False),
    ],
)
def test_an_address_gives_a_name(address, name, has_file):
    (record,) = read(task(data={"picture": address, "ag_flagged": 1})).images
    assert (record.name, record.file is not None, record.fields) == (name, has_file, {})
    assert source_address(record) == (
        None if address.startswith(("file:", "http://[")) else address
    )


def test_different_files_of_one_name_stay_apart():
    uploads = ["/data/upload/1/11111111-a.jpg", "/data/upload/1/22222222-a.jpg"]
    web = ["https://example.org/get.jpg?n=1", "https://example.org/get.jpg?n=2"]
    names = [r.name for r in read(*(task(data={"image": a}) for a in uploads + web)).images]
    assert names[:2] == ["11111111-a.jpg", "22222222-a.jpg"]
    assert len(set(names)) == 4


@pytest.mark.parametrize(
    ("data", "keys", "expected"),
    [
        pytest.param({"link": "https://x.org/1", "scan": "/b.png"}, {}, {"b.png": 1}, id="suffix"),
        pytest.param({"mask": "/m.png", "image": "/b.png"}, {}, {"b.png": 1}, id="usual key"),
        pytest.param({"file": "b.png", "url": "s3://k/c.png"}, {}, {"c.png": 1}, id="bare name"),
        pytest.param(
            {"left": "/a.png", "right": "/b.png"},
            {"to_name": "img-right"},
            {"b.png": 1},
            id="named",
        ),
        pytest.param(
            {"pages": ["/a.png", "/b.png"]}, {"item_index": 1}, {"a.png": 0, "b.png": 1}, id="list"
        ),
        pytest.param(
            {"images": [{"url": "/a.png"}, {"url": "/b.png"}]},
            {"to_name": "page_1"},
            {"a.png": 0, "b.png": 1},
            id="repeater",
        ),
        pytest.param({"text": "no picture"}, {}, {"task 1": 1}, id="none"),
    ],
)
def test_finds_the_image_that_a_region_is_on(data, keys, expected):
    dataset = read(task(result("rectangle", SQUARE, **keys), data=data))
    assert {record.name: len(list(record.regions())) for record in dataset.images} == expected


@pytest.mark.parametrize(
    ("data", "keys", "cause"),
    [
        ({"one": "/a.png", "two": "/b.png"}, {}, "whether one or two is the image 'img'"),
        ({"pages": ["/a.png"]}, {"item_index": 4}, "region r is on an image that it lacks"),
    ],
)
def test_a_task_whose_image_is_unclear_is_a_problem(data, keys, cause):
    dataset = read(task(result("rectangle", SQUARE, **keys), data=data), task(), "stray")
    assert len(dataset.images) == 1
    assert [p.where for p in dataset.problems] == ["export.json, item 3", "export.json, task 1"]
    assert cause in dataset.problems[1].what


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["x", "id", "choices", "rle", "result"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)
WHOLE = task(
    result("rectanglelabels", SQUARE | {"rotation": 5, "rectanglelabels": ["a"]}, item_index=0),
    result("polygon", {"points": [[1, 2], [30, 4], [5, 60]]}, "p"),
    result("vector", {"vertices": [{"x": 1, "y": 2, "isBezier": False}] * 2, "closed": True}, "v"),
    result("brush", {"rle": [0, 0, 0, 16, 57, 27, 255, 0, 15, 255]}, "b"),
    result("taxonomy", {"taxonomy": [["a", "b"]]}, "t"),
    choices("day"),
    lead_time=2.0,
    completed_by={"id": 1, "email": "a@example.com"},
)
ROW = {"image": "/a.png", "id": 1, "box": [SQUARE], "pick": "a", "annotator": 1, "annotation_id": 1}


def places(value):
    """Every (container, key) within parsed JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=400)
@given(st.sampled_from([WHOLE, ROW]), st.data())
def test_any_damage_gives_sound_records_or_a_message(sound, data):
    document = [copy.deepcopy(sound), copy.deepcopy(sound)]
    for _ in range(data.draw(st.integers(1, 3))):
        spots = list(places(document))
        container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        container[key] = data.draw(junk)
    try:
        dataset = read_export(document, Path("export.json"), ReadOptions(accept_choice="ok"))
    except InputError:
        assert not is_export(document)
        return
    for record in dataset.images:
        assert isinstance(record.name, str)
        assert len({work.annotator for work in record.annotations}) == len(record.annotations)
        for _, region in record.regions():
            assert not isinstance(region.shape, Area) or np.isfinite(region.shape.bounds).all()
