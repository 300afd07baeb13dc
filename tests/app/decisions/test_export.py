import json

import pytest

import annograde
from annograde.core import Box, Finding, Polygon, iou
from support.command import annograde_command
from support.decisions import decisions_file, with_findings, written_boxes
from support.files import coco, listing, pull, regions_of, tree, with_qualities, written_ids
from support.scenes import OBJECT, outline, write_coco

LEFT, RIGHT = [10, 10, 30, 30], [100, 10, 30, 30]
TWO = {"a.png": [{"bbox": LEFT, "q": 0.2}, {"bbox": RIGHT, "q": 0.3}], "b.png": []}
ELSEWHERE = {"x": 50, "y": 60, "width": 20, "height": 25}


def on(region, decision, **cells):
    return {"image": "a.png", "region_id": region, "decision": decision} | cells


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(tmp_path, out):
    def run(*rows, images=TWO, **options):
        scores = with_qualities(tmp_path / "in", images)
        given = {"format": "coco", "out": out, "decisions": decisions_file(tmp_path, *rows)}
        return annograde.export(scores, **given | options)

    return run


@pytest.mark.parametrize("drop", ["image", "region"])
def test_fine_keeps_a_region_whatever_the_filters_say(export, out, drop):
    result = export(on(1, "fine"), min_quality=0.9, keep=lambda _: False, drop=drop)
    assert written_ids(out) == {"a.png": [1], "b.png": []}
    assert any("a reviewer's regions keep 1 image" in n for n in result.notes) == (drop == "image")


def test_drop_leaves_out_a_region_or_else_its_image(export, out):
    result = export(on(1, "drop"), {"image": "b.png", "decision": "drop"})
    assert written_ids(out) == {"a.png": [2]}
    assert result.exclusions["reason"].tolist() == ["dropped by a reviewer"] * 2
    assert result.summary().endswith("Corrections: 1 removed, 1 image left out.")


def test_fix_takes_the_suggestion_as_edited_and_the_manifest_has_before_and_after(export, out):
    result = export(
        on(1, "fix", kind="wrong_class", suggested_label="RING"),
        on(1, "fix", kind="misplaced", **ELSEWHERE),
        on(2, "fix", kind="no_object"),
        on("", "fix", kind="missing", suggested_label="square", x=5, y=99, width=9, height=9),
        min_quality=0.9,
    )
    assert written_boxes(out) == {1: ("ring", [50, 60, 20, 25]), 3: ("square", [5, 99, 9, 9])}
    manifest = json.loads((out / "manifest.json").read_text())
    assert manifest["classes"] == {"disc": 1, "ring": 2, "square": 3}
    assert result.notes == ("the decisions bring in classes that the source lacks: square",)
    removed, relabelled, moved, added = manifest["corrections"]
    assert moved == {
        **{"image": "a.png", "action": "moved", "by": "decision", "kind": "misplaced"},
        **{"region_id": "1", "annotator": "unknown"},
        "before": {"label": "ring", "shape": "box", "box": LEFT},
        "after": {"label": "ring", "shape": "box", "box": [50, 60, 20, 25]},
    }
    assert (relabelled["before"]["label"], relabelled["after"]["label"]) == ("disc", "ring")
    assert ("after" in removed, "before" in added, added["region_id"]) == (False, False, "3")


@pytest.mark.parametrize(
    ("row", "why"),
    [
        (on(1, "drop", label="ring"), "the region has changed since"),
        (on(1, "drop", drawn="box 10 10 31 30"), "the region has changed since"),
        (on(1, "drop", annotator="bo"), "the region has changed since"),
        (on(9, "drop", drawn="box 10 10 30 30"), "the region is no longer there"),
        (on(1, "drop", image="old/a.png"), "the source has no such image"),
        (on(1, "drop", kind="duplicate"), "no longer a duplicate"),
        (on("", "drop", kind="leak", drawn="2 of 2"), "the images of this name have changed"),
        (on("", "drop", kind="wrong_class", label="disc"), "it names no region"),
        (on(1, "fix", kind="misplaced"), "no suggestion"),
        (on(1, "fix", x=900, y=0, width=5, height=5), "outside the image"),
        (on("", "fix", kind="missing", **ELSEWHERE), "no suggestion"),
        (on("", "drop", kind="missing", x=10, y=11, width=30, height=30), "has been drawn since"),
        ({"kind": "coordinates", "decision": "fix"}, "needs a change to the source"),
    ],
)
def test_a_decision_that_no_longer_fits_is_reported_and_not_applied(export, out, row, why):
    result = export(row)
    assert written_boxes(out) == {1: ("disc", LEFT), 2: ("disc", RIGHT)}
    (line,) = json.loads((out / "manifest.json").read_text())["unapplied"]
    assert line.startswith("decisions.csv, row 2")
    assert why in line
    assert (result.notes, result.problems) == ((f"not applied: {line}",), ())


