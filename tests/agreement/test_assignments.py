"""Who was to draw an object, under the ways in which work is really shared out."""

from collections import Counter
from itertools import permutations

import pytest

from annograde.agreement import Assignments, compare_regions, find_disputes
from annograde.core import Annotation, Box, ImageRecord, ImageResult, Point, Region, RegionResult


def region(label, place):
    return Region(f"{label} {place}", Box(100 * place, 0, 50, 50), label)


CAT, DOG, BIRD, JUNK = region("cat", 0), region("dog", 1), region("bird", 2), region("cat", 9)


def image(**drawings):
    works = tuple(Annotation(name, tuple(regions)) for name, regions in drawings.items())
    record = ImageRecord("a.png", works, size=(1000, 100))
    found = compare_regions(record, [None] * sum(map(len, drawings.values())))
    rows = zip(record.regions(), found.object_index, found.best, strict=True)
    return ImageResult(record, tuple(RegionResult(*d, object_index=i, best=b) for d, i, b in rows))


def disputes(images):
    assignments = Assignments(images)
    found = (dispute for one in images for dispute in find_disputes(one, assignments))
    return Counter((d.kind, d.annotator, d.region.region.label) for d in found)


USUAL = [image(ann=[CAT, DOG], bob=[CAT, DOG], cy=[CAT, DOG])] * 10


def test_a_region_that_thorough_colleagues_left_out_is_extra_however_many_there_are():
    junk = [region("cat", place) for place in range(3, 9)]
    images = [image(ann=[CAT], bob=[CAT], cy=[CAT, *junk])] * 10
    assert disputes(images) == {("extra", "cy", "cat"): 60}


def test_those_who_submit_an_image_as_empty_outvote_too():
    assert disputes([*USUAL, image(ann=[], bob=[], cy=[JUNK])]) == {("extra", "cy", "cat"): 1}


def test_a_rare_class_is_everybodys_job():
    rare = [image(ann=[BIRD], bob=[BIRD], cy=[]), image(ann=[], bob=[], cy=[region("yak", 5)])]
    assert disputes(USUAL + rare) == {("missed", "cy", "bird"): 1, ("extra", "cy", "yak"): 1}


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(
    "drawings",
    [
        pytest.param({"ann": [CAT], "bob": [DOG], "cy": [BIRD]}, id="a class each"),
        pytest.param({"ann": [CAT], "bob": [CAT], "cy": [CAT, DOG]}, id="one draws a class more"),
        pytest.param({"ann": [CAT], "bob": [], "cy": []}, id="two draw nothing at all"),
        pytest.param({n: [region("cat", at)] for at, n in enumerate("abc")}, id="an area each"),
        pytest.param(
            {f"w{n}": [region("cat", n % 3)] for n in range(9)}, id="an object for each three"
        ),
        pytest.param(
            {"ann": [CAT], "bob": [CAT], "cy": [Region("p", Point(9, 9), "cat")]}, id="points"
        ),
    ],
)
def test_divided_work_outvotes_nothing(drawings, count):
    assert "extra" not in {kind for kind, _, _ in disputes([image(**drawings)] * count)}


def test_teams_by_class_are_compared_only_within_the_team():
    cats, dogs = dict.fromkeys("abc", (CAT,)), dict.fromkeys("xy", (DOG,))
    images = [image(**cats, **dogs)] * 10 + [image(**cats | {"a": [], "b": [CAT, JUNK]}, **dogs)]
    assert disputes(images) == {("missed", "a", "cat"): 1, ("extra", "b", "cat"): 1}


def test_two_who_skip_most_objects_do_not_outvote_one_who_draws_them_all():
    cats = [region("cat", place) for place in range(4)]
    images = [image(ann=cats, bob=[one], cy=[other]) for one, other in permutations(cats, 2)]
    assert set(disputes(images)) == {("missed", "bob", "cat"), ("missed", "cy", "cat")}


def test_one_who_never_draws_misses_everything():
    assert disputes([image(ann=[CAT], bob=[])] * 20) == {("missed", "bob", "cat"): 20}


def test_a_rider_is_not_a_mislabelled_horse_where_each_draws_one_class():
    apart = image(ann=[region("horse", 0)], bob=[region("rider", 1)])
    together = image(ann=[region("horse", 0)], bob=[region("rider", 0)])
    images = [together, *[apart] * 10]
    assert len(Assignments(images).objects(together)) == 2
    assert not disputes(images)


def test_another_name_for_the_same_objects_stays_a_dispute():
    images = [image(ann=[DOG], bob=[DOG], cy=[region("puppy", 1)])] * 10
    assert disputes(images) == {("label", "cy", "puppy"): 10}


def test_a_lone_region_of_another_class_keeps_its_quality():
    record = image(ann=[CAT], bob=[CAT], cy=[DOG]).record
    assert compare_regions(record, [0.9] * 3).quality[2] == 0.9
