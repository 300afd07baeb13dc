import pytest

from annograde.connectors.tables import read_synonyms, read_vocabulary
from annograde.core import InputError


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "words.txt").write_bytes(text.encode())
        return tmp_path / "words.txt"

    return file


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("drink\ndrink > wine\nlabel\n", id="plain"),
        pytest.param("\ufeffKeyword\r\ndrink \r\n\r\ndrink>wine\r\nlabel", id="Windows"),
        pytest.param("# Ours, revised\ndrink\ndrink > wine\nlabel\nlabel\n", id="comment"),
        pytest.param("Our words;\n;\nkeyword;parent\ndrink;\nwine;drink\nlabel;\n", id="parents"),
    ],
)
def test_vocabulary(file, text):
    assert read_vocabulary(file(text)) == {"": (("drink",), ("drink", "wine"), ("label",))}


def test_vocabulary_by_question(file):
    assert read_vocabulary(file("question,keyword\nwhat,dog\nwhen,day\n")) == {
        "what": (("dog",),),
        "when": (("day",),),
    }


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("wien,wine\nbotle,bottle\n", id="plain"),
        pytest.param(
            "\ufeffCanonical;Synonym\r\nwine;wien\r\n;\r\nbottle; botle\r\n", id="reversed"
        ),
        pytest.param(
            "variant,keyword,variant_count,count\nwien,wine,1,9\nbotle,bottle,1,5\n", id="ours"
        ),
    ],
)
def test_synonyms(file, text):
    assert read_synonyms(file(text)) == {"wien": "wine", "botle": "bottle"}


@pytest.mark.parametrize(
    ("reader", "text", "why"),
    [
        (read_vocabulary, "\n", "has no keywords"),
        (read_vocabulary, "dog,cat,owl\n", "line 1 has several cells"),
        (read_vocabulary, "keyword,parent\na,b\nb,a\n", "its own ancestor"),
        (read_synonyms, "wien,wine\nbotle\n", "line 2 should be a variant and its keyword"),
        (read_synonyms, "wine,wien\nwine,vino\n", "line 2: 'wine' is already a variant of 'wien'"),
    ],
)
def test_refusals(file, reader, text, why):
    with pytest.raises(InputError, match=why):
        reader(file(text))
