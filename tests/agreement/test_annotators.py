from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.agreement import (
    Assignments,
    KeywordStudy,
    ScoredRegions,
    annotator_table,
    rank_annotators,
)
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Finding,
    ImageRecord,
    ImageResult,
    Region,
    RegionResult,
)
from support.keywords import column

SHOWN = Region("r", Box(0, 0, 9, 9))
MISPLACED = Finding("misplaced", 0.9, "")


def table_of(results):
    study = KeywordStudy(Dataset(tuple(result.record for result in results)), results)
    return annotator_table(results, Assignments(results), study, {})


def scored(annotator, *qualities, seconds=None, region=SHOWN):
    work = Annotation(annotator, (region,) * len(qualities), seconds=seconds)
    regions = (
        RegionResult(work, region, {"quality": q}, "good", object_index=at)
        if q > 0.7
        else RegionResult(
            work, region, {"quality": q}, "poor", object_index=at, findings=(MISPLACED,)
        )
        for at, q in enumerate(qualities)
    )
    return ImageResult(ImageRecord("a.png", (work,)), tuple(regions))


def test_volume_quality_flags_and_time():
    ann = [scored("ann", q, seconds=s) for q, s in ((0.6, 10), (0.8, 20), (0.8, 900), (0.6, None))]
    table = table_of([*ann, *(scored("bob", 0.5, 0.7) for _ in range(4))])
    assert table["annotator"].tolist() == ["bob", "ann"]
    row = table.iloc[1]
    assert row[["images", "regions", "seconds", "flagged_share"]].tolist() == [4, 4, 20, 0.5]
    assert row[["quality_low", "quality", "quality_high"]].tolist() == pytest.approx(
        [0.5163, 0.7, 0.8837], abs=1e-4
    )
    assert table["agreement"].isna().all()


def test_one_image_gives_no_interval_however_many_regions():
    table = table_of([scored("ann", *[0.8, 0.9] * 50)])
    assert column(table, "quality_low", "annotator") == {"ann": None}


def test_hidden_regions_are_left_out():
    hidden = Region("r", SHOWN.shape, hidden=True)
    table = table_of([scored("ann", 0.9), scored("ann", 0.1, region=hidden)])
    assert table.iloc[0][["regions", "quality"]].tolist() == [1, 0.9]


def test_no_results_give_an_empty_table():
    assert table_of([]).empty


def work_of(annotator, label, quality, count, spread=0.05):
    region = Region("r", SHOWN.shape, label)
    return [scored(annotator, quality + spread * (-1) ** at, region=region) for at in range(count)]


def ranking(*works):
    table = table_of([result for work in works for result in work])
    return list(zip(table["annotator"], table["verdict"], strict=True))


def test_hard_work_is_not_taken_for_careless_work():
    hard = work_of("hard", "crack", 0.72, 60, spread=0.01) + work_of(
        "both", "crack", 0.72, 30, 0.01
    )
    easy = work_of("sloppy", "fray", 0.78, 60) + work_of("both", "fray", 0.94, 30)
    assert ranking(hard, easy)[0] == ("sloppy", "weak")
    assert ("hard", "ok") in ranking(hard, easy)


@pytest.mark.parametrize("count", [5, 50, 500])
def test_nobody_is_accused_of_a_class_of_their_own(count):
    qualities = {"a": 0.55, "b": 0.8, "c": 0.85, "d": 0.9}
    works = (work_of(name, name, quality, count) for name, quality in qualities.items())
    table = table_of([result for work in works for result in work])
    assert table["standing"].abs().max() < 0.07
    assert table["verdict"][0] == "uncertain"


def test_one_who_did_most_of_the_work_is_not_their_own_baseline():
    found = ranking(work_of("most", "x", 0.76, 900), work_of("few", "x", 0.93, 30))
    assert found == [("most", "weak"), ("few", "ok")]


def test_little_evidence_is_allowed_for_in_one_order():
    def unusable():
        result = scored("broken", 0.0)
        region = replace(result.regions[0], scores={}, unusable="covers no pixel")
        return replace(result, regions=(region,))

    regulars = [work_of(name, None, 0.86, 80) for name in "abc"]
    found = ranking(
        *regulars,
        work_of("slack", None, 0.73, 80, spread=0.01),
        [scored("newcomer", *[0.54] * 11)] * 2,
        [scored("once", 0.6)],
        [unusable()] * 6,
    )
    assert [name for name, _ in found[:4]] == ["broken", "newcomer", "slack", "once"]
    assert [verdict for _, verdict in found] == ["weak"] * 2 + ["uncertain"] * 2 + ["ok"] * 3


def test_findings_count_where_quality_is_alike():
    def miscalled(result):
        found = (Finding("wrong_class", 0.9, ""),)
        return replace(result, regions=(replace(result.regions[0], grade="poor", findings=found),))

    def incomplete(result):
        return replace(result, findings=(Finding("missing", 0.9, "", suggested_label="x"),))

    found = ranking(
        *(work_of(name, "x", 0.85, 60) for name in "abcd"),
        map(miscalled, work_of("wrong", "x", 0.85, 60)),
        map(incomplete, work_of("hasty", "x", 0.85, 60)),
    )
    assert sorted(found[:2]) == [("hasty", "weak"), ("wrong", "weak")]


def test_a_lone_annotator_has_no_standing():
    table = table_of(work_of("ann", "x", 0.3, 40))
    assert table[["standing", "verdict"]].isna().all(axis=None)


@given(
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.sampled_from("xy"), st.sampled_from([0.2, 0.8, 0.9])),
        max_size=30,
    )
)
def test_plain_figures_give_the_tables_order_however_they_are_grouped(regions):
    table = table_of([work_of(*region, 1, spread=0)[0] for region in regions])
    groups = [
        ScoredRegions(name, label, False, None, n, n * quality, n * quality**2)
        for (name, label, quality), n in sorted(Counter(regions).items())
    ]
    found = rank_annotators(groups, Counter(name for name, _, _ in regions))
    assert [row.annotator for row in found] == table["annotator"].tolist()
    assert {row.annotator: row.low for row in found} == pytest.approx(
        column(table, "standing_low", "annotator"), abs=2e-6
    )


def test_equally_careful_people_are_seldom_set_apart():
    random, apart = np.random.default_rng(0), []
    for _ in range(10):
        usual = dict(zip("xyz", random.uniform(0.6, 0.9, 3), strict=True))
        results = [
            scored(name, *random.normal(usual[label], 0.12, 3), region=replace(SHOWN, label=label))
            for name in "abcdef"
            for label in random.choice(
                list(usual), random.integers(2, 30), p=random.dirichlet([1] * 3)
            )
        ]
        table = table_of(results)
        apart += ((table["standing_low"] > 0) | (table["standing_high"] < 0)).tolist()
    assert np.mean(apart) <= 0.05
