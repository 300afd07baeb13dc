import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annograde.connectors.tables import _rows, read_gold, read_rows, read_table
from annograde.core import InputError, ReadOptions

CLEAN = "image,annotator,keyword\na.jpg,ann,dog\na.jpg,ann,cat\na.jpg,bob,dog\nb.jpg,ann,owl\n"
ANSWERS = {("a.jpg", "ann"): {"dog", "cat"}, ("a.jpg", "bob"): {"dog"}, ("b.jpg", "ann"): {"owl"}}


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
        pytest.param(CLEAN + "Total,,4\n", id="a row of totals"),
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
        ("a.jpg,ann,dog\nb.jpg,ann,cat\n", {}, "the table has no header"),
        ("frame,user,label\na,b,c\n", {}, "no column of images.*--image-column"),
        (",frame,user,label\n0,a,b,c\n1,a,d,c\n", {}, "no column of images"),
        ("image,label,x,y\na,dog,12,30\n", {}, "x, y: this geometry is not read"),
        ("image,label,EncodedPixels\na,dog,12 30\n", {}, "EncodedPixels: this geometry"),
        ("filename,region_id,region_shape_attributes\na,0,{}\n", {}, "VGG Image Annotator"),
        ("classification_id,user_name,workflow_id,annotations\n1,a,2,[]\n", {}, "Zooniverse"),
        ("image,region_id,annotator,label,shape,grade\na,1,b,c,box,good\n", {}, "table of scores"),
        (
            "image,region_id,annotator,label,kind,x,y,width,height,decision\na,,,b,missing,1,2,3,4,",
            {},
            "table of findings",
        ),
        ("image,annotator,colour,x\na,b,c,d\n", {}, "no column of keywords.*--keyword-column"),
        ("image,who,label\na,ann,x\na,bob,y\n", {}, "if it is 'who', name it with --annotator-col"),
        ("image,who,what\na,ann,x\n", {}, "no columns of annotators and keywords"),
        ("image,cat,dog\na,2,0\nb,0,2\nc,0,0\nd,3,0\n", {}, "no columns of annotators"),
        ("image,hue,shape\na,red,round\nb,other,other\nc,red,flat\n", {}, "no columns of annot"),
        ("image,annotator,label,label\na,b,c,d\n", {}, "two columns are named 'label'"),
        (CLEAN, {"keyword_column": "tag"}, "--keyword-column names 'tag', which is not a column"),
        ("image,user,label,method\na,b,c,magic\n", {}, "line 2: the method 'magic' is none of"),
        (CLEAN + 'c.jpg,ann,"dog\nd.jpg,ann,cat\n', {}, "line 6: a quotation mark"),
    ],
)
def test_refusals_name_the_cause(read, text, options, why):
    with pytest.raises(InputError, match=why):
        read(text, **options)


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16")])
def test_excel_text_is_read_and_its_encoding_named(read, encoding, name):
    dataset = read(CLEAN.replace("owl", "café").replace(",", "\t").encode(encoding))
    assert answers(dataset)["b.jpg", "ann"] == {"café"}
    assert dataset.notes[0].startswith(f"labels.csv was read as {name}")


