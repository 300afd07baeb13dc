import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.connectors.tables import read_table
from annograde.core import Box, InputError, Invalid, Point, ReadOptions

URL = "https://bucket.example.com/a.jpg"
BOX = {"height": 30, "label": "dog", "left": 20, "top": 15, "width": 40}
SIZE = {"annotatedResult.inputImageProperties.width": 96}
SIZE |= {"annotatedResult.inputImageProperties.height": 64}


def batch(*answers, **columns):
    """One image, with a worker for each of the answers."""
    rows = [
        {"HITId": "H", "Keywords": "photo, sorting", "WorkerId": f"W{at}"}
        | {"AssignmentStatus": "Approved", "WorkTimeInSeconds": 10 + at, "Input.image_url": URL}
        | {name: cells[at] for name, cells in columns.items()}
        | {f"Answer.{k}": v if isinstance(v, str) else json.dumps(v) for k, v in answer.items()}
        for at, answer in enumerate(answers)
    ]
    text = io.StringIO()
    header = [*rows[0], "Approve", "Reject"]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def said(dataset):
    (record,) = dataset.images
    return {
        work.annotator: {s.question: {k[-1] for k in s.keywords} for s in work.keyword_sets}
        for work in record.annotations
    }


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param({"pet.labels": ["cat", "dog"]}, {"pet.labels": ["dog"]}, id="multi-select"),
        pytest.param({"pet": "cat|dog"}, {"pet": "dog"}, id="plain form"),
        pytest.param(
            {"pet.cat": True, "pet.dog": True}, {"pet.cat": False, "pet.dog": True}, id="buttons"
        ),
        pytest.param(
            {"taskAnswers": [{"pet": {"cat": True, "dog": True}}]},
            {"taskAnswers": [{"pet": {"cat": False, "dog": True}}]},
            id="not flattened",
        ),
    ],
)
def test_choices(read, first, second):
    dataset = read(batch(first, second))
    assert said(dataset) == {"W0": {"pet": {"cat", "dog"}}, "W1": {"pet": {"dog"}}}
    assert [work.seconds for work in dataset.images[0].annotations] == [10, 11]
    assert (dataset.images[0].name, dataset.notes) == (URL, ())


@pytest.mark.parametrize("flattened", [True, False])
def test_boxes(read, flattened):
    def answer(boxes):
        flat = {"annotatedResult.boundingBoxes": boxes, **SIZE}
        result = {"boundingBoxes": boxes, "inputImageProperties": {"width": 96, "height": 64}}
        return flat if flattened else {"taskAnswers": [{"annotatedResult": result}]}

    (record,) = read(batch(answer([BOX]), answer([]))).images
    assert record.size == (96, 64)
    assert [[(r.label, r.shape) for r in work.regions] for work in record.annotations] == [
        [("dog", Box(20, 15, 40, 30))],
        [],
    ]


def test_other_shapes_and_a_cell_that_is_cut_off(read):
    outline = [
        {"label": "dog", "vertices": [{"x": x, "y": y} for x, y in [(1, 2), (9, 2), (5, 8)]]}
    ]
    answer = {"a.polygons": outline, "b.polylines": outline, "c.keypoints": [{"x": 3, "y": 4}]}
    (record,) = read(batch(answer | {"annotation_data": json.dumps([BOX])[:-9]})).images
    polygon, line, point, cut = (region.shape for _, region in record.regions())
    assert (polygon.kind, polygon.bounds, line.kind) == ("polygon", (1, 2, 9, 8), "line")
    assert (point, type(cut)) == (Point(3, 4), Invalid)


def test_what_is_passed_over_is_named(read):
    answers = [{"pet.label": pet, "feedback": "nice task"} for pet in ("cat", "owl", "dog")]
    status = ["Submitted", "Rejected", "Approved"]
    text = batch(*answers, AssignmentStatus=status, WorkerId=["A", "B", "A"])
    dataset = read(text)
    assert said(dataset) == {"A": {"pet": {"dog"}}}
    assert [note.split("passed over ")[1][:20] for note in dataset.notes] == [
        "the answers feedback",
        "1 rejected assignmen",
        "1 earlier assignment",
    ]
    assert said(read(text, free_text="feedback"))["A"]["feedback"] == {"nice task"}


def test_refusals(read):
    with pytest.raises(InputError, match=r"no answer is a choice.*pngImageData"):
        read(batch({"annotatedResult.labeledImage.pngImageData": "iVBORw0KGgo="}))
    with pytest.raises(InputError, match="each task shows several images"):
        read(batch({"same": "yes"}, **{"Input.other": ["b.jpg"]}))


values = st.recursive(
    st.sampled_from([None, True, 1, 1e400, "", "a", "NA", "true"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*BOX, "vertices", "x", "y", "on"]), inner, max_size=5)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["taskAnswers", "a.boundingBoxes", "a.b", *SIZE]), values, values)
def test_any_answer_is_read_or_refused(tmp_path_factory, name, first, second):
    path = tmp_path_factory.getbasetemp() / "batch.csv"
    path.write_text(batch({name: first}, {name: second}), newline="")
    with suppress(InputError):
        (record,) = read_table(path, ReadOptions()).images
        assert {work.annotator for work in record.annotations} <= {"W0", "W1"}
