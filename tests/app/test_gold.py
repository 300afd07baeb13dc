import json

import pandas as pd
import pytest

import annograde
from annograde import InputError
from support.command import annograde_command
from support.datasets import scattered, write_boxes
from support.fiftyone import new_dataset
from support.keywords import column
from support.scenes import SIZE

FIGURES = ["gold_precision", "gold_recall", "gold_class_accuracy", "gold_iou"]
SEEDS = range(8)


def figures(table, annotator):
    return table.set_index("annotator").loc[annotator, FIGURES].tolist()


def careless(box, number):
    """Two objects of every three, each in the wrong class."""
    return number % 3 and {"bbox": box, "category_id": 2, "annotator": "vendor"}


@pytest.fixture
def gold(tmp_path):
    return write_boxes(tmp_path, SEEDS[:6], name="gold.json")


@pytest.fixture
def delivery(tmp_path):
    return write_boxes(tmp_path, SEEDS, careless)


def write_table(path, header, rows):
    pd.DataFrame(rows, columns=header.split()).to_csv(path, index=False)
    return path


def test_well_drawn_but_incomplete_and_miscalled_work_fails_on_gold(delivery, gold, tmp_path):
    # The gold lies in the source's folder.
    done = annograde_command("score", tmp_path, "--gold", gold, "--fail-under", 0.5, "--workers", 0)
    assert done.returncode == 1
    assert done.stderr == "the score on gold is 0.000, which misses --fail-under 0.5\n"
    assert "Scored 16 of 16 regions" in done.stdout
    assert "score 0.00, precision 1.00, recall 0.67, class accuracy 0.00, IoU 1.00" in done.stdout
    assert "1 annotator whose work is clearly weak: vendor" in done.stdout


def test_gold_changes_no_score_and_is_nobody(delivery, gold):
    plain, judged = (annograde.score(delivery, workers=0, gold=one) for one in (None, gold))
    pd.testing.assert_frame_equal(plain.regions, judged.regions)
    pd.testing.assert_frame_equal(plain.findings, judged.findings)
    assert judged.annotators["annotator"].tolist() == ["vendor"]
    agreed = annograde.agree(delivery, gold=gold)
    assert agreed.summary["gold"] == judged.agreement.summary["gold"]
    assert (agreed.summary["gold"]["images"], agreed.summary["weak"]) == (6, ["vendor"])
    assert agreed.summary["agreement"] is None


@pytest.mark.parametrize("form", ["table", "yolo"])
def test_gold_may_come_in_any_format_and_frame(delivery, tmp_path, form):
    boxes = {seed: scattered(seed)[1] for seed in SEEDS[:6]}
    if form == "table":
        rows = [(f"{seed}.png", "Ring", *box) for seed, own in boxes.items() for box in own]
        gold = write_table(tmp_path / "gold.csv", "image label left top width height", rows)
    else:
        (gold := tmp_path / "gold").mkdir()
        (gold / "classes.txt").write_text("ring\n")
        for seed, own in boxes.items():
            lines = (
                f"0 {(x + w / 2) / SIZE[0]} {(y + h / 2) / SIZE[1]} {w / SIZE[0]} {h / SIZE[1]}\n"
                for x, y, w, h in own
            )
            (gold / f"{seed}.txt").write_text("".join(lines))
    result = annograde.agree(delivery, gold=gold)
    assert figures(result.annotators, "vendor") == pytest.approx([1, 2 / 3, 1, 1], abs=1e-4)
    assert not result.problems


def test_an_expert_judges_regions(tmp_path):
    drawn = {
        "Eve": [(0, 0, 40, 40), (100, 0, 40, 40)],
        "loose": [(0, 0, 50, 40), (100, 0, 50, 40)],
        "astray": [(0, 0, 40, 40), (0, 0, 40, 40), (130, 0, 40, 40), (300, 0, 40, 40)],
    }
    rows = [(f"{at}.png", n, "x", *box) for at in range(12) for n in drawn for box in drawn[n]]
    path = write_table(tmp_path / "boxes.csv", "image annotator label left top width height", rows)
    table = annograde.agree(path, expert="eve").annotators
    assert table["annotator"].tolist() == ["astray", "loose", "Eve"]
    assert table["verdict"].tolist() == ["weak", "ok", "expert"]
    assert figures(table, "loose") == pytest.approx([1, 1, 1, 0.8])
    assert figures(table, "astray") == pytest.approx([0.25, 0.5, 1, 1])


