import pytest

from annograde.core import one_line, spreadsheet_safe


@pytest.mark.parametrize("cell", ["=1+1", "+1", "@SUM(A1)", "-2+cmd|x", "\t=1", "  =1", "-A1*2"])
def test_formulas_become_text(cell):
    assert spreadsheet_safe(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["cat", "a=b", "-0.5", "-Xk3_a-9", ""])
def test_other_cells_are_unchanged(cell):
    assert spreadsheet_safe(cell) == cell


def test_control_characters_are_spelled_out():
    assert one_line("γάτα\n\x1b[2J") == "γάτα\\n\\x1b[2J"
