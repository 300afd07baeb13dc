import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.keywords import column, simulated, study


def winners(found):
    return [{" > ".join(k) for k in result.consensus["q"]} for result in found.results()]


def accuracy(images, truths):
    won = winners(study(*images))
    return np.mean([found == {truth} for found, truth in zip(won, truths, strict=True)])


def tagged(people, *, images=150, seed=0):
    """Sets of keywords. A person is the chances of ticking a right one and a wrong one."""
    random = np.random.default_rng(seed)
    truths = random.random((images, 12)) < 0.2

    def words(ticks):
        return {f"k{at}" for at in np.flatnonzero(ticks)}

    answers = [
        {name: words(random.random(12) < np.where(truth, *rates)) for name, rates in people.items()}
        for truth in truths
    ]
    return answers, [words(truth) for truth in truths]


def test_three_careful_people_outweigh_four_who_always_say_the_same():
    people = dict.fromkeys("abc", 0.9) | dict.fromkeys("wxyz", lambda truth: 0)
    assert accuracy(*simulated(people)) > 0.95


def test_one_who_always_confuses_two_classes_is_understood():
    people = {"a": 0.8, "b": 0.8, "c": 0.8, "swaps": lambda truth: truth ^ 1}
    assert accuracy(*simulated(people, images=400)) > 0.97


def test_hundreds_of_classes_are_weighted_too():
    assert accuracy(*simulated({"a": 0.95, "b": 0.6, "c": 0.3}, images=600, classes=400)) > 0.93


def test_those_who_tick_everything_do_not_make_the_consensus():
    images, truths = tagged(dict.fromkeys("abc", (0.95, 0.02)) | dict.fromkeys("wxyz", (1, 1)))
    right = [found == truth for found, truth in zip(winners(study(*images)), truths, strict=True)]
    assert np.mean(right) > 0.9


def test_confidence_follows_the_votes():
    images, _ = simulated(dict.fromkeys("abcd", 0.8))
    cases = ({"a": "k0", "b": "k0", "c": "k0"}, {"a": "k0"}, {"a": "k0", "b": "k1"})
    unanimous, alone, tied = study(*cases, *images).consensus["confidence"][:3]
    assert 1 > unanimous > 0.95 > alone > 0.7 > tied > 0.4


def test_a_lone_annotators_keywords_stand_without_a_confidence():
    table = study({"a": "x y"}, {"a": "z"}).consensus
    assert column(table, "confidence", "keyword") == dict.fromkeys("xyz")


def test_none_can_win():
    images = [{"a": "x", "b": "x", "c": "x"}, {"a": "", "b": "", "c": ""}] * 5
    assert winners(study({"a": "", "b": "", "c": "x"}, *images))[0] == set()


def test_one_who_answered_twice_does_not_change_the_kind_of_question():
    images, _ = simulated(dict.fromkeys("abc", 0.9), images=30)
    found = study({"a": "k0 k1", "b": "k1", "c": "k2"}, *images)
    assert winners(found)[0] == {"k1"}
    assert found.questions["kind"][0] == "single"
    assert found.questions["note"][0].startswith("1 answer with several choices")


paths = st.frozensets(st.sampled_from(["a", "a/b", "a/b/c", "a/d", "e", "e/f"]), max_size=3)


@given(
    st.lists(st.dictionaries(st.sampled_from("uvwx"), paths, min_size=1), min_size=1, max_size=8)
)
def test_winners_lie_between_what_all_and_what_any_gave(images):
    found = study(*images, method="hierarchy")
    for image, won in zip(images, winners(found), strict=True):
        sets = [
            {p[:end].replace("/", " > ") for p in given for end in range(1, len(p) + 1, 2)}
            for given in image.values()
        ]
        assert set.intersection(*sets) <= won <= set.union(*sets)
        assert all(keyword.rpartition(" > ")[0] in {*won, ""} for keyword in won)
    assert found.consensus["confidence"].dropna().between(0, 0.999).all()


def verdicts(images):
    return column(study(*images).annotators, "verdict", "annotator")


@pytest.mark.parametrize("shares", [None, [0.7, 0.1, 0.1, 0.1]], ids=["even", "skewed"])
def test_spammers_are_flagged_and_the_weak_are_not(shares):
    people = {"a": 0.9, "b": 0.85, "weak": 0.55, "random": 0, "same": lambda truth: 0}
    assert verdicts(simulated(people, images=300, shares=shares)[0]) == {
        **dict.fromkeys(("a", "b", "weak"), "ok"),
        **dict.fromkeys(("random", "same"), "spammer"),
    }


def test_spammers_are_flagged_among_keyword_sets_even_as_the_majority():
    spam = {"all": (1, 1), "none": (0, 0), "random": (0.3, 0.3)}
    found = verdicts(tagged(dict.fromkeys("ab", (0.9, 0.03)) | spam)[0])
    assert found == dict.fromkeys("ab", "ok") | dict.fromkeys(spam, "spammer")


def test_few_answers_are_uncertain():
    images, truths = simulated(dict.fromkeys("abc", 0.9))
    for image, truth in zip(images[:5], truths, strict=False):
        image |= {"wrong": "k9", "right": truth}
    assert [verdicts(images)[name] for name in ("wrong", "right")] == ["uncertain"] * 2


@pytest.mark.parametrize("seed", range(5))
def test_of_two_who_disagree_neither_is_accused(seed):
    assert "spammer" not in verdicts(simulated({"a": 0.95, "b": 0}, seed=seed)[0]).values()
