"""Nothing that we read, or did not write, is replaced; and no result is read as annotations."""

import os

import pandas as pd
import pytest

import annograde
from annograde import InputError
from annograde._outputs.guard import Outputs
from annograde._outputs.tables import write_table
from annograde.core import Dataset
from support.files import coco, listing, tree

ANN = "image,keyword\na.jpg,cat\nb.jpg,dog\nc.jpg,cat\n"
BOB = "image,keyword\na.jpg,cat\nb.jpg,dog\nc.jpg,dog\n"
FINDING = {"image": "a", "region_id": "1", "annotator": "x", "label": "cat", "kind": "missing"}


@pytest.fixture
def tags(tmp_path):
    return tree(tmp_path / "tags", {"ann.csv": ANN, "bob.csv": BOB})


@pytest.mark.parametrize(
    "name", ["annotations.json", "mine.csv", "mine.parquet", "page.html", "images/a.png"]
)
def test_a_file_that_we_did_not_write_is_refused(tmp_path, name):
    files = {"annotations.json": coco("a.png"), "images/a.png": 9, "page.html": "<p>mine"}
    tree(tmp_path, files | {"mine.csv": "image,label\na,b\n", "mine.parquet": b"PAR1 cut short"})
    with pytest.raises(InputError, match=f"{name}: exists and is no result of annograde"):
        Outputs(tmp_path).file(tmp_path / name)


@pytest.mark.parametrize("rows", [[], [FINDING]], ids=["no rows", "a row"])
@pytest.mark.parametrize("suffix", [".csv", ".json", ".parquet"])
def test_our_own_table_is_replaceable_until_a_reviewer_decides_in_it(tmp_path, suffix, rows):
    path = tmp_path / f"findings{suffix}"
    write_table(pd.DataFrame(rows, columns=[*FINDING, "decision"], dtype="string"), path)
    assert Outputs().table(path) == path
    write_table(pd.DataFrame([FINDING | {"decision": d} for d in (None, "drop")]), path)
    with pytest.raises(InputError, match="holds a reviewer's decisions"):
        Outputs().table(path)


def test_decisions_are_seen_after_a_spreadsheet_saved_them(tmp_path):
    text = f"\ufeff{';'.join(FINDING)};decision\r\na;1;x;cat;missing;fine\r\n"
    with pytest.raises(InputError, match="holds a reviewer's decisions"):
        Outputs().table(tree(tmp_path, {"findings.csv": text}) / "findings.csv")


def test_an_empty_file_is_replaceable_but_a_pipe_is_not(tmp_path):
    assert Outputs().table(tree(tmp_path, {"new.csv": ""}) / "new.csv")
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(InputError, match="no result of annograde"):
        Outputs().table(tmp_path / "pipe.csv")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_our_own_result_is_not_replaced_while_it_is_read(tmp_path, link):
    path, other_name = tmp_path / "findings.csv", tmp_path / "linked.csv"
    write_table(pd.DataFrame([FINDING]), path)
    link(path, other_name)
    with pytest.raises(InputError, match="is the source itself"):
        Outputs(other_name).table(path)
    outputs = Outputs(tmp_path)
    outputs.table(path)
    with pytest.raises(InputError, match="is read with it"):
        outputs.protect(Dataset((), files=(other_name,)))


@pytest.mark.parametrize("second", ["out/x.csv", "out/X.CSV", "link/x.csv", "out/x.csv/r.html"])
def test_two_outputs_cannot_share_a_path(tmp_path, second):
    (tmp_path / "out").mkdir()
    (tmp_path / "link").symlink_to("out")
    outputs = Outputs()
    outputs.table(tmp_path / "out/x.csv")
    with pytest.raises(InputError, match="is named for two outputs"):
        outputs.report(tmp_path / second)


@pytest.mark.parametrize("name", ["images/new.jpg", "labels/a.txt", "new.json", "new.csv"])
def test_a_report_cannot_be_named_as_an_image_or_as_labels(tmp_path, name):
    with pytest.raises(InputError, match=r"must end in \.html"):
        Outputs().report(tmp_path / name)


def test_a_folder_that_cannot_be_made_is_refused_before_any_work(tags):
    with pytest.raises(InputError, match=r"ann\.csv: is not a folder"):
        annograde.agree(tags, report=tags / "ann.csv/new/report.html", progress=pytest.fail)


def test_a_report_replaces_only_a_report(tags):
    result = annograde.agree(tags, report=tags / "report.html")
    annograde.write_report(result, tags / "report.html")
    before = listing(tree(tags, {"index.html": "<title>Mine</title>"}))
    for name in ("index.html", "ann.csv"):
        with pytest.raises(InputError, match="no result of annograde"):
            annograde.write_report(result, tags / name)
    assert listing(tags) == before


@pytest.mark.parametrize("name", ["keywords.csv", "images.csv", "summary.json"])
def test_agree_replaces_no_file_of_the_users(tags, name):
    before = listing(tree(tags, {name: ANN}))
    for source in (tags, [tags / "ann.csv", tags / "bob.csv"]):
        with pytest.raises(InputError, match=name):
            annograde.agree(source, out=tags)
    assert listing(tags) == before


@pytest.mark.parametrize("out", [".", "agreement"])
def test_agree_does_not_read_its_own_results(tags, out):
    first, second = (annograde.agree(tags, out=tags / out, report=tags / "r.html") for _ in "12")
    assert second.summary == first.summary
    assert second.summary["annotators"] == 2


def test_gold_that_a_shell_lists_among_the_sources_does_not_vote(tags):
    gold = tree(tags, {"gold.csv": ANN + "z.jpg,cat\n"}) / "gold.csv"
    summary = annograde.agree(sorted(tags.glob("*.csv")), gold=gold).summary
    assert summary["annotators"] == 2
    assert "--gold names 1 image that the source does not have" in summary["notes"]


def test_gold_and_word_lists_in_the_sources_folder_do_not_vote(tags, tmp_path):
    files = {"gold.csv": ANN, "synonyms.csv": "variant,keyword\npup,dog\n", "words.txt": "cat\ndog"}
    summaries = []
    for folder in (tmp_path / "apart", tags):
        gold, synonyms, words = (tree(folder, files) / name for name in files)
        result = annograde.agree(tags, gold=gold, synonyms=synonyms, vocabulary=words)
        summaries.append(result.summary)
    assert summaries[0] == summaries[1]
    assert summaries[1]["annotators"] == 2
