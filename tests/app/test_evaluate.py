import json

import pandas as pd
import pytest

import annograde
from annograde._evaluate.pairing import pair_images
from annograde.core import Ellipse, ImageRecord
from support.command import annograde_command
from support.fiftyone import new_dataset, polylines
from support.scenes import SIZE, outline, write_coco

NAMES = [f"{number}.png" for number in range(6)]
ELSEWHERE = outline(Ellipse(205, 130, 20, 20))


def files(folder, crowd, truth):
    return write_coco(folder, crowd, "crowd.json"), write_coco(folder, truth, "truth.json")


def evaluate(folder, crowd, truth, **options):
    source, gold = files(folder, crowd, truth)
    return annograde.evaluate(source, truth=gold, workers=0, **{"scorers": "matting"} | options)


def by(annotator, shape, **keys):
    return {"segmentation": shape, "annotator": annotator, **keys}


@pytest.fixture
def graded(tmp_path):
    """Six objects, each outlined by three annotators whose errors grow."""
    crowd = {
        name: [by(f"a{rank}", outline(shift=rank * (2 + at / 3))) for rank in range(3)]
        for at, name in enumerate(NAMES)
    }
    return files(tmp_path, crowd, {name: [outline()] for name in NAMES})


def test_every_scorer_is_compared_with_the_truth(graded):
    result = annograde.evaluate(graded[0], truth=graded[1], workers=0)
    overall = result.overall.set_index("scorer")
    assert set(overall.index) == {
        *("quality", "fit", "peer", "edge", "matting", "points", "size", "proposal", "final")
    }
    matting = overall.loc["matting"]
    assert (matting.regions, matting.objects, matting.worst_fifth) == (18, 6, 4)
    assert 0.8 < matting.spearman_low <= matting.spearman <= matting.spearman_high <= 1
    assert matting.kendall_low <= matting.kendall < matting.spearman
    assert (matting.within_object, matting.worst_found) == (1, 4)
    assert matting.iou_error is pd.NA
    errors = (result.regions["fit"] - result.regions["true_iou"]).abs()
    assert overall.loc["fit", "iou_error"] == pytest.approx(errors.mean())
    assert overall.loc["points", "spearman"] is pd.NA
    assert set(result.per_label["label"]) == {"disc"}
    assert result.grades["regions"].sum() == 18
    assert result.grades["careful"].sum() == (result.regions["true_iou"] > 0.9).sum()


def test_a_scorer_of_ones_own_is_judged_too(graded):
    def backwards(pixels, shape):
        return shape.bounds.left

    result = annograde.evaluate(graded[0], truth=graded[1], scorers=["size", backwards])
    assert result.overall.set_index("scorer").loc["backwards", "spearman"] == pytest.approx(-1)


@pytest.mark.parametrize("truth_id", [2, "2", 2.0])
def test_truth_id_wins_over_overlap(tmp_path, truth_id):
    crowd = {"a.png": [by("x", outline(), truth_id=truth_id)]}
    regions = evaluate(tmp_path, crowd, {"a.png": [outline(), ELSEWHERE]}).regions
    assert regions[["truth_id", "true_iou"]].to_numpy().tolist() == [["2", 0]]


def test_each_annotator_is_matched_one_to_one_whatever_the_labels(tmp_path):
    crowd = [
        by("x", outline(shift=20)),
        by("x", outline(shift=2)),
        by("y", outline(shift=45), category_id=7),
        by("y", ELSEWHERE),
    ]
    result = evaluate(tmp_path, {"a.png": crowd}, {"a.png": [outline()]})
    assert list(result.regions["region_id"]) == ["2", "3"]
    assert result.unpaired == 2


def test_a_box_is_compared_with_the_box_around_its_truth(tmp_path):
    crowd = {"a.png": [{"bbox": [60, 44, 100, 72]}]}
    result = evaluate(tmp_path, crowd, {"a.png": [outline()]}, scorers="size,matting")
    assert result.regions["true_iou"].tolist() == [1]
    assert list(result.overall["scorer"]) == ["size"]


def test_images_without_truth_are_not_read(tmp_path):
    source, truth = files(
        tmp_path, {"a.png": [outline()], "b.png": [outline()]}, {"a.png": [outline()]}
    )
    (tmp_path / "images" / "b.png").write_text("no image")
    result = annograde.evaluate(source, truth=truth, scorers="size", workers=0)
    assert (len(result.regions), result.problems) == (1, ())
    assert result.notes == ("left out 1 image with no truth",)