@pytest.mark.parametrize(
    ("row", "why"),
    [
        (on(1, "ok"), "'ok' is no decision"),
        (on(1, "fix", suggested_label="rings"), "did you mean 'ring'?"),
        (on(1, "fix", suggested_label="02-Jan"), "is no label of the source"),
        (on(1, "fix", x=1, y=2, width=3), "must be four numbers"),
        (on("", "drop", kind="misplaced"), "needs its region_id"),
        (on("", "drop", image=""), "names no image"),
    ],
)
def test_a_row_that_cannot_be_understood_costs_only_itself(export, out, row, why):
    (problem,) = export(row, on(2, "drop")).problems
    assert why in problem.what
    assert written_boxes(out) == {1: ("disc", LEFT)}


def test_a_later_file_outranks_an_earlier(export, out, tmp_path):
    first = decisions_file(tmp_path, on(1, "drop"), on(2, "drop"), name="first.csv")
    export(on(1, "fine"), decisions=[first, tmp_path / "decisions.csv"])
    assert written_ids(out)["a.png"] == [1]


def test_similar_classes_are_merged_and_keep_their_ids(export, out):
    merge = {"kind": "similar_classes", "label": "disc", "suggested_label": "ring"}
    export(merge | {"decision": "fix"})
    assert written_boxes(out) == {1: ("ring", LEFT), 2: ("ring", RIGHT)}


def test_a_typed_box_mends_a_shape_that_cannot_be_used(export, out):
    export(on(1, "fix", kind="malformed", **ELSEWHERE), images={"a.png": [{"bbox": [1, 2]}]})
    assert written_boxes(out) == {1: ("disc", [50, 60, 20, 25])}


def test_a_box_never_stands_for_an_outline_in_a_format_of_outlines(export):
    rows = on(1, "fix", **ELSEWHERE), on("", "fix", suggested_label="disc", **ELSEWHERE | {"y": 5})
    result = export(*rows, images={"a.png": [outline()]}, format="masks")
    assert [p.what for p in result.unapplied] == [
        "masks needs an outline, and there is only a box"
    ] * 2
    assert not result.corrected
    result = export(*rows, images={"a.png": [outline()]}, format="yolo", split="100")
    assert result.corrections["action"].tolist() == ["moved", "added"]


def test_an_unedited_box_means_the_outline_that_was_suggested(tmp_path, out):
    source = write_coco(tmp_path, {"a.png": [outline(grow=1.4)]})
    table = annograde.score(source, workers=0).findings.assign(decision="fix")
    table.to_csv(tmp_path / "d.csv")
    annograde.export(source, format="coco", out=out, decisions=tmp_path / "d.csv", workers=0)
    (region,) = regions_of(pull(out))
    assert iou(region.shape, OBJECT) > 0.85


def test_a_dropped_region_leaves_its_object_to_the_other_annotators(tmp_path, out):
    def work(*boxes):
        return coco("a.png", annotations=[{"bbox": box} for box in ([60, 5, 30, 30], *boxes)])

    files = {
        "a.png": 9,
        "ann.json": work(LEFT),
        "bo.json": work([12, 10, 30, 30]),
        "cy.json": work(),
    }
    source = tree(tmp_path / "in", files)
    for dropped, stays in (("ann", [12, 10, 30, 30]), ("bo", LEFT)):
        file = decisions_file(tmp_path, on(2, "drop", annotator=dropped))
        options = {"decisions": file, "files_are": "annotators", "workers": 0}
        annograde.export(source, format="coco", out=out, **options)
        assert sorted(box for _, box in written_boxes(out).values()) == [stays, [60, 5, 30, 30]]