def test_a_gold_crowd_is_not_wanted_and_excuses_what_lies_in_it(tmp_path):
    def crowded(box, number):
        return {"bbox": box, "iscrowd": int(number % 3 == 0)}

    gold = write_boxes(tmp_path, SEEDS, crowded, name="gold.json")
    result = annograde.agree(write_boxes(tmp_path, SEEDS), gold=gold)
    assert figures(result.annotators, "unknown") == [1, 1, 1, 1]


def test_empty_gold_images_count_unless_most_are_empty(tmp_path):
    delivery = write_boxes(tmp_path, SEEDS)
    for filled, precision in ((6, 6 / 8), (2, 1)):
        gold = json.loads(delivery.read_text())
        gold["annotations"] = gold["annotations"][: 3 * filled]
        (tmp_path / "gold.json").write_text(json.dumps(gold))
        result = annograde.agree(delivery, gold=tmp_path / "gold.json")
        assert result.summary["gold"]["precision"] == precision
    assert "--gold has nothing on most images, so only the other 2 count" in result.summary["notes"]


def test_refusals_come_before_any_output(delivery, gold, tmp_path):
    elsewhere = write_boxes(tmp_path / "elsewhere", [99])
    for options, why in (
        ({"gold": elsewhere}, "for none of the images"),
        ({"gold": tmp_path / "absent.json"}, "--gold: .*absent.json"),
        ({"expert": "eve"}, "no annotator is named 'eve'; there are vendor"),
        ({"gold": gold, "expert": "vendor"}, "either --expert or --gold"),
        ({"gold": gold, "findings": gold}, "is read with it"),
    ):
        with pytest.raises(InputError, match=why):
            annograde.score(delivery, out=tmp_path / "scores.csv", **options)
    assert not (tmp_path / "scores.csv").exists()


def judged_keywords(tmp_path, answers, gold_images):
    """`answers` are each person's images, and those of them that they get wrong."""
    rows = [
        (image, name, f"k{(image + (image in wrong)) % 4}")
        for name, (images, wrong) in answers.items()
        for image in images
    ]
    labels = write_table(tmp_path / "labels.csv", "image annotator keyword", rows)
    right = [(image, f"k{image % 4}") for image in gold_images]
    gold = write_table(tmp_path / "gold.csv", "image keyword", right)
    return annograde.agree(labels, gold=gold).annotators


def test_gold_judges_those_who_share_no_image(tmp_path):
    answers = {"a": (range(61), ()), "b": (range(61, 122), ()), "c": (range(122, 183), range(170))}
    table = judged_keywords(tmp_path, answers, range(183))
    assert table["annotator"][0] == "c"
    assert column(table, "verdict", "annotator") == {"a": "ok", "b": "ok", "c": "weak"}
    assert table["gold_score"][0] == pytest.approx(13 / 61, abs=1e-6)
    assert table["gold_score_high"][0] == pytest.approx(0.3312, abs=1e-4)


def test_gold_outweighs_a_majority_that_errs_together(tmp_path):
    answers = dict.fromkeys("abc", (range(100), range(100))) | {"honest": (range(100), ())}
    table = judged_keywords(tmp_path, answers, range(20))
    assert table["verdict"].tolist() == ["weak", "weak", "weak", "ok"]
    assert table["annotator"][3] == "honest"


def test_one_wrong_gold_answer_accuses_nobody(tmp_path):
    answers = dict.fromkeys("abc", (range(40), ())) | {"unlucky": (range(40), [0])}
    verdicts = column(judged_keywords(tmp_path, answers, [0]), "verdict", "annotator")
    assert verdicts == dict.fromkeys("abc", "ok") | {"unlucky": "uncertain"}


def test_a_field_of_gold_is_no_part_of_its_fiftyone_dataset(fiftyone, tmp_path):
    def boxes(*lefts):
        found = (fiftyone.Detection(label="x", bounding_box=[x, 0.1, 0.2, 0.2]) for x in lefts)
        return fiftyone.Detections(detections=list(found))

    dataset = new_dataset(
        fiftyone,
        tmp_path,
        {
            "drawn": boxes(0.1),
            "kind": fiftyone.Classification(label="day"),
            "right": boxes(0.1, 0.6),
            "right_kind": fiftyone.Classification(label="night"),
        },
    )
    result = annograde.agree(dataset, gold=f"fiftyone:{dataset.name}:right")
    assert figures(result.annotators, "unknown") == [1, 0.5, 1, 1]
    result = annograde.agree(dataset, gold=f"fiftyone:{dataset.name}:right_kind")
    assert column(result.annotators, "invalid_expert", "annotator") == {"unknown": 1}
