"""Among several annotators, an export writes what most of them drew."""

import json

import pytest

import annograde
from support.files import pull, regions_of, with_qualities

RING = {"category_id": 2}


def box(annotator, x, q=0.8, **keys):
    return {"bbox": [x, 10, 30, 30], "annotator": annotator, "q": q} | keys


# Cy draws best, but calls the first disc a ring and adds a box on the background.
CARELESS = [
    *(box(name, x) for name in ("ann", "bob") for x in (10, 60)),
    *(box("cy", 11, 0.95, **RING), box("cy", 61, 0.95), box("cy", 150)),
]


@pytest.fixture
def export(tmp_path):
    def run(entries, **options):
        scores, out = with_qualities(tmp_path / "in", {"a.png": entries}), tmp_path / "out"
        result = annograde.export(scores, format="coco", out=out, **options)
        return result, [(r.label, round(r.shape.bounds.left, -1)) for r in regions_of(pull(out))]

    return run


@pytest.mark.parametrize("choose", ["best", "consensus"])
def test_the_majoritys_class_and_no_object_that_most_left_out(export, choose):
    result, written = export(CARELESS, choose=choose)
    assert written == [("disc", 10), ("disc", 60)]
    assert result.summary().endswith(
        " The vote left out 1 object that most annotators did not draw; "
        "gave 1 object the majority's class."
    )
    manifest = json.loads((result.out / "manifest.json").read_text())
    assert manifest["counts"]["objects_outvoted"] == manifest["counts"]["classes_outvoted"] == 1
    assert {e.region_id: e.reason for e in result.excluded if e.reason.startswith("most")} == {
        "5": "most annotators gave another class",
        "7": "most annotators did not draw it",
    }


@pytest.mark.parametrize(
    "options", [{"vote": False}, {"annotators": "cy"}, {"without_annotators": "bob"}]
)
def test_nobody_is_outvoted_without_a_vote_or_by_those_not_chosen(export, options):
    result, written = export(CARELESS, **options)
    assert (len(written), result.objects_outvoted, result.classes_outvoted) == (3, 0, 0)


def test_what_a_reviewer_accepted_is_not_outvoted(export):
    _, written = export([e | {"accepted": e["annotator"] == "cy"} for e in CARELESS])
    assert written == [("ring", 10), ("disc", 60), ("disc", 150)]


def test_an_outvoted_region_that_cannot_be_used_does_not_cost_the_image(export):
    _, written = export([*CARELESS[:-1], box("cy", 900)])
    assert written == [("disc", 10), ("disc", 60)]


def test_a_tie_is_counted(export):
    result, written = export([box("ann", 10), box("bob", 11, **RING)])
    assert (len(written), result.classes_tied, result.classes_outvoted) == (1, 1, 0)


def test_work_divided_by_class_loses_nothing(export):
    result, written = export([box("ann", 10), box("bob", 11), box("cy", 10), box("di", 90, **RING)])
    assert (written, result.objects_outvoted) == ([("disc", 10), ("ring", 90)], 0)


def test_an_object_in_parts_stays_one_whoever_drew_each_part_best(tmp_path):
    def part(name, x, q):
        ring = [x, 10, x + 30, 10, x + 30, 40, x, 40]
        return {"segmentation": [ring], "annotator": name, "q": q, "group": name}

    drawn = [part("ann", 10, 0.9), part("ann", 60, 0.5), part("bob", 11, 0.5), part("bob", 61, 0.9)]
    scores = with_qualities(tmp_path, {"a.png": drawn})
    assert annograde.export(scores, format="coco", dry_run=True).regions_kept == 1