def test_truth_drawn_at_another_resolution_is_scaled(tmp_path):
    source, truth = files(tmp_path, {"a.png": [outline()]}, {"a.png": [outline().scaled(2, 2)]})
    document = json.loads(truth.read_text())
    document["images"][0] |= {"width": 2 * SIZE[0], "height": 2 * SIZE[1]}
    truth.write_text(json.dumps(document))
    result = annograde.evaluate(source, truth=truth, scorers="size", workers=0)
    assert result.regions["true_iou"].tolist() == [1]


def test_the_truth_may_be_another_field_of_a_fiftyone_dataset(fiftyone, tmp_path):
    drawn = [outline(), outline(shift=10), outline()]
    samples = [{"crowd": polylines(fiftyone, shape, filled=True)} for shape in drawn]
    for sample in samples[:2]:
        sample["gold"] = polylines(fiftyone, outline(), filled=True)
    dataset = new_dataset(fiftyone, tmp_path, *samples)
    result = annograde.evaluate(
        dataset, fields="crowd", truth=dataset, truth_field="gold", scorers="size", workers=0
    )
    assert result.regions["true_iou"].tolist() == pytest.approx([1, 0.77], abs=0.01)


def test_bad_items_on_either_side_are_reported_and_the_rest_compared(tmp_path):
    damaged = {"segmentation": {"size": SIZE[::-1], "counts": "zzz"}}
    crowd = {"a.png": [damaged, outline()], "b.png": [outline()]}
    result = evaluate(tmp_path, crowd, {"a.png": [outline()], "b.png": [damaged]})
    assert list(result.regions["region_id"]) == ["2"]
    assert [problem.where for problem in result.problems] == [
        "a.png, region 1",
        "truth b.png, region 2",
    ]


@pytest.mark.parametrize(
    ("truth", "cause"),
    [({"b.png": [outline()]}, "no image"), ({"a.png": [ELSEWHERE]}, "none overlaps")],
    ids=["other images", "other objects"],
)
def test_a_truth_that_meets_nothing_is_refused(tmp_path, truth, cause):
    with pytest.raises(annograde.InputError, match=cause):
        evaluate(tmp_path, {"a.png": [outline()]}, truth)


@pytest.mark.parametrize(
    ("mine", "theirs", "expected"),
    [
        pytest.param(["a/1.jpg", "b/1.jpg"], ["b/1.jpg"], [(1, 0)], id="whole name"),
        pytest.param(["1.jpg", "1.jpg"], ["1.jpg"], [(0, 0), (1, 0)], id="two tasks"),
        pytest.param(["/data/upload/3/0a1b2c3d-X.jpg"], ["gold\\x.jpg"], [(0, 0)], id="uploaded"),
        pytest.param(["1.jpg"], ["2.png", "1.png"], [(0, 1)], id="converted"),
        pytest.param(["a/1.jpg", "b/1.jpg"], ["1.jpg"], [], id="unclear source"),
        pytest.param(["1.jpg"], ["a/1.jpg", "b/1.jpg"], [], id="unclear truth"),
    ],
)
def test_images_are_paired_by_name(mine, theirs, expected):
    records = ([ImageRecord(n, origin=at) for at, n in enumerate(ns)] for ns in (mine, theirs))
    assert [(a.origin, b.origin) for a, b in pair_images(*records)] == expected


def test_the_truth_is_never_overwritten(graded):
    with pytest.raises(annograde.InputError, match="source itself"):
        annograde.evaluate(graded[0], truth=graded[1], out=graded[1])


def test_the_command_prints_and_writes_the_figures(graded, tmp_path):
    out = tmp_path / "figures.csv"
    words = ("evaluate", graded[0], "--truth", graded[1], "--scorers", "matting,points")
    text = annograde_command(*words, "--workers", 0, "--out", out)
    document = json.loads(annograde_command(*words, "--workers", 0, "--json").stdout)
    matting, points = document["overall"]
    assert (text.returncode, text.stderr) == (0, "")
    assert text.stdout.startswith("Compared 18 regions with the truth for 6 objects.")
    assert f"{matting['spearman']:.2f} ({matting['spearman_low']:.2f} to " in text.stdout
    assert points["spearman"] is None
    written = pd.read_csv(out)
    assert written["label"].fillna("").tolist() == ["", "", "disc", "disc"]
    assert written["kendall"][0] == pytest.approx(matting["kendall"])
