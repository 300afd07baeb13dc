import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.connectors.tables import read_gold, read_keyword_table, read_rows
from annograde.core import InputError, ReadOptions

CLEAN = "image,annotator,keyword\na.jpg,ann,dog\na.jpg,ann,cat\na.jpg,bob,dog\nb.jpg,ann,owl\n"
ANSWERS = {("a.jpg", "ann"): {"dog", "cat"}, ("a.jpg", "bob"): {"dog"}, ("b.jpg", "ann"): {"owl"}}


@pytest.fixture
def read(tmp_path):
    def read(text, reader=read_keyword_table, **options):
        path = tmp_path / "labels.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reader(path, ReadOptions.of(**options))

    return read


def answers(dataset):
    return {
        (record.name, work.annotator): {"/".join(k) for s in work.keyword_sets for k in s.keywords}
        for record in dataset.images
        for work in record.annotations
    }


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="Excel"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old Mac"),
        pytest.param("sep=;\n" + CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", " , "), id="spaces"),
        pytest.param("Labels, batch 2,\n,,\n" + CLEAN + ",,\n \n", id="title and blank rows"),
        pytest.param("Who,What,What\n" + CLEAN, id="two header rows"),
        pytest.param(f"```csv\n{CLEAN}```\n", id="code fence"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separator"),
        pytest.param("bob,ann,file,\ndog,dog|cat,a.jpg,0\n,owl,b.jpg,1\n", id="unnamed last"),
        pytest.param(CLEAN + CLEAN, id="joined to itself"),
        pytest.param(CLEAN.replace("ann,cat", "Ann,cat"), id="a name's case"),
        pytest.param(
            CLEAN.replace("image,annotator,keyword", "File Name,Worker_ID,LABEL"), id="headers"
        ),
        pytest.param(
            CLEAN.replace("image,annotator,keyword", "question,worker,answer"), id="crowd"
        ),
        pytest.param(
            "image,user,tags\na.jpg,ann,dog; cat\na.jpg,bob,dog\nb.jpg,ann,owl", id="lists"
        ),
        pytest.param('image,ann,bob\na.jpg,"dog, cat",dog\nb.jpg,owl,NA\n', id="wide"),
        pytest.param(
            ",file,ann,bob,majority\n0,a.jpg,\"['dog', 'cat']\",['dog'],dog\n"
            "1,b.jpg,['owl'],,owl\n",
            id="from pandas",
        ),
    ],
)
def test_a_table_as_people_save_it(read, text):
    dataset = read(text)
    assert answers(dataset) == ANSWERS
    assert not dataset.problems


@pytest.mark.parametrize(
    ("cell", "keywords"),
    [
        ("", set()),
        ("None", {"None"}),
        ('"tench, Tinca tinca"', {"tench, Tinca tinca"}),
        ('"cat, dog"', {"cat", "dog"}),
        ("animal > cat", {"animal/cat"}),
        ('"[[""animal"", ""cat""]]"', {"animal/cat"}),
        ("[unclear]", {"[unclear]"}),
        ("3.0", {"3"}),
        ("'=1+1", {"=1+1"}),
    ],
)
def test_cells(read, cell, keywords):
    dataset = read(f"image,annotator,keyword\na,ann,{cell}\nb,ann,dog\n")
    assert answers(dataset)["a", "ann"] == keywords


def test_options_name_the_columns(read):
    text = "pic,who,colour,shape,notes\na,ann,red,round,shiny\n"
    options = {"image_column": "Pic", "annotator_column": "who", "keyword_column": "colour,shape"}
    (work,) = read(text, free_text="notes", **options).images[0].annotations
    assert [(s.question, s.method) for s in work.keyword_sets] == [
        ("colour", "vocabulary"),
        ("shape", "vocabulary"),
        ("notes", "free"),
    ]


