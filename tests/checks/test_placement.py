import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.checks import placement
from annograde.checks._convention import convention
from annograde.core import POOR_FROM, Box
from annograde.scorers import grade
from support.evidence import drawn, evidence_of, image

BOX = Box(100, 100, 200, 200)


def many(mean, count=150, label="disc", box=BOX):
    fits = np.random.default_rng(0).uniform(mean - 0.03, mean + 0.03, count)
    return [image(drawn(box, label, fit)) for fit in fits]


def flagged(evidence):
    return [finding.image for finding in placement(evidence) if finding.flagged]


@given(st.floats(0, 1), st.floats(4, 600))
def test_a_small_dataset_keeps_the_fixed_limits(fit, side):
    box = Box(0, 0, side, side)
    (finding,) = placement(evidence_of(image(drawn(box, fit=fit))))
    found = "poor" if finding.confidence > POOR_FROM else "check" if finding.flagged else "good"
    assert found == grade(round(fit, 6), box)


def test_a_class_that_is_low_throughout_gets_one_finding_and_its_outlier_another():
    outlier = image(drawn(BOX, "ring", 0.2))
    evidence = evidence_of(outlier, *many(0.6, label="ring"), *many(0.92))
    assert flagged(evidence) == [0]
    (finding,) = convention(evidence)
    assert (finding.label, finding.flagged, len(finding.covers)) == ("ring", True, 151)
    assert finding.detail.startswith("151 of 151 score low, most often too loose, as in a.png")


def test_the_same_score_is_usual_for_one_class_and_not_for_another():
    suspects = [image(drawn(BOX, label, 0.6)) for label in ("disc", "ring")]
    assert flagged(evidence_of(*suspects, *many(0.92), *many(0.6, label="ring"))) == [0]


def test_small_objects_are_compared_with_small_ones():
    small = Box(0, 0, 40, 40)
    suspects = [image(drawn(box, fit=0.6)) for box in (BOX, small)]
    assert flagged(evidence_of(*suspects, *many(0.92), *many(0.6, box=small))) == [0]


def test_the_lowest_of_a_good_class_is_not_flagged():
    evidence = evidence_of(image(drawn(BOX, fit=0.85)), *many(0.96))
    assert (flagged(evidence), list(convention(evidence))) == ([], [])


def test_regions_with_peers_keep_the_fixed_limits():
    pair = image(Ann=[drawn(BOX, fit=0.6)], Bob=[drawn(Box(160, 100, 200, 200), fit=0.6)])
    assert flagged(evidence_of(pair, *many(0.6))) == [0, 0]


def test_new_work_is_judged_by_the_lessons_of_the_whole():
    records = [image(drawn(BOX, fit=0.62)), *many(0.6)]
    whole = evidence_of(*records)
    expected = next(iter(placement(whole))).confidence
    (later,) = placement(evidence_of(records[0], lessons=whole.lessons, whole=False))
    assert later.confidence == pytest.approx(expected)
    assert (later.flagged, flagged(evidence_of(records[0]))) == (False, [0])
