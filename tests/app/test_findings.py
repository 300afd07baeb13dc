import json

import pandas as pd
import pytest

import annograde
from annograde._engine.run import run
from annograde._engine.settings import ScoreSettings
from annograde.core import Finding
from support.command import annograde_command
from support.datasets import grown, write_boxes
from support.scenes import outline, write_coco

COLUMNS = ["image", "region_id", "annotator", "label", "kind", "confidence", "flagged"]
COLUMNS += ["suggested_label", "x", "y", "width", "height", "detail", "decision", "drawn"]


@pytest.fixture
def coco(tmp_path):
    return write_boxes(tmp_path, range(3), lambda box, n: {"bbox": grown(box, 9 * (n == 5))})


def test_the_table_names_the_region_and_suggests_its_box(coco):
    result = annograde.score(coco, workers=0)
    findings, regions = result.findings, result.regions
    assert list(findings.columns) == COLUMNS
    assert findings["confidence"].is_monotonic_decreasing
    assert findings["confidence"].min() >= 0.02
    (row,) = findings[findings["flagged"]].itertuples()
    assert (row.image, row.region_id, row.kind, row.detail) == (
        "1.png",
        "5",
        "misplaced",
        "too loose",
    )
    drawn = regions.set_index("region_id").loc["5"]
    assert (row.x, row.width) == pytest.approx((drawn["x"] + 9, drawn["width"] - 18), abs=3)
    assert drawn["area"] == drawn["width"] * drawn["height"]
    assert regions["region_id"][regions["grade"] != "good"].tolist() == ["5"]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_the_file_holds_the_table_and_can_be_written_again(coco, suffix):
    path = coco.parent / f"findings.{suffix}"
    for _ in range(2):
        result = annograde.score(coco.parent, findings=path, workers=0)
    table = getattr(pd, f"read_{suffix}")(path)
    assert list(table.columns) == COLUMNS
    assert table["flagged"].tolist() == result.findings["flagged"].tolist()


def test_without_findings_the_table_has_its_columns(tmp_path):
    result = annograde.score(write_coco(tmp_path, {"a.png": [outline()]}), scorers="size")
    assert (list(result.findings.columns), len(result.findings)) == (COLUMNS, 0)


def test_a_new_check_needs_no_other_code(coco):
    def mine(evidence):
        yield Finding("no_object", 0.9, "nothing there", 2, 0)
        yield "a note"

    done = run(annograde.score(coco).dataset, ScoreSettings(checks=(mine,)))
    region = done.images[2].regions[0]
    assert (region.grade, region.reason) == ("poor", "nothing there")
    assert [image.fields["flagged"] for image in done.images] == [0, 0, 1]
    assert done.dataset.notes[-1] == "a note"


def test_a_users_scorer_named_area_keeps_its_column(coco):
    table = annograde.score(coco, scorers={"area": lambda pixels, shape: 7}).regions
    assert set(table["area"]) == {7}


def test_the_summary_leads_with_the_datasets_findings(tmp_path):
    coco = write_boxes(tmp_path, range(10), lambda box, n: n < 4 and {"bbox": grown(box, 9)})
    lines = annograde_command("score", coco).stdout.splitlines()
    assert lines[2:4] == [
        "empty_images: check that the work is complete",
        "  9 of 10 images (90%) have nothing drawn",
    ]


def test_what_lies_outside_the_frame_bounds_the_quality_and_fails_the_gate(tmp_path):
    def corners(box, _):
        return {"bbox": [*box[:2], box[0] + box[2], box[1] + box[3]]}

    coco = write_boxes(tmp_path, range(3), corners)
    table = annograde.score(coco, workers=0).regions
    outside = table[table["reason"].isin(["mostly outside the frame"])]
    assert len(outside)
    assert (outside["quality"] < 0.5).all()
    done = annograde_command("score", coco, "--fail-under", 0.75)
    assert (done.returncode, "misses --fail-under" in done.stderr) == (1, True)


def test_an_unusable_region_counts_as_nothing(tmp_path):
    coco = write_coco(tmp_path, {"a.png": [outline(), {"bbox": [900, 900, 20, 20]}]})
    result = annograde.score(coco, workers=0)
    assert result.mean_quality == pytest.approx(result.regions["quality"][0] / 2)
    assert result.per_image["quality_min"][0] == 0


@pytest.mark.parametrize(
    ("entries", "why"),
    [([], "the source has none"), ([{"bbox": [5, 5, 90, 90], "iscrowd": 1}], "1 marked as crowds")],
    ids=["none", "crowds"],
)
def test_a_run_that_scores_nothing_says_why_and_fails(tmp_path, entries, why):
    done = annograde_command("score", write_coco(tmp_path, {"a.png": entries}))
    assert (done.returncode, done.stderr) == (1, f"no region was scored: {why}\n")


def test_a_wrong_class_among_three_annotators_is_not_good(tmp_path):
    names = {"Ann": 1, "Bob": 1, "Cy": 2}
    entries = [
        {"segmentation": outline(), "annotator": n, "category_id": c} for n, c in names.items()
    ]
    coco = write_coco(tmp_path, {"a.png": entries})
    document = json.loads(coco.read_text())
    document["categories"].append({"id": 2, "name": "ring"})
    coco.write_text(json.dumps(document))
    result = annograde.score(coco, workers=0)
    assert result.regions["grade"].tolist() == ["good", "good", "poor"]
    (row,) = result.findings.query("flagged").itertuples()
    assert (row.annotator, row.kind, row.suggested_label) == ("Cy", "wrong_class", "disc")
    assert result.per_image["flagged"][0] == 1
