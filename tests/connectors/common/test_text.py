import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.connectors.common.text import read_text
from annograde.core import InputError


def saved(folder, content):
    path = folder / "t.csv"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("word", "encoding", "note"),
    [
        ("猫 €5", "utf-8", None),
        ("café", "utf-8-sig", None),
        ("café", "utf-16", "t.csv was read as UTF-16"),
        ("niño", "cp1252", "t.csv was read as Windows-1252; if 'niño' is misspelt"),
        ("crème brûlée", "cp1252", "t.csv was read as Windows-1252; if 'crème' is"),
        ("João, maçã", "cp1252", "t.csv was read as Windows-1252"),
        ("men\u2019s shoe", "cp1252", "t.csv was read as Windows-1252"),
        ("汽车", "gbk", "t.csv was read as GBK; if '汽车' is misspelt"),
    ],
)
def test_a_short_file_is_read_and_its_encoding_named(tmp_path, word, encoding, note):
    content = f"image;keyword\r\na.jpg;{word}\r\n"
    text = read_text(saved(tmp_path, content.encode(encoding)))
    assert text.content == content
    assert [n[: len(note)] for n in text.notes] == ([note] if note else [])


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_read_quietly(tmp_path, caplog, content):
    text = read_text(saved(tmp_path, content))
    assert (text.content, text.notes, caplog.text) == ("", (), "")


@pytest.mark.parametrize("content", ["a,ラーメン".encode("cp932"), b"\x89PNG\r\n\x1a\n\0\0\0\r"])
def test_other_bytes_are_refused(tmp_path, content):
    with pytest.raises(InputError, match="is not text in UTF-8"):
        read_text(saved(tmp_path, content))


def test_the_limit_names_itself(tmp_path):
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        read_text(saved(tmp_path, b"a" * (2 << 20)), 1 << 20)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf_8_is_never_taken_for_anything_else(tmp_path_factory, content):
    text = read_text(saved(tmp_path_factory.getbasetemp(), content.encode()))
    assert (text.content, text.notes) == (content, ())
