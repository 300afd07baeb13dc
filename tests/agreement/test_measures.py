from itertools import combinations
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from annograde.agreement import compare_groups, comparison_table, with_keyword_results
from annograde.core import Annotation, Box, Dataset, ImageRecord, ImageResult, InputError, Region
from support.keywords import answer, column, keyword_dataset, study

words = st.frozensets(st.sampled_from("abcde"))
image = st.dictionaries(st.sampled_from("uvwxy"), words, min_size=1)
images = st.lists(image, min_size=1, max_size=6)


def ratio(part, whole):
    return pytest.approx(part / whole, abs=1e-6) if whole else None


def given_by(answers, least):
    return {w for w in set().union(*answers) if sum(w in given for given in answers) >= least}


def majority(answers):
    return given_by(answers, len(answers) // 2 + 1)


def f1(first, second):
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1


@given(images)
def test_annotator_measures_follow_their_definitions(images):
    for row in study(*images).annotators.to_dict("records"):
        name = row["annotator"]
        mine = [(i[name], list(i.values())) for i in images if name in i]
        shares = [len(t & k) / len(k) for t, everyone in mine if (k := given_by(everyone, 2))]
        assert row["consistency"] == ratio(sum(shares), len(shares))
        assert row["consistency_skipped"] == len(mine) - len(shares)
        shared = [i for i in images if name in i and len(i) > 1]
        size = sum(len(i[name]) for i in shared)
        invalid = sum(len(i[name] - majority(list(i.values()))) for i in shared)
        assert row["invalid_majority"] == ratio(invalid, size)
        others = [majority([t for n, t in i.items() if n != name]) for i in shared]
        hits = sum(len(i[name] & k) for i, k in zip(shared, others, strict=True))
        wanted = sum(map(len, others))
        assert (row["precision"], row["recall"]) == (ratio(hits, size), ratio(hits, wanted))
        assert row["f1"] == ratio(2 * hits, size + wanted)


@given(st.lists(st.tuples(image, words), min_size=1, max_size=6))
def test_image_measures_follow_their_definitions(cases):
    gold = {str(at): answer(right).keywords for at, (_, right) in enumerate(cases)}
    found = study(*(answers for answers, _ in cases), gold={"": gold})
    for row, (answers, right) in zip(found.per_image.to_dict("records"), cases, strict=True):
        sets = list(answers.values())
        union, valid = set().union(*sets), majority(sets)
        pairs = [f1(*pair) for pair in combinations(sets, 2)]
        assert row["agreement"] == ratio(sum(pairs), len(pairs))
        assert row["invalid_share"] == ratio(len(union - valid), len(union) if pairs else 0)
        assert row["invalid_expert"] == ratio(len(union - right), len(union))
        assert row["accuracy_expert"] == ratio(len(union & right), len(union))
        assert row["accuracy_majority"] == ratio(len(valid & right), len(valid))
    for name, share in column(found.annotators, "invalid_expert", "annotator").items():
        mine = [(answers[name], right) for answers, right in cases if name in answers]
        assert share == ratio(sum(len(t - e) for t, e in mine), sum(len(t) for t, _ in mine))


@given(images)
def test_pairs_are_the_f1_over_shared_images(images):
    names = sorted(set().union(*images))
    agreement, shared = study(*images).pairs(names)
    for (a, one), (b, other) in combinations(enumerate(names), 2):
        both = [(i[one], i[other]) for i in images if one in i and other in i]
        size = sum(len(t) + len(u) for t, u in both)
        value = None if np.isnan(agreement[a, b]) else agreement[a, b]
        assert value == ratio(2 * sum(len(t & u) for t, u in both), size)
        assert shared[a, b] == shared[b, a] == len(both)


@given(images)
def test_pushed_fields_rest_on_their_image_alone(images):
    def fields(*these):
        dataset = keyword_dataset(*these)
        results = [ImageResult(record) for record in dataset.images]
        return [result.fields for result in with_keyword_results(results, dataset)]

    assert fields(*images) == [fields(image)[0] for image in images]


@given(images, st.sampled_from(["vocabulary", "hierarchy", "free"]))
def test_no_table_holds_nan_or_infinity(images, method):
    found = study(*images, method=method)
    for name in ("questions", "keywords", "consensus", "annotators", "methods", "per_image"):
        for _, cells in getattr(found, name).select_dtypes("Float64").items():
            assert np.isfinite(cells.dropna().to_numpy(float)).all()


def test_ticking_everything_is_consistent_but_not_precise():
    table = study({"a": "x", "b": "x", "c": "x", "all": "w x y z"}).annotators
    assert column(table, "consistency", "annotator")["all"] == 1
    assert column(table, "precision", "annotator")["all"] == 0.25


def test_choosing_a_node_chooses_its_ancestors():
    found = study({"a": "animal/pet/dog", "b": "animal/pet/cat", "c": "Dog"}, method="hierarchy")
    assert column(found.keywords, "count", "keyword") == {
        "animal": 3,
        "animal > pet": 3,
        "animal > pet > dog": 2,
        "animal > pet > cat": 1,
    }
    assert found.per_image["agreement"][0] == pytest.approx(fmean([2 / 3, 2 / 3, 1]))


def test_questions_and_methods_stay_apart():
    found = study(
        {
            "a": (answer("yes", "blurred"), answer("no", "dark"), answer("no", "dark", "free")),
            "b": (answer("no", "blurred"), answer("yes", "dark")),
        }
    )
    assert found.questions[["question", "method", "answers"]].to_numpy().tolist() == [
        ["blurred", "vocabulary", 2],
        ["dark", "vocabulary", 2],
        ["dark", "free", 1],
    ]
    assert found.per_image["agreement"][0] == 0


def test_a_blank_annotation_is_a_no_unless_its_annotator_only_draws():
    box = Region("1", Box(0, 0, 5, 5))
    works = [Annotation("a", (), (answer("dog"),)), Annotation("drawer"), Annotation("lazy")]
    dataset = Dataset(
        (ImageRecord("0", tuple(works)), ImageRecord("1", (Annotation("drawer", (box,)),)))
    )
    first, _ = with_keyword_results([ImageResult(record) for record in dataset.images], dataset)
    assert first.fields == {"agreement": 0, "invalid_share": 1}


def test_region_agreement_is_averaged_in_once():
    dataset = keyword_dataset({"a": "dog", "b": "dog"})
    results = [ImageResult(dataset.images[0], pairs={("a", "b"): 0.5})]
    once = with_keyword_results(results, dataset)
    assert once[0].fields["agreement"] == 0.75
    assert with_keyword_results(once, dataset)[0].fields == once[0].fields


def test_the_expert_is_not_one_of_the_crowd():
    found = study({"a": "x y", "b": "x", "Eve": "y z"}, {"a": "x", "b": "x"}, expert="eve")
    assert column(found.annotators, "invalid_expert", "annotator") == {
        "Eve": None,
        "a": 0.5,
        "b": 1,
    }
    assert column(found.annotators, "consistency", "annotator") == {"Eve": None, "a": 1, "b": 1}
    assert column(found.per_image, "accuracy_expert", "image") == {"0": 0.5, "1": None}
    assert "z" not in set(found.keywords["keyword"])
    assert [tally.images for tally in found.gold.values()] == [{0}, {0}]


def test_an_unknown_expert_is_refused():
    with pytest.raises(InputError, match="no annotator is named 'eve'; there are a, b"):
        study({"a": "x", "b": "x"}, expert="eve")


def test_gold_without_a_question_judges_only_those_it_fits():
    both = (answer("dog", "animal"), answer("day", "time"))
    found = study({"a": both, "b": both}, gold={"": {"0": frozenset({("Dog",)})}})
    assert column(found.questions, "consensus_accuracy", "question") == {"animal": 1, "time": None}


def test_a_vocabulary_parts_picked_keywords_from_typed_ones():
    found = study(
        {"a": "wine cellar", "b": "Wine Cellar", "c": "grape"},
        vocabulary={"": [("drink", "wine"), ("grape",), ("law",)]},
    )
    assert column(found.keywords, "method", "keyword") == {
        **dict.fromkeys(("drink", "drink > wine", "grape", "law"), "hierarchy"),
        "cellar": "free",
    }
    assert found.per_image["free_share"][0] == pytest.approx(2 / 5)
    assert found.proposals.to_numpy().tolist() == [["q", "cellar", 2, 2, 1]]


def test_methods_are_compared_over_those_who_used_them():
    def picked(words):
        return (answer(words), answer("", "tree", "hierarchy"))

    def tree(words):
        return (answer(""), answer(words, "tree", "hierarchy"))

    found = study(
        {"a": picked("x y"), "b": picked("x"), "c": picked("y")}
        | {"d": tree("t/u"), "e": tree("t/u"), "f": tree("t/v"), "g": tree("t/u")}
    )
    (test,) = found.comparisons
    expected = ttest_ind([1, 0.5, 0.5], [1, 1, 0.5, 1], equal_var=False)
    assert (test["first"], test["second"]) == ("vocabulary", "hierarchy")
    assert (test["t"], test["p"]) == pytest.approx((expected.statistic, expected.pvalue))


def test_groups_that_cannot_be_tested_say_why():
    figures = pd.DataFrame({"agreement": [0.2, 0.4, 1, 1, 1, 1, 0.5, None]}, dtype="Float64")
    means, tests = compare_groups(figures, [*"aabbccd", None])
    assert column(means, "agreement", "group") == {"a": 0.3, "b": 1, "c": 1, "d": 0.5}
    table = comparison_table(tests).set_index(["first", "second"])
    assert table.loc[("a", "b"), "t"] == pytest.approx(-7)
    assert not table.loc[("a", "b"), "significant"]
    assert table.loc[("b", "c"), "note"] == "the values do not vary"
    assert table.loc[("a", "d"), "note"] == "a test needs two values on each side"


@pytest.mark.parametrize(
    ("sets", "why"),
    [
        (tuple(answer("x", str(at)) for at in range(1001)), "more than 1,000 questions"),
        ((answer("/".join("x" * 51)),), "more than 50 levels"),
    ],
    ids=["questions", "levels"],
)
def test_limits(sets, why):
    with pytest.raises(InputError, match=why):
        study({"a": sets})
