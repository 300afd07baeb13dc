"""An export's file names are safe on any system, and all different."""

import ntpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde._export.naming import file_names


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("aux.jpg", "aux_.jpg"),
        ("CON.jpg", "CON_.jpg"),
        ("nul.2024.jpg", "nul_.2024.jpg"),
        ("com1/a.jpg", "com1_/a.jpg"),
        ("console.jpg", "console.jpg"),
        ("what?.jpg", "what_.jpg"),
    ],
)
def test_names_that_windows_cannot_hold(name, safe):
    assert file_names([(name, ".jpg")], by_stem=False) == [safe]


PIECES = ["aux", "AUX_", "lpt1", ".", " ", "/", ":", "é", "\ud800", "x" * 179]
names = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@given(st.lists(names, max_size=6), st.booleans())
def test_any_names_come_out_safe_and_different(given_names, by_stem):
    found = file_names([(name, ".jpg") for name in given_names], by_stem=by_stem)
    assert len({name.casefold() for name in found}) == len(given_names)
    for step in (step for name in found for step in name.split("/")):
        assert not ntpath.isreserved(step)
        assert step == step.strip(". ")
        assert len(step.encode()) < 255
