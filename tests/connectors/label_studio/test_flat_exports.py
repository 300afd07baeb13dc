"""Reading JSON-MIN and CSV, which do not say what their columns hold."""

import json
from pathlib import Path

import pytest

from annograde.connectors.label_studio import is_csv_export, read_csv_export, read_export
from annograde.core import Box, InputError, ReadOptions

BOX = {"x": 10, "y": 20, "width": 30, "height": 40, "original_width": 200, "original_height": 100}


def row(task, annotator, data=None, **answers):
    image = {"image": f"/data/upload/1/0000000{task % 10}-{task}.jpg", **(data or {})}
    return image | {"id": task, **answers, "annotator": annotator, "annotation_id": task * 10}


def from_json(rows, **options):
    return read_export(rows, Path("min.json"), ReadOptions.of(**options))


def from_csv(rows, **options):
    """As the server writes it: columns in alphabetical order, and JSON in cells."""
    header = sorted({name for each in rows for name in each})
    cells = [
        [
            value if isinstance(value := each.get(name, ""), str) else json.dumps(value)
            for name in header
        ]
        for each in rows
    ]
    assert is_csv_export(header)
    return read_csv_export([header, *cells], Path("export.csv"), ReadOptions.of(**options))


def answers(dataset):
    return {
        (record.name, work.annotator, answer.question): {"/".join(k) for k in answer.keywords}
        for record in dataset.images
        for work in record.annotations
        for answer in work.keyword_sets
    }


both = pytest.mark.parametrize("read", [from_json, from_csv])


@both
def test_rows_of_one_task_are_its_annotators(read):
    tree = [{"taxonomy": [["Animal", "Cat"]]}]
    rows = [
        row(1, 1, scene="day", kind=tree, lead_time=3.5),
        row(1, 2, scene={"choices": ["day", "rain"]}),
        row(2, "") | {"annotation_id": ""},
    ]

    dataset = read(rows)

    assert answers(dataset) == {
        ("1.jpg", "1", "scene"): {"day"},
        ("1.jpg", "1", "kind"): {"Animal/Cat"},
        ("1.jpg", "2", "scene"): {"day", "rain"},
        ("1.jpg", "2", "kind"): set(),
    }
    assert [[a.seconds for a in r.annotations] for r in dataset.images] == [[3.5, None], []]


@both
def test_a_shape_and_its_label_are_joined_by_their_geometry(read):
    shapes = [BOX, BOX | {"x": 50}]
    labels = [BOX | {"x": 50, "labels": ["b"]}, BOX | {"labels": ["a"]}]

    dataset = read([row(1, 1, bbox=shapes, label=labels, words=["one", "two"])])

    found = {region.label: region.shape for _, region in dataset.images[0].regions()}
    assert found == {"a": Box(20, 20, 60, 40), "b": Box(100, 20, 60, 40)}
    assert answers(dataset) == {}


@both
def test_prose_is_no_choice_unless_named(read):
    rows = [row(i, 1, pick="ab"[i % 2], remark="fine", tags=f"word{i}") for i in range(1, 13)]

    assert {question for _, _, question in answers(read(rows))} == {"pick"}
    assert answers(read(rows, free_text="tags"))["3.jpg", "1", "tags"] == {"word3"}


def test_json_min_tells_task_data_from_answers_by_their_order():
    dataset = from_json([row(1, 1, {"site": "north", "ag_flagged": 1}, scene="day")])
    assert (list(answers(dataset)), dataset.images[0].fields) == (
        [("1.jpg", "1", "scene")],
        {"site": "north"},
    )


def test_csv_says_what_it_took_for_choices_and_can_be_told():
    rows = [row(task, 1, {"site": "north"}, scene="day") for task in (1, 2)]

    assert "choices on the whole image: scene, site" in from_csv(rows).notes[0]
    told = from_csv(rows, keyword_column="Scene")
    assert {question for _, _, question in answers(told)} == {"scene"}
    assert told.images[0].fields == {"site": "north"}


@both
def test_ratings_are_read_and_a_comparison_is_named(read):
    dataset = read([row(1, 1, sharp=[{"rating": 4}], better=[{"selected": "left"}])])
    assert answers(dataset) == {("1.jpg", "1", "sharp"): {"4"}}
    assert dataset.notes == ("passed over results of a kind that is not read: better (selected)",)


@pytest.mark.parametrize(
    "added",
    [
        ["Total", "2", "7", "11", "", "2,5", ""],
        ["Total", "2", "", "", "", "2,5", ""],
        ["checked by us", "", "", "", "", "", ""],
    ],
)
def test_csv_as_a_spreadsheet_leaves_it(added):
    rows = [
        ["image", "ID", "Annotator", "Annotation Id", "Created At", "Lead Time", "texture"],
        ["/a.jpg", "1.0", "3.0", "5.0", "02/01/2025 10:00", "2,5", "rough"],
        ["/a.jpg", "1", "4", "6", "02/01/2025 11:00", "", "smooth"],
        added,
    ]
    assert is_csv_export(rows[0])

    dataset = read_csv_export(rows, Path("export.csv"), ReadOptions())

    assert [[(a.annotator, a.seconds) for a in r.annotations] for r in dataset.images] == [
        [("3", 2.5), ("4", None)]
    ]
    assert answers(dataset)["a.jpg", "3", "texture"] == {"rough"}
    assert dataset.notes[-1] == f"export.csv: passed over 1 row of no task, such as '{added[0]}'"


def test_a_cell_that_a_spreadsheet_cut_off_costs_its_row():
    dataset = from_csv([row(1, 1, box=[BOX]), row(2, 1, box=json.dumps([BOX])[:30])])
    assert [record.name for record in dataset.images] == ["1.jpg"]
    assert [problem.where for problem in dataset.problems] == ["export.csv, task 2"]


@both
def test_predictions_are_not_in_them(read):
    with pytest.raises(InputError, match="holds no predictions"):
        read([row(1, 1)], predictions=True)
