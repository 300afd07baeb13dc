import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.keywords import column, simulated, study

TEXTBOOK = (
    "0 0 0 0 14 / 0 2 6 4 2 / 0 0 3 5 6 / 0 3 9 2 0 / 2 2 8 1 1 / 7 7 0 0 0 / 3 2 6 3 0 / "
    "2 5 3 2 2 / 6 5 2 1 0 / 0 2 2 3 7"
)
FLEISS_1971 = (
    "00060 03003 01401 00006 03030 20400 00402 20310 20040 00006 10050 11040 03300 10050 02031 "
    "00501 30012 51000 02040 10203 00006 01050 02013 20040 10041 05010 40002 02040 10500 00006"
)
KRIPPENDORFF = ("123321412...", "1233224125..", ".33323422513", "12332441251.")


def from_counts(rows):
    """Each row gives how many raters chose each category."""
    picks = ([str(k) for k, count in enumerate(row) for _ in range(int(count))] for row in rows)
    return [{f"r{at}": word for at, word in enumerate(words)} for words in picks]


def slashed(table):
    return from_counts(row.split() for row in table.split("/"))


def from_raters(raters):
    units = zip(*raters, strict=True)
    return [{f"r{at}": word for at, word in enumerate(unit) if word != "."} for unit in units]


@pytest.mark.parametrize(
    ("images", "observed", "fleiss", "free", "alpha"),
    [
        pytest.param(slashed(TEXTBOOK), 0.378022, 0.209931, 0.222527, 0.215574, id="textbook"),
        pytest.param(from_counts(FLEISS_1971.split()), 5 / 9, 0.430245, 4 / 9, 0.433410, id="1971"),
        pytest.param(slashed("3 0 / 2 1 / 1 2 / 0 3"), 2 / 3, 1 / 3, 1 / 3, 7 / 18, id="Randolph"),
        pytest.param(slashed("3 0 / 2 1 / 2 1 / 3 0"), 2 / 3, -0.2, 1 / 3, -0.1, id="skewed"),
        pytest.param(from_raters(KRIPPENDORFF), 9 / 11, 0.761169, 0.772727, 0.743421, id="missing"),
    ],
)
def test_published_values(images, observed, fleiss, free, alpha):
    row = study(*images).questions.iloc[0]
    assert row["kind"] == "single"
    found = [row["kappa_fleiss"], row["kappa_free"], row["alpha"]]
    assert found == pytest.approx([fleiss, free, alpha], abs=2e-6)
    if len({len(image) for image in images}) == 1:
        assert row["positive_agreement"] == pytest.approx(observed, abs=2e-6)


words = st.frozensets(st.sampled_from("abcd")).map(sorted)
images = st.lists(
    st.dictionaries(st.sampled_from("uvwx"), words, min_size=1), min_size=1, max_size=8
)


@given(images)
def test_a_keyword_is_a_yes_or_no_question(images):
    binary = [{n: "yes" if "a" in given else "no" for n, given in i.items()} for i in images]
    expected = study(*binary).questions.iloc[0]
    keywords = study(*images).keywords
    for _, row in keywords[keywords["keyword"] == "a"].iterrows():
        if pd.isna(expected["alpha"]):
            assert pd.isna(row["alpha"])
        else:
            names = ["kappa_free", "kappa_fleiss", "alpha"]
            assert row[names].tolist() == pytest.approx(expected[names].tolist(), abs=2e-6)


def test_random_tagging_has_a_high_free_kappa_but_no_alpha():
    random = np.random.default_rng(0)
    tags = [
        {name: [f"k{k}" for k in np.flatnonzero(random.random(20) < 0.05)] for name in "abcde"}
        for _ in range(400)
    ]
    row = study(*tags).questions.iloc[0]
    assert row["kappa_free"] == pytest.approx(0.81, abs=0.01)
    assert row["alpha_low"] < 0 < row["alpha_high"] < 0.03
    assert row["verdict"] == "unreliable"


def test_an_image_that_somebody_never_saw_is_not_a_no():
    found = study({"a": "dog", "b": "dog"}, {"c": "cat", "d": "cat"}, {"a": "dog"}).keywords
    assert column(found, "kappa_free", "keyword") == {"dog": 1, "cat": 1}
    assert column(found, "prevalence", "keyword")["dog"] == pytest.approx(2 / 3)


def test_keywords_without_evidence_say_why():
    found = study(
        {"a": "sky dog", "b": "sky dog"},
        {"a": "sky", "b": "sky"},
        {"a": "sky owl"},
        vocabularies={"q": (("law",), ("dog",))},
    ).keywords
    assert column(found, "alpha", "keyword") == {"sky": None, "dog": 1, "owl": None, "law": None}
    assert column(found, "kappa_free", "keyword")["law"] is None
    assert column(found, "note", "keyword") == {
        "sky": "everybody always chose it",
        "dog": None,
        "owl": "given only where there was one annotator",
        "law": "nobody chose it",
    }


def test_one_answer_throughout_is_not_perfect_agreement():
    row = study(*[{"a": "dog", "b": "dog"}] * 20).questions.iloc[0]
    assert row[["kappa_free", "kappa_fleiss", "alpha", "verdict"]].isna().all()
    assert "all shared answers are the same" in row["note"]


def test_declared_choices_set_the_free_kappas_chance():
    images = [{"a": "x", "b": "x"}, {"a": "x", "b": "y"}]
    declared = {"q": tuple((word,) for word in "wxyz")}
    assert study(*images).questions["kappa_free"][0] == 0
    assert study(*images, vocabularies=declared).questions["kappa_free"][0] == pytest.approx(1 / 3)


def test_intervals_hold_the_true_value_nineteen_times_in_twenty():
    people = dict.fromkeys("abc", 0.7)
    rows = [study(*simulated(people, images=80, seed=s)[0]).questions.iloc[0] for s in range(100)]
    assert 89 <= sum(row["alpha_low"] < 0.7**2 < row["alpha_high"] for row in rows) <= 99


def test_few_images_give_no_verdict_and_no_interval_of_no_width():
    row = study({"a": "x", "b": "x"}, {"a": "y", "b": "y"}, {"a": "z", "b": "z"}).questions.iloc[0]
    assert (row["alpha"], row["verdict"]) == (1, "uncertain")
    assert pd.isna(row["alpha_low"])
