from dataclasses import replace

import pytest

import annograde
from annograde._cli.gates import Gates
from annograde.core import Finding
from support.command import annograde_command
from support.datasets import write_boxes


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    """Twelve boxes, of which three are flagged."""

    def draw(box, number):
        return {"bbox": [box[0] + 25 * (number % 4 == 0), *box[1:]]}

    return write_boxes(tmp_path_factory.mktemp("delivery"), range(4), draw)


@pytest.fixture(scope="module")
def result(delivery):
    return annograde.score(delivery, workers=0)


@pytest.mark.parametrize(
    ("limit", "status", "said"),
    [
        ("25%", 0, ""),
        ("0.2", 1, "the flagged share is 25.00%, which misses --max-flagged 20%"),
        ("5", 2, "write it as 5% or 0.05"),
        ("nan", 2, "write it as 5% or 0.05"),
    ],
)
def test_max_flagged(delivery, limit, status, said):
    done = annograde_command("score", delivery, "--max-flagged", limit, "--workers", 0)
    assert (done.returncode, said in done.stderr) == (status, True)


def test_a_limit_of_nothing_is_a_gate(result):
    assert len(list(Gates(max_flagged=0).missed(result))) == 1


def test_missing_objects_count_as_flagged(result):
    found = (*result.found, *[Finding("missing", 0.9, "", image=0)] * 3)
    assert replace(result, found=found).flagged_share == 6 / 15


@pytest.mark.parametrize("kind", ["leak", "coordinates", "empty_images"])
def test_any_gate_fails_on_what_spoils_the_whole_set(result, kind):
    def missed(gates, **keys):
        return list(gates.missed(replace(result, found=(Finding(kind, 0.9, "why", **keys),))))

    assert missed(Gates(fail_under=0)) == [f"{kind} is flagged, which fails --fail-under: why"]
    assert missed(Gates(max_flagged=1)) == [f"{kind} is flagged, which fails --max-flagged: why"]
    assert missed(Gates()) == missed(Gates(fail_under=0), settled=True) == []


def test_agree_goes_by_gold_or_else_by_agreement(tmp_path):
    labels, gold = tmp_path / "labels.csv", tmp_path / "gold.csv"
    labels.write_text("image,annotator,keyword\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n")
    gold.write_text("image,keyword\n1,x\n2,x\n")
    assert annograde_command("agree", labels, "--fail-under", 0.9).returncode == 0
    done = annograde_command("agree", labels, "--fail-under", 0.9, "--gold", gold)
    assert done.returncode == 1
    assert done.stderr == "the score on gold is 0.500, which misses --fail-under 0.9\n"
    assert list(Gates(0.1).missed(annograde.agree(gold))) == [
        "the mean agreement is absent, which misses --fail-under 0.1"
    ]


def test_agreeing_on_nothing_does_not_pass(tmp_path):
    files = [
        write_boxes(tmp_path, range(6), lambda box, number: number == 1 and {"bbox": box}, name)
        for name in ("ann.json", "bob.json")
    ]
    result = annograde.agree(files, files_are="annotators")
    assert result.summary["agreement"] == 1
    (line,) = Gates(0.9).missed(result)
    assert line.startswith("empty_images is flagged, which fails --fail-under: 5 of 6 images")


def test_audit_has_all_of_scores_options():
    score, audit = (
        {word for word in annograde_command(name, "--help").stdout.split() if word[:2] == "--"}
        for name in ("score", "audit")
    )
    assert {"--gold", "--expert", "--max-flagged"} < score < audit
