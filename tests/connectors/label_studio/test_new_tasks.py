"""Tasks for sending rejects back."""

import json

import numpy as np
import pytest

from annograde.connectors.label_studio import Form, LabelStudioProject, to_task
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Ellipse,
    Finding,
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
from support.label_studio import open_task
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
LOOSE = Finding("misplaced", 0.9, "too loose")


def rejected():
    shapes = [*AREAS, *OTHERS, Invalid("unreadable")]
    work = Annotation("Ann", tuple(Region("same", s, 'a "b" <c>') for s in shapes), KEYWORDS)
    results = tuple(
        RegionResult(work, r, {"quality": 0.25}, "poor", "too loose", findings=(LOOSE,))
        for r in work.regions
    )
    record = ImageRecord("a.png", (work,), size=SIZE, fields={"site": "north"})
    return ImageResult(record, results, {"quality_min": 0.25, "flagged": 8})


FORM = Form.of(Dataset((rejected().record,)))
TOOLS = ("rectangle", "ellipse", "polygon", "brush", "keypoint", "vector")


def test_a_task_says_why_it_was_rejected():
    task = json.loads(json.dumps(to_task(rejected(), "s3://b/a.png", FORM)))

    assert task["data"] == {
        "image": "s3://b/a.png",
        "site": "north",
        "ag_quality_min": 0.25,
        "ag_flagged": 8,
        "ag_priority": pytest.approx(0.9, abs=0.01),
        "ag_worst": 'too loose: a "b" <c> at left (same) by Ann; 7 more flagged',
    }
    note = {"text": ["drawn by Ann: too loose"], "ag_author": "Ann"}
    last = task["annotations"][0]["result"][-1]
    assert (last["score"], last["meta"]) == (0.25, note)


def test_every_shape_survives_the_real_server_and_its_editor(label_studio):
    project = label_studio.project(FORM.xml(TOOLS))
    (task,) = project.add(to_task(rejected(), project.image(), FORM))

    with chromium_page() as page:
        label_studio.log_in(page)
        open_task(page, project, task)
        page.get_by_text("<rain> & co").click()
        page.get_by_text("<rain> & co").click()
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            page.get_by_role("button", name="submit").click()

    (record,) = LabelStudioProject(project.address, ReadOptions()).pull().images
    (work,) = record.annotations
    assert project.tasks()[task]["annotations"][0]["result"][0]["origin"] == "manual"
    assert work.annotator == "Ann"
    assert [r.label for r in work.regions] == ['a "b" <c>'] * 7
    window = Window(0, 0, *SIZE)
    for sent, back in zip(AREAS, work.regions, strict=False):
        assert (rasterise(back.shape, window) == rasterise(sent, window)).all(), sent.kind
    assert [r.shape.bounds for r in work.regions[5:]] == [shape.bounds for shape in OTHERS]
    assert {s.keywords for s in work.keyword_sets} == {s.keywords for s in KEYWORDS}