def test_a_suggestion_in_pixels_reaches_a_source_of_fractions(tmp_path, out):
    files = {"images/a.png": 9, "labels/a.txt": "0 .2 .4 .2 .4\n", "classes.txt": "cat\n"}
    scores = annograde.score(tree(tmp_path / "in", files), scorers="size", workers=0)
    moved = Finding("misplaced", 0.9, "shifted", 0, 0, suggestion=Box(40, 5, 20, 30))
    with_findings(scores, moved).findings.assign(decision="fix").to_csv(tmp_path / "d.csv")
    options = {"format": "coco", "out": out, "decisions": tmp_path / "d.csv", "workers": 0}
    annograde.export(tmp_path / "in", **options)
    assert written_boxes(out) == {1: ("cat", [40, 5, 20, 30])}


def test_of_two_images_of_one_name_only_the_leaked_copy_goes(tmp_path, out):
    for split in ("train", "val"):
        write_coco(tmp_path / "in" / split, {"a.png": [{"bbox": LEFT}]})
    table = annograde.score(tmp_path / "in", scorers="size", workers=0).findings
    table[table.kind == "leak"].assign(decision="fix").to_csv(tmp_path / "d.csv")
    result = annograde.export(
        tmp_path / "in", format="coco", out=out, decisions=tmp_path / "d.csv", workers=0
    )
    assert result.splits == {"train": 1}


def test_an_outline_that_was_edited_within_its_bounds_has_changed(tmp_path, out):
    def source(dent):
        shape = Polygon.from_rings([10, 10, 60, 10, 60, 60, 35, dent, 10, 60])
        return write_coco(tmp_path / "in", {"a.png": [shape]})

    scores = annograde.score(source(40), scorers="size", workers=0)
    table = with_findings(scores, Finding("no_object", 0.9, "", 0, 0)).findings
    table.assign(decision="drop").to_csv(tmp_path / "d.csv")
    options = {"format": "coco", "dry_run": True, "decisions": tmp_path / "d.csv", "workers": 0}
    kept = [annograde.export(source(dent), **options).regions_kept for dent in (40, 40.001, 42)]
    assert kept == [0, 0, 1]


def test_keywords_are_replaced_removed_and_added(tmp_path, out):
    rows = "a,tags,cat\na,tags,dog\nb,tags,cat\nc,tags,cow\na,light,day\nb,light,night\n"
    source = tree(tmp_path, {"k.csv": f"image,question,keyword\n{rows}"}) / "k.csv"
    edits = [("a", "dog", ""), ("a", "day", "night"), ("b", "", "cow"), ("b", "dog", "cat")]
    file = decisions_file(
        tmp_path,
        *(
            {"image": i, "label": old, "suggested_label": new, "decision": "fix"}
            for i, old, new in edits
        ),
        {"image": "c", "label": "cow", "decision": "drop"},
    )
    result = annograde.export(source, format="keywords", out=out, decisions=file)
    assert sorted((out / "keywords.csv").read_text().split()[1:]) == [
        *("a,light,night,", "a,tags,cat,", "b,light,night,", "b,tags,cat,", "b,tags,cow,")
    ]
    actions = ["removed", "relabelled", "added", "image left out"]
    assert (result.corrections["action"].tolist(), len(result.unapplied)) == (actions, 1)


def test_the_command_follows_a_file_that_lies_among_the_annotations(tmp_path, out):
    write_coco(tmp_path / "in", {"a.png": [{"bbox": LEFT}, {"bbox": RIGHT}]})
    file = decisions_file(tmp_path / "in", on(1, "drop", label="disc"), on(7, "fine"))
    before = listing(tmp_path / "in")
    options = ("--format", "coco", "--out", out, "--decisions", file, "--workers", 0)
    done = annograde_command("export", tmp_path / "in", *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Corrections: 1 removed." in done.stdout
    assert "not applied: decisions.csv, row 3 (a.png, region 7): the region is no" in done.stdout
    assert (written_ids(out), listing(tmp_path / "in")) == ({"a.png": [2]}, before)