def test_an_oversized_cell_and_file_name_their_limits(read, monkeypatch):
    monkeypatch.setattr(_rows, "MAX_CELL_CHARACTERS", 100)
    with pytest.raises(InputError, match="line 6: a cell is longer than the limit of 100 char"):
        read(f"{CLEAN}c.jpg,ann,{'x' * 101}\n")
    monkeypatch.setattr(_rows, "MAX_TABLE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        read(CLEAN * 20_000)


def test_a_missing_value_is_no_answer(read):
    dataset = read(CLEAN + "b.jpg,bob,NA\nc.jpg,NA,NA\n")
    assert answers(dataset) == ANSWERS
    assert dataset.notes == ("labels.csv: 2 rows with NA under 'keyword' gave no answer",)
    assert not dataset.problems


@pytest.mark.parametrize(
    ("text", "names"),
    [
        pytest.param(",ann,bob\n0,[1],[1]\n1,[2],[]\n", ["0", "1"], id="pandas' index"),
        pytest.param(",user,label\na,ann,x\na,bob,x\n", ["a"], id="an index that repeats"),
        pytest.param("id,frame,label\n1,a.png,x\n2,a.png,y\n", ["a.png"], id="file names"),
    ],
)
def test_images_under_an_unusual_header(read, text, names):
    assert [record.name for record in read(text).images] == names


def test_every_column_that_is_not_read_is_named(read):
    dataset = read("image,region_id,label,tags,\na,1,dog,old,x\na,2,cat,new,y\n")
    assert answers(dataset) == {("a", "unknown"): {"dog", "cat"}}
    assert dataset.notes == (
        "labels.csv: passed over region_id, tags, Unnamed: 4; "
        "--keyword-column A,B names the columns to read",
    )


def table(header, *columns):
    rows = (",".join(map(str, row)) for row in zip(range(len(columns[0])), *columns, strict=True))
    return "\n".join([f"image,{header}", *rows])


def annotators(dataset):
    return {annotator for _, annotator in answers(dataset)}


def test_measurements_and_ticks_beside_annotators_are_not_annotators(read):
    said, ticks = ["dog", "cat"] * 15, [0, 0, 1] * 10
    dataset = read(
        table("ann,bob,area,mass,dark,wet", said, said, range(30), range(5, 35), ticks, ticks)
    )
    assert annotators(dataset) == {"ann", "bob"}
    assert "passed over area, mass, dark, wet;" in dataset.notes[1]


def test_annotators_may_give_class_numbers(read):
    assert annotators(read(table("ann,bob", range(30), [*range(20), *range(10)]))) == {"ann", "bob"}


@pytest.mark.parametrize(
    ("yes", "no"), [(" 1", " 0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("x", ""), ("1", "-1")]
)
def test_a_column_for_each_class(read, yes, no):
    rows = [[no, yes, no], [yes, no, yes], [no, no, no], [no, yes, yes], [yes, no, no]]
    dataset = read(table("worker,helmet,vest", *zip(*rows, strict=True)))
    assert annotators(dataset) == {"unknown"}
    assert list(answers(dataset).values()) == [
        {"helmet"},
        {"worker", "vest"},
        set(),
        {"helmet", "vest"},
        {"worker"},
    ]


def test_classes_ticked_by_several_annotators(read):
    dataset = read("image,rater,date,fig\na,ann,1,1\na,bob,0,1\na,cy,,\n")
    assert answers(dataset) == {("a", "ann"): {"date", "fig"}, ("a", "bob"): {"fig"}}


def test_ticks_are_annotators_only_on_evidence(read):
    first, alike = [1] * 8 + [0] * 8, [1] * 7 + [0] * 9
    between = [1] * 5 + [0] * 8 + [1] * 3
    assert annotators(read(table("ann,bob", first, alike))) == {"ann", "bob"}
    assert annotators(read(table("rater_1,rater_2", first, between))) == {"rater_1", "rater_2"}
    unclear = table("ann,bob", first, between)
    with pytest.raises(InputError, match="ann, bob could be classes or annotators"):
        read(unclear)
    assert annotators(read(unclear, annotator_fields=["ann", "bob"])) == {"ann", "bob"}
    assert answers(read(unclear, keyword_column="ann,bob"))["0", "unknown"] == {"ann", "bob"}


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
    [*",,,;\n\n\"[]'>/|\0 ", "a", "0", "1.0", "NA", "image", "user", "tags", "method", "time"]
)


@given(
    text=st.lists(pieces, max_size=40).map("".join),
    header=st.sampled_from(["", CLEAN, "image,a,b\n"]),
)
def test_any_text_is_read_or_refused(tmp_path_factory, text, header):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(header + text)
    with suppress(InputError):
        records = read_table(path, ReadOptions()).images
        assert len({record.name for record in records}) == len(records)
        assert all(work.annotator for record in records for work in record.annotations)
