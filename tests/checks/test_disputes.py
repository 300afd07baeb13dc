from annograde.checks import disputes
from annograde.core import Box
from support.evidence import drawn, evidence_of, image

CAT, DOG, FAR = (Box(x, 100, 100, 100) for x in (0, 300, 700))


def found(**by_annotator):
    return list(disputes(evidence_of(image(**by_annotator))))


def test_the_minority_has_the_wrong_class():
    right, wrong = [drawn(CAT, "cat")], [drawn(CAT, "dog")]
    (finding,) = found(Ann=right, Bob=wrong, Cy=right)
    assert (finding.kind, finding.region, finding.suggested_label) == ("wrong_class", 1, "cat")
    assert finding.flagged


def test_a_tie_is_an_even_chance_for_each():
    findings = found(Ann=[drawn(CAT, "cat")], Bob=[drawn(CAT, "dog")])
    assert [(f.confidence, f.suggested_label) for f in findings] == [(0.5, "dog"), (0.5, "cat")]


def test_a_region_that_most_left_out_has_no_object():
    (finding,) = found(Ann=[drawn(CAT)], Bob=[drawn(CAT)], Cy=[drawn(CAT), drawn(FAR)])
    assert (finding.kind, finding.region, finding.flagged) == ("no_object", 3, True)


def test_an_object_that_several_missed_is_one_finding_with_its_box():
    both, one = [drawn(CAT), drawn(DOG, "dog")], [drawn(CAT)]
    (finding,) = found(Ann=both, Bob=both, Cy=both, Di=one, Ed=one)
    assert (finding.kind, finding.suggestion, finding.suggested_label) == ("missing", DOG, "dog")
    assert (finding.region, finding.detail) == (None, "drawn by 3 of 5, but not by Di, Ed")


def test_those_who_agree_draw_no_finding():
    assert found(Ann=[drawn(CAT), drawn(DOG)], Bob=[drawn(DOG), drawn(CAT)]) == []
