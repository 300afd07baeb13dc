"""Tasks for sending rejects back."""

import json

import numpy as np

from annograde.connectors.label_studio import LabelStudioProject, label_config, to_task
from annograde.core import (
    Annotation,
    Box,
    Ellipse,
    ImageRecord,
    ImageResult,
    Invalid,
    KeywordSet,
    Line,
    Mask,
    Point,
    Polygon,
    ReadOptions,
    Region,
    RegionResult,
    Window,
    rasterise,
)
from support.browser import chromium_page
from support.scenes import SIZE, outline

HOLED = Polygon.from_parts([[Box(10, 10, 60, 60).outline, Box(30, 30, 10, 10).outline]])
AREAS = [
    Box(20, 30, 50, 40, rotation=25),
    Ellipse(120, 80, 40, 20, rotation=70),
    outline(),
    HOLED,
    Mask.from_bits(np.eye(40)),
]
OTHERS = [Point(5, 6), Line(np.array([[1.0, 2.0], [30.0, 40.0]]))]
KEYWORDS = (
    KeywordSet("scene", frozenset({("day",), ("<rain> & co",)})),
    KeywordSet("image", frozenset({("Animal", "Cat")}), "hierarchy"),
)


def rejected():
    shapes = [*AREAS, *OTHERS, Invalid("unreadable")]
    work = Annotation("Ann", tuple(Region("same", s, 'a "b" <c>') for s in shapes), KEYWORDS)
    results = tuple(
        RegionResult(work, r, {"quality": 0.25}, "poor", "too loose") for r in work.regions
    )
    record = ImageRecord("a.png", (work,), size=SIZE, fields={"site": "north"})
    return ImageResult(record, results, {"quality_min": 0.25, "flagged": 8})


def test_a_task_says_why_it_was_rejected():
    task = json.loads(json.dumps(to_task(rejected(), "s3://b/a.png")))

    assert task["data"] == {
        "image": "s3://b/a.png",
        "site": "north",
        "ag_quality_min": 0.25,
        "ag_flagged": 8,
        "ag_worst": 'too loose: a "b" <c> at left (same) by Ann; 7 more flagged',
    }
    last = task["annotations"][0]["result"][-1]
    assert (last["score"], last["meta"]) == (0.25, {"text": ["drawn by Ann: too loose"]})


def test_every_shape_survives_the_real_server_and_its_editor(label_studio):
    project = label_studio.project(label_config([to_task(rejected(), "")]))
    (task,) = project.add(to_task(rejected(), project.image()))

    with chromium_page() as page:
        label_studio.log_in(page)
        page.goto(f"{project.address}?task={task}")
        page.wait_for_function(
            "() => window.Htx?.annotationStore.selected?.objects[0].imageIsLoaded"
        )
        page.get_by_text("<rain> & co").click()
        page.get_by_text("<rain> & co").click()
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            page.get_by_role("button", name="submit").click()

    (record,) = LabelStudioProject(project.address, ReadOptions()).pull().images
    (work,) = record.annotations
    assert project.tasks()[task]["annotations"][0]["result"][0]["origin"] == "manual"
    assert [r.label for r in work.regions] == ['a "b" <c>'] * 7
    window = Window(0, 0, *SIZE)
    for sent, back in zip(AREAS, work.regions, strict=False):
        assert (rasterise(back.shape, window) == rasterise(sent, window)).all(), sent.kind
    assert [r.shape.bounds for r in work.regions[5:]] == [shape.bounds for shape in OTHERS]
    assert {s.keywords for s in work.keyword_sets} == {s.keywords for s in KEYWORDS}
