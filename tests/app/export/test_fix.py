import json
from dataclasses import replace

import pytest

import annograde
from annograde.core import Box, Decision, Finding, InputError
from support.decisions import decisions_file, with_findings, written_boxes
from support.files import tree, with_qualities, written_ids
from support.scenes import outline, write_coco

BOXES = [[10 + 50 * at, 10, 30, 30] for at in range(4)]
FOUR = {"a.png": [{"bbox": box, "q": 0.5} for box in BOXES]}
AS_DRAWN = {number: ("disc", box) for number, box in enumerate(BOXES, 1)}
SURE = (
    Finding("no_object", 0.99, "", 0, 0),
    Finding("wrong_class", 0.99, "", 0, 1, suggested_label="ring"),
    Finding("misplaced", 0.99, "", 0, 2, suggestion=Box(115, 15, 30, 30)),
    Finding("missing", 0.99, "", 0, suggested_label="ring", suggestion=Box(10, 100, 30, 30)),
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(tmp_path, out):
    def run(findings, images=FOUR, **options):
        found = with_findings(with_qualities(tmp_path / "in", images), *findings)
        return annograde.export(found, **{"format": "coco", "out": out, "fix": True} | options)

    return run


def test_each_kind_of_sure_finding_is_corrected_and_a_dry_run_says_the_same(export, out):
    rehearsed = export(SURE, dry_run=True)
    assert not out.exists()
    result = export(SURE)
    assert written_boxes(out) == {
        2: ("ring", BOXES[1]),
        3: ("disc", [115, 15, 30, 30]),
        4: ("disc", BOXES[3]),
        5: ("ring", [10, 100, 30, 30]),
    }
    assert result.corrected == rehearsed.corrected
    assert result.summary().endswith("Corrections: 1 removed, 1 relabelled, 1 moved, 1 added.")
    assert result.corrections["box_after"].tolist()[2] == (115, 15, 30, 30)
    manifest = json.loads((out / "manifest.json").read_text())
    assert {(c["by"], c["confidence"]) for c in manifest["corrections"]} == {("fix", 0.99)}
    assert [e["reason"] for e in manifest["exclusions"]] == ["--fix: no_object"]
    assert (manifest["format_version"], manifest["settings"]["fix"]) == (1, True)


@pytest.mark.parametrize("doubt", [{"confidence": 0.5}, {"rough": True}, {"settled": True}])
def test_what_is_not_sure_stays_as_drawn(export, out, doubt):
    export([replace(finding, **doubt) for finding in SURE])
    assert written_boxes(out) == AS_DRAWN


def test_nothing_is_corrected_unasked(export, out):
    export(SURE, fix=False)
    assert written_boxes(out) == AS_DRAWN


def test_decisions_outrank_it(export, out, tmp_path):
    rows = [{"image": "a.png", "region_id": number, "decision": "fine"} for number in (1, 2, 3)]
    rows.append({"image": "a.png", "decision": "fine", "x": 12, "y": 98, "width": 30, "height": 30})
    export(SURE, decisions=decisions_file(tmp_path, *rows))
    assert written_boxes(out) == AS_DRAWN


def test_decisions_that_came_with_the_source_need_no_file(tmp_path, out):
    scores = with_findings(with_qualities(tmp_path / "in", FOUR), *SURE)
    (image,) = scores.images
    marks = [Decision("fine"), Decision("drop"), Decision("fix", suggested_label="ring")]
    regions = [
        replace(result, region=replace(result.region, decisions=(mark,)))
        for result, mark in zip(image.regions, marks, strict=False)
    ]
    record = replace(image.record, decisions=(Decision("fine", "missing"),))
    marked = replace(scores, images=(replace(image, record=record, regions=tuple(regions)),))
    annograde.export(marked, format="coco", out=out, fix=True)
    assert written_boxes(out) == {1: ("disc", BOXES[0]), 3: ("ring", BOXES[2])}


def test_it_never_draws_an_object_twice(export, out):
    onto_another = Finding("misplaced", 0.99, "", 0, 0, suggestion=Box(*BOXES[1]))
    also_missing = replace(SURE[3], suggested_label="disc", suggestion=Box(117, 15, 30, 30))
    export([onto_another, SURE[2], also_missing])
    assert written_boxes(out) == AS_DRAWN | {3: ("disc", [115, 15, 30, 30])}


def test_it_does_not_bring_back_what_a_reviewer_dropped(export, out, tmp_path):
    file = decisions_file(tmp_path, {"image": "a.png", "region_id": 1, "decision": "drop"})
    export([replace(SURE[3], suggested_label="disc", suggestion=Box(*BOXES[0]))], decisions=file)
    assert written_ids(out) == {"a.png": [2, 3, 4]}


def test_a_duplicate_goes_and_its_original_stays(tmp_path, out):
    source = write_coco(tmp_path / "in", {"a.png": [outline(), outline()]})
    annograde.export(annograde.score(source, workers=0), format="coco", out=out, fix=True)
    assert written_ids(out) == {"a.png": [1]}


def test_val_changes_only_by_a_decision(tmp_path, out):
    for split in ("train", "val"):
        write_coco(tmp_path / "in" / split, {f"{split}.png": [{"bbox": BOXES[0]}] * 3})
    scores = annograde.score(tmp_path / "in", scorers="size", workers=0)
    file = decisions_file(tmp_path, {"image": "val.png", "region_id": 3, "decision": "drop"})
    result = annograde.export(scores, format="coco", out=out, fix=True, decisions=file)
    assert written_ids(out / "train") | written_ids(out / "val") == {
        "train.png": [1],
        "val.png": [1, 2],
    }
    assert any("in the source's val and test" in note for note in result.notes)


@pytest.mark.parametrize(
    ("form", "added"), [("yolo", 1), ("coco", 0), ("yolo-seg", 0), ("masks", 0)]
)
def test_it_says_where_a_format_needs_an_outline(export, form, added):
    missing = replace(SURE[3], suggested_label="disc")
    result = export([missing], {"a.png": [outline()]}, format=form)
    assert len(result.corrected) == added
    assert any(f"{form} needs an outline" in note for note in result.notes) != added


def test_keywords_are_corrected(tmp_path, out):
    source = tree(tmp_path, {"k.csv": "image,keyword\na,cat\nb,dog\nc,dog\n"}) / "k.csv"
    wrong = Finding("wrong_class", 0.99, "", 1, label="dog", suggested_label="cat")
    found = with_findings(
        annograde.score(source, workers=0), wrong, replace(wrong, image=2, confidence=0.3)
    )
    result = annograde.export(found, format="keywords", out=out, fix=True)
    assert result.by_label.to_numpy().tolist() == [["cat", 2, 0], ["dog", 1, 0]]


def test_the_filters_say_what_they_cost_by_size(export):
    sides = {10: 0.1, 20: 0.9, 31: 0.1, 32: 0.9, 100: 0.9}
    images = {"a.png": [{"bbox": [side, 5, side, side], "q": q} for side, q in sides.items()]}
    result = export([], images, min_quality=0.5, drop="region")
    assert list(result.sizes.values()) == [(1, 2), (1, 0), (1, 0)]
    assert not export([], images).sizes


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"format": "label-studio"}, "sends tasks back as drawn"),
        ({"model": "folder"}, "not audited again"),
        ({"fix": False, "detections": "d.json"}, "serve only --fix"),
    ],
)
def test_options_that_would_do_nothing_are_refused(export, options, why):
    with pytest.raises(InputError, match=why):
        export([], **options)