def test_questions_methods_times_and_fields(read):
    (record,) = read(
        "image;annotator;question;method;keyword;lead_time;content\n"
        "a;ann;what;Taxonomy;drink/wine;12,5;abstract\n"
        "a;ann;extra;free text;old;12,5;specific\n"
        "a;bob;What;vocabulary;and/or;;specific\n"
    ).images
    assert [work.seconds for work in record.annotations] == [12.5, None]
    assert [
        (s.question, s.method, *s.keywords) for w in record.annotations for s in w.keyword_sets
    ] == [
        ("what", "hierarchy", ("drink", "wine")),
        ("extra", "free", ("old",)),
        ("what", "vocabulary", ("and/or",)),
    ]
    assert record.fields == {"content": "specific"}


def test_a_bad_row_is_named_and_costs_only_itself(read):
    dataset = read(CLEAN + ",ann,dog\nb.jpg,,dog\nb.jpg,bob,dog,cat\n")
    assert answers(dataset) == ANSWERS
    assert sorted(str(problem).split("csv: ")[1][:30] for problem in dataset.problems) == [
        "line 6: the row names no image",
        "line 7: the row names no annot",
        "line 8: more cells than the he",
    ]


def test_rows_far_down_are_tidied_too(read):
    rows = "".join(f"{at},ann,dog\n" for at in range(5000))
    dataset = read(f"image,annotator,keyword\n{rows},,\n\nlast,ann\n{rows},ann,dog\n")
    assert answers(dataset)["last", "ann"] == set()
    assert [problem.where[-10:] for problem in dataset.problems] == ["line 10005"]


@pytest.mark.parametrize(
    ("text", "options", "why"),
    [
        ("", {}, "the file is empty"),
        ("image,annotator,keyword\n", {}, "no rows below its header"),
        ("a.jpg,ann,dog\nb.jpg,ann,cat\n", {}, "no column of images.*--image-column"),
        ("image,annotator,colour,x\na,b,c,d\n", {}, "no column of keywords.*--keyword-column"),
        ("image,who,label\na,ann,x\na,bob,y\n", {}, "if it is 'who', name it with --annotator-col"),
        ("image,who,what\na,ann,x\n", {}, "no columns of annotators and keywords"),
        ("image,annotator,label,label\na,b,c,d\n", {}, "two columns are named 'label'"),
        (CLEAN, {"keyword_column": "tag"}, "--keyword-column names 'tag', which is not a column"),
        ("image,user,label,method\na,b,c,magic\n", {}, "line 2: the method 'magic' is none of"),
        (CLEAN + 'c.jpg,ann,"dog\nd.jpg,ann,cat\n', {}, "line 6: a quotation mark"),
        (CLEAN.replace("owl", "café").encode("cp1252"), {}, "not UTF-8"),
    ],
)
def test_refusals_name_the_cause(read, text, options, why):
    with pytest.raises(InputError, match=why):
        read(text, **options)


def test_gold_needs_no_annotator_and_ignores_other_columns(read):
    dataset = read(
        "pic,truth,row\na,dog,1\na,cat,2\n", read_gold, image_column="pic", keyword_column="x"
    )
    assert answers(dataset) == {("a", "unknown"): {"dog", "cat"}}


cells = st.text('ab ,;"\n\té', max_size=6).map(lambda text: f"x{text}y")


@given(
    rows=st.lists(st.lists(cells, min_size=3, max_size=3), max_size=5),
    separator=st.sampled_from(",;\t"),
)
def test_quoted_cells_come_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["one", "two", "three"], *rows])
    table = read_rows(path)
    assert table.header == ("one", "two", "three")
    assert [cells for _, cells in table.rows] == rows


pieces = st.sampled_from(
    [*",,,;\n\n\"[]'>/|\0 ", "a", "1.0", "image", "user", "tags", "method", "time"]
)


@given(
    text=st.lists(pieces, max_size=40).map("".join),
    header=st.sampled_from(["", CLEAN, "image,a,b\n"]),
)
def test_any_text_is_read_or_refused(tmp_path_factory, text, header):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(header + text)
    with suppress(InputError):
        records = read_keyword_table(path, ReadOptions()).images
        assert len({record.name for record in records}) == len(records)
        assert all(work.annotator for record in records for work in record.annotations)
