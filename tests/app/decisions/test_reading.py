import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annograde
from annograde._decisions.names import Names
from annograde._outputs.tables import write_table
from annograde.core import Box, Finding, InputError, spreadsheet_safe
from support.decisions import decisions_file, with_findings, written_boxes
from support.files import coco, tree

IDS = (900100000001, 900100000002, 3)


@pytest.fixture
def source(tmp_path):
    boxes = [{"id": n, "bbox": [30 * at + 0.5, 5, 20, 20]} for at, n in enumerate(IDS)]
    classes = [{"id": 1, "name": "=1+1"}, {"id": 2, "name": "bête"}]
    document = coco("007.png", annotations=boxes, categories=classes)
    return tree(tmp_path / "in", {"a.json": document, "007.png": 9})


@pytest.fixture
def table(source):
    findings = (
        Finding("no_object", 0.9, "", 0, 1),
        Finding("wrong_class", 0.8, "", 0, 0, suggested_label="bête"),
        Finding("misplaced", 0.7, "", 0, 2, suggestion=Box(61.5, 6.25, 20, 20)),
        Finding("missing", 0.6, "", 0, suggested_label="bête", suggestion=Box(0, 30, 9, 9)),
    )
    scores = annograde.score(source, scorers="size", workers=0)
    return with_findings(scores, *findings).findings.assign(decision=["drop", "fix", " Fix", None])


def as_excel_shows_ids(table, path):
    ids = [cell and f"{float(cell):.5E}" for cell in table.region_id.fillna("")]
    table.assign(region_id=ids).to_csv(path, index=False)


SAVERS = {
    "d.csv": write_table,
    "d.json": write_table,
    "d.parquet": write_table,
    "d.xlsx": lambda t, path: t.assign(label="'=1+1").to_excel(path, startrow=2),
    "german.csv": lambda t, path: t.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda t, path: t.to_csv(path, sep="\t", encoding="utf-16"),
    "floats.csv": lambda t, path: t.astype({"region_id": "Float64"}).to_csv(path),
    "rounded.csv": as_excel_shows_ids,
    "fewer.csv": lambda t, path: t.drop(columns=["drawn", "kind", "image"])[:3].to_csv(path),
    "no ids.csv": lambda t, path: t.drop(columns="region_id").to_csv(path),
    "typed.csv": lambda t, path: t.assign(image="007").rename(columns=str.title).to_csv(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_table_is_read_however_it_was_saved(source, table, tmp_path, name):
    SAVERS[name](table, tmp_path / name)
    options = {"format": "coco", "out": tmp_path / "out", "workers": 0}
    result = annograde.export(source, decisions=tmp_path / name, **options)
    assert (result.problems, result.unapplied) == ((), [])
    assert written_boxes(tmp_path / "out") == {
        IDS[0]: ("bête", [0.5, 5, 20, 20]),
        3: ("=1+1", [61.5, 6.25, 20, 20]),
    }


def test_a_rounded_id_is_not_guessed_at(source, table, tmp_path):
    as_excel_shows_ids(table.drop(columns="drawn")[:1], tmp_path / "d.csv")
    options = {"format": "coco", "dry_run": True, "workers": 0}
    result = annograde.export(source, decisions=tmp_path / "d.csv", **options)
    assert (result.regions_kept, result.problems[0].what[:17]) == (3, "it fits 2 regions")


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("d.csv", "image,region_id\na,1\n", "need the columns"),
        ("d.csv", "image,decision,Decision\na,fine,drop\n", "two columns"),
        ("d.csv", "image,decision\n" + "".join(f"x{n}.jpg,drop\n" for n in range(12)), "none of"),
        ("d.json", "[{", "cannot be read"),
        ("d.parquet", "text", "cannot be read"),
    ],
    ids=["no decisions", "two", "another dataset", "json", "parquet"],
)
def test_a_file_that_is_no_use_is_refused_by_name(source, tmp_path, name, content, why):
    with pytest.raises(InputError, match=f"{name}: .*{why}"):
        annograde.score(source, decisions=tree(tmp_path, {name: content}) / name, workers=0)


def test_what_was_called_fine_is_not_flagged_again(tmp_path):
    twins = [{"bbox": [10, 10, 40, 30]}] * 3 + [{"bbox": [60, 5, 30, 30], "category_id": 2}]
    classes = [{"id": 1, "name": "cat"}, {"id": 2, "name": "Cat"}]
    document = coco("a.png", "b.png", annotations=twins, categories=classes)
    source = tree(tmp_path / "in", {"a.json": document, "a.png": 9, "b.png": 9})
    first = annograde.score(source, workers=0).findings
    assert {"duplicate", "duplicate_image", "similar_classes"} <= set(first[first.flagged].kind)
    is_open = (first.kind == "duplicate") & (first.region_id == "3").fillna(False)
    file = tmp_path / "d.csv"
    write_table(first.assign(decision=pd.Series("fine", first.index).mask(is_open, "drop")), file)
    second = annograde.score(source, decisions=file, workers=0)
    assert second.findings.flagged.tolist() == is_open.tolist()
    assert [grade == "good" for grade in second.regions.grade] == [True, True, False, True]
    with pytest.raises(InputError, match="is read with it"):
        annograde.score(source, decisions=file, findings=file)


def test_score_names_a_decision_whose_region_has_changed(source, tmp_path):
    file = decisions_file(tmp_path, {"region_id": 3, "label": "bête", "decision": "fine"})
    notes = annograde.score(source, decisions=file, scorers="size", workers=0).dataset.notes
    assert "not applied: decisions.csv, row 2 (region 3): the region has changed since" in notes


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("0012", "12"),
        ("1234567", "1,234,567"),
        ("1234567890123456789", "1234567890123450000"),
        ("1234567890123456789", "1,23457E+18"),
        ("12e5", "1.20E+06"),
        ("-aB3x", "#NAME?"),
        ("3-1", "01-Mar"),
        ("true", "TRUE"),
        ("bête 犬な", "bÃªte çŠ¬ã\x81ª"),
    ],
)
def test_a_mangled_name_is_known_again(name, cell):
    assert Names([name, "other", "13"]).meant(cell) == [name]


@given(st.sets(st.text("01.e=-' aA", min_size=1).filter(lambda n: n == n.strip() and n[0] != "'")))
def test_a_name_as_we_write_it_means_only_itself(names):
    known = Names(names)
    assert all(known.meant(spreadsheet_safe(name)) == [name] for name in names)
