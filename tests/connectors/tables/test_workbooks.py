import io
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.connectors.tables import _workbooks, read_table
from annograde.core import InputError, ReadOptions

HEADER = ["image", "annotator", "keyword"]


def workbook(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def answers(dataset):
    return [
        (record.name, work.annotator, *keyword)
        for record in dataset.images
        for work in record.annotations
        for keyword in work.keyword_sets[0].keywords
    ]


def test_a_workbook_as_people_keep_it(read):
    def edit(book):
        book["Labels"].merge_cells("A4:A5")
        book["Old"].sheet_state = "hidden"

    labels = [["Batch 2"], [], HEADER, [12, "Zoë", 3], [None, "bob", 2.5]]
    content = workbook(
        edit, About=[["Made by", "us"]], Labels=labels, Old=[HEADER, [12, "cy", "x"]]
    )
    dataset = read(content, name="t.xlsx")
    assert answers(dataset) == [("12", "Zoë", "3"), ("12", "bob", "2.5")]
    assert dataset.notes == ("t.xlsx: passed over sheets with other columns: About",)


def test_a_sheet_for_each_annotator(read):
    content = workbook(ann=[["image", "label"], ["a", "x"]], bob=[["image", "label"], ["a", "y"]])
    with pytest.raises(InputError, match="if it is 'sheet', name it with --annotator-column"):
        read(content, name="t.xlsx")
    dataset = read(content, name="t.xlsx", annotator_column="sheet")
    assert answers(dataset) == [("a", "ann", "x"), ("a", "bob", "y")]


def test_refusals_name_the_cause(read, monkeypatch):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read("image,label\n", name="t.xlsx")
    with pytest.raises(InputError, match="the file is empty"):
        read(workbook(), name="t.xlsx")
    with pytest.raises(InputError, match="Cell limit exceeded"):
        read(workbook(lambda book: book["a"].cell(10**6, 10**4, 1), a=[HEADER]), name="t.xlsx")
    monkeypatch.setattr(_workbooks, "MAX_WORKBOOK_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read(workbook(a=[[f"{at}" * 10_000] for at in range(100)]), name="t.xlsx")


SOUND = workbook(a=[HEADER, ["a", "ann", "x"]])


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 4000), st.binary(min_size=1, max_size=8))
def test_a_damaged_workbook_is_read_or_refused(tmp_path_factory, back, damage):
    path, at = tmp_path_factory.getbasetemp() / "damaged.xlsx", len(SOUND) - back
    path.write_bytes(SOUND[:at] + damage + SOUND[at + len(damage) :])
    with suppress(InputError):
        assert answers(read_table(path, ReadOptions())) == [("a", "ann", "x")]
