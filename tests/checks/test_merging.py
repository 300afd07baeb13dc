from hypothesis import given
from hypothesis import strategies as st

from annograde._engine.grading import graded
from annograde.checks import merged
from annograde.core import Box, Finding
from support.evidence import drawn, evidence_of, image

REGIONS = [drawn(Box(200 * at, 0, 100, 100), accepted=at == 3) for at in range(4)]
IMAGES = evidence_of(image(*REGIONS)).images
on_regions = st.builds(
    Finding,
    kind=st.sampled_from(["misplaced", "wrong_class", "malformed"]),
    confidence=st.floats(0, 1),
    detail=st.just("why"),
    image=st.just(0),
    region=st.integers(0, 3),
)


@given(st.lists(on_regions))
def test_a_region_has_the_surest_of_each_kind_and_is_good_unless_one_is_flagged(findings):
    kept = merged(findings, IMAGES)
    assert [f.confidence for f in kept] == sorted((f.confidence for f in kept), reverse=True)
    (result,) = graded(IMAGES, kept, has_quality=True)
    for at, region in enumerate(result.regions):
        own = sorted((f for f in findings if f.region == at), key=lambda f: f.confidence)
        surest = {f.kind: f.confidence for f in own if f.confidence >= 0.02}
        assert sorted((f.kind, f.confidence) for f in region.findings) == sorted(surest.items())
        doubted = max(surest.values(), default=0) >= 0.5 and not region.region.accepted
        assert (region.grade != "good") == any(f.flagged for f in region.findings) == doubted
    assert result.fields["flagged"] == sum(region.flagged for region in result.regions)


def test_two_sightings_of_one_missing_object_are_one_finding():
    boxes = {0.6: Box(0, 500, 100, 100), 0.9: Box(8, 505, 100, 100), 0.7: Box(400, 500, 90, 90)}
    findings = [Finding("missing", c, "", 0, suggestion=box) for c, box in boxes.items()]
    kept = merged(findings, IMAGES)
    assert [finding.confidence for finding in kept] == [0.9, 0.7]
    assert graded(IMAGES, kept, has_quality=True)[0].fields["flagged"] == 2


def test_a_sighting_that_is_dropped_takes_no_other_with_it():
    row = {0.9: 0, 0.8: 25, 0.7: 50}
    findings = [
        Finding("missing", c, "", 0, suggestion=Box(x, 0, 100, 100)) for c, x in row.items()
    ]
    assert [finding.confidence for finding in merged(findings, IMAGES)] == [0.9, 0.7]


def test_a_finding_on_the_dataset_stands_in_for_those_that_it_explains():
    whole = Finding("coordinates", 0.95, "offset", covers=((0, 0),))
    each = [Finding("misplaced", 0.9, "shifted", 0, at) for at in (0, 1)]
    assert [f.flagged for f in merged([whole, *each], IMAGES)] == [True, False, True]
