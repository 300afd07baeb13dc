import pytest

from annograde.core import InputError
from support.keywords import column, study


def counts(*answers, **settings):
    found = study({str(at): [text] for at, text in enumerate(answers)}, **settings)
    return column(found.keywords, "count", "keyword")


def suggested(**uses):
    images = ({"a": [word.replace("_", " ")]} for word, count in uses.items() for _ in range(count))
    return column(study(*images, method="free").spellings, "keyword", "variant")


def test_typed_keywords_lose_their_case_spaces_and_unicode_forms():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "red")
    answers = ("Red  Wine ", f"{wide}\u00a0wine", "CAFE\u0301", "café", "Κρασί, red wine", "κρασί")
    assert counts(*answers, method="free") == {"red wine": 3, "café": 2, "κρασί": 2}


def test_a_picked_keyword_keeps_its_commonest_spelling():
    assert counts("dog", "Dog", "Dog") == {"Dog": 3}


def test_keywords_declared_apart_stay_apart():
    assert counts("a", "A", "A", vocabularies={"q": (("a",), ("A",))}) == {"A": 2, "a": 1}


def test_merges_are_only_suggested():
    assert counts("wine", "wine", "vine", method="free") == {"wine": 2, "vine": 1}
    assert suggested(wine=2, vine=1) == {"vine": "wine"}


@pytest.mark.parametrize(
    ("uses", "expected"),
    [
        pytest.param({"bottle": 5, "botle": 1, "bottel": 1}, ("botle", "bottel"), id="slips"),
        pytest.param(
            {"gunshot": 9, "gun_shot": 8, "gunshots": 7}, ("gun shot", "gunshots"), id="forms"
        ),
        pytest.param({"κρασί": 9, "κρασι": 8}, ("κρασι",), id="accents"),
        pytest.param({"walking": 9, "talking": 8}, (), id="both common"),
        pytest.param({"room_12": 9, "room_13": 1}, (), id="numbers"),
        pytest.param({"cat": 9, "car": 1}, (), id="short"),
    ],
)
def test_suggestions(uses, expected):
    assert suggested(**uses) == dict.fromkeys(expected, next(iter(uses)))


def test_synonyms_are_applied_along_their_chain():
    synonyms = {"Wien": "vino", "vino": "wine", "WINE": "wine"}
    assert counts("wien", "vino", "wine", method="free", synonyms=synonyms) == {"wine": 3}


def test_synonyms_in_a_circle_are_refused():
    with pytest.raises(InputError, match="back to itself"):
        counts("a", synonyms={"a": "b", "b": "a"})
