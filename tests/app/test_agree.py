import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

import annograde
from annograde import InputError
from support.command import annograde_command
from support.fiftyone import keywords, new_dataset
from support.keywords import column, simulated
from support.label_studio import choices, region
from support.scenes import outline, write_coco

LABELS = """image,annotator,keyword,seconds,content
a.jpg,ann,wine,70,specific
a.jpg,ann,cellar,70,specific
a.jpg,bob,wine,80,specific
a.jpg,bob,Cellar,80,specific
a.jpg,cy,=1+1,5,specific
b.jpg,ann,grape,90,abstract
b.jpg,bob,grape,90,abstract
b.jpg,bob,celar,90,abstract
b.jpg,cy,wine,5,abstract
"""


@pytest.fixture
def file(tmp_path):
    def file(text, name="labels.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


def test_the_command_writes_every_table(file, tmp_path):
    out = tmp_path / "out"
    done = annograde_command(
        *("agree", file(LABELS), "--out", out, "--group-by", "Content"),
        *("--gold", file("image,keyword\na.jpg,wine\nphotos/B.jpg,grape\n", "gold.csv")),
        *("--vocabulary", file("wine\ngrape\nlaw\n", "vocabulary.txt")),
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("3 annotators on 2 images, 2 with more than one.\n")
    for title in ("Annotators, worst first", "Images by Content", "Proposed for the vocabulary"):
        assert title in done.stdout
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["format_version"], summary["alpha"]) == (1, None)
    assert [group["group"] for group in summary["groups"]] == ["abstract", "specific"]
    assert summary["accuracy_expert"] == pytest.approx(1 / 3, abs=1e-6)
    invalid = column(pd.read_csv(out / "annotators.csv"), "invalid_expert", "annotator")
    assert invalid == pytest.approx({"cy": 1, "ann": 1 / 3, "bob": 0.5}, abs=1e-6)
    consensus = pd.read_csv(out / "consensus.csv")
    assert list(consensus) == ["image", "question", "keyword", "confidence"]
    assert sorted(consensus["image"] + consensus["keyword"]) == [
        "a.jpgcellar",
        "a.jpgwine",
        "b.jpggrape",
    ]
    assert "'=1+1" in set(pd.read_csv(out / "keywords.csv")["keyword"])
    assert not any("nan" in path.read_text().lower() for path in out.iterdir())


def test_suggested_spellings_are_a_synonyms_file(file, tmp_path):
    labels = file(LABELS)
    annograde.agree(labels, free_text="keyword", out=tmp_path / "out")
    merged = annograde.agree(labels, free_text="keyword", synonyms=tmp_path / "out/spellings.csv")
    assert column(merged.keywords, "count", "keyword")["cellar"] == 3
    assert merged.spellings.empty


def test_a_single_choice_has_its_coefficients_and_spammers_in_the_summary(file):
    images, _ = simulated({"a": 0.9, "b": 0.9, "c": 0.9, "spam": 0})
    rows = (f"{at},{name},{word}\n" for at, i in enumerate(images) for name, word in i.items())
    result = annograde.agree(file("image,annotator,keyword\n" + "".join(rows)))
    assert result.summary["alpha"] == pytest.approx(0.9**2 / 2, abs=0.06)
    assert result.summary["spammers"] == ["spam"] == result.annotators["annotator"][:1].tolist()
    assert result.matrix.loc["a", "b"] == result.matrix.loc["b", "a"] > 0.75
    assert result.matrix.loc["a", "spam"] < 0.35


def test_hasty_annotations_are_rejected(file):
    result = annograde.agree(file(LABELS), min_seconds=60)
    assert set(result.annotators["annotator"]) == {"ann", "bob"}
    assert result.per_image["agreement"][0] == 1
    assert "rejected 2 of 6 annotations (33%), done in under 60 seconds" in result.summary["notes"]


def test_images_are_grouped_by_what_annotators_called_them(file):
    rows = (f"{image},{name},kind,{kind}\n" for image, kind in ("1x", "2x", "3y") for name in "ab")
    result = annograde.agree(
        file("image,annotator,question,keyword\n" + "".join(rows)), group_by="kind"
    )
    assert column(result.groups, "images", "group") == {"x": 2, "y": 1}


@pytest.mark.parametrize("rows", ["1,a,x\n2,a,y\n", "1,a,x\n2,b,x\n"], ids=["one", "no overlap"])
def test_without_overlap_there_is_no_figure_and_a_reason(file, tmp_path, rows):
    done = annograde_command(
        "agree", file(f"image,annotator,keyword\n{rows}"), "--out", tmp_path / "o"
    )
    assert done.returncode == 0
    assert "no image was annotated by two people" in done.stdout
    summary = json.loads((tmp_path / "o/summary.json").read_text())
    for name in ("kappa_free", "alpha", "agreement", "consistency", "invalid_majority"):
        assert summary[name] is None


def test_a_bad_row_is_reported_and_the_rest_measured(file):
    done = annograde_command("agree", file(LABELS + ",ann,wine\n"))
    assert done.returncode == 1
    assert done.stderr.endswith("labels.csv: line 11: the row names no image\n")
    assert "Mean agreement" in done.stdout


def test_refusals_write_nothing(file, tmp_path):
    labels, gold = file(LABELS), file("image,keyword\nz.jpg,wine\n", "gold.csv")
    untimed = file("image,annotator,keyword\na,b,c\n", "untimed.csv")
    for source, options, why in (
        (labels, {"gold": gold}, "has regions or keywords for none of the images"),
        (labels, {"gold": gold, "expert": "ann"}, "either --expert or --gold"),
        (labels, {"gold": tmp_path / "absent.csv"}, "absent.csv: cannot be read"),
        (labels, {"group_by": "colour"}, "no field 'colour'; they have content, keyword"),
        (labels, {"push": True}, "not to files"),
        (untimed, {"min_seconds": 5}, "does not say how long"),
    ):
        with pytest.raises(InputError, match=why):
            annograde.agree(source, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_results_never_replace_their_source(file, tmp_path):
    source = file(LABELS, "keywords.csv")
    with pytest.raises(InputError, match="is the source itself"):
        annograde.agree(source, out=tmp_path)
    assert source.read_text() == LABELS


def test_regions_are_compared_without_their_images(tmp_path):
    def drawn(annotator, left, category=1):
        return {"annotator": annotator, "bbox": [left, 0, 40, 40], "category_id": category}

    entries = [drawn("ann", 0), drawn("ann", 100), drawn("bob", 0), drawn("bob", 100)]
    path = write_coco(tmp_path, {"a.png": [*entries, drawn("cy", 0, 2), drawn("cy", 190)]})
    coco = json.loads(path.read_text())
    path.write_text(
        json.dumps(coco | {"categories": [*coco["categories"], {"id": 2, "name": "cup"}]})
    )
    (tmp_path / "images/a.png").unlink()
    result = annograde.agree(path)
    assert result.disputes[["kind", "annotator", "region_id", "detail"]].to_numpy().tolist() == [
        ["label", "cy", "5", "disc (2), cup (1)"],
        ["missed", "cy", "2", "drawn by 2 of 3"],
        ["extra", "cy", "6", "drawn by 1 of 3"],
    ]
    assert result.images[0].fields["agreement"] == pytest.approx(5 / 9, abs=1e-6)
    assert result.matrix.loc["ann", "cy"] == pytest.approx(1 / 3, abs=1e-6)
    agreement = column(result.annotators, "agreement", "annotator")
    assert agreement == pytest.approx({"cy": 1 / 3, "ann": 0.6, "bob": 0.6}, abs=1e-6)


def test_agree_and_score_push_the_same_to_label_studio(label_studio):
    project = label_studio.project()
    works = [
        project.work(region(outline()), choices("day", "rain"), by="Ann", lead_time=90),
        project.work(region(outline(shift=6)), choices("day"), by="Bob", lead_time=3),
    ]
    (task,) = project.add({"data": {"image": project.image()}, "annotations": works})

    def pushed():
        return [
            project.tasks()[task]["data"].get(f"ag_{n}") for n in ("agreement", "invalid_share")
        ]

    result = annograde.agree(project.address, push=True)
    by_agree = pushed()
    regions = result.pairs["region_agreement"][0]
    assert by_agree == pytest.approx([(2 / 3 + regions) / 2, 0.5], abs=1e-3)
    assert column(result.keywords, "note", "keyword")["night"] == "nobody chose it"
    annograde.score(project.address, scorers="size", workers=0, push=True)
    assert pushed() == by_agree
    annograde.agree(project.address, min_seconds=60, push=True)
    assert pushed() == [None, None]


def test_consensus_is_pushed_to_fiftyone(fiftyone, tmp_path):
    tags = keywords(fiftyone, ann="dog ball", bob="dog ball", cy="dog cat")
    dataset = new_dataset(fiftyone, tmp_path, {"topics": tags})
    first = annograde.agree(dataset, annotator_attribute="annotator", push=True)
    dataset.reload()
    assert dataset.values("ag_agreement") == [pytest.approx(2 / 3, abs=1e-3)]
    assert sorted(dataset.values("ag_consensus_topics.classifications.label")[0]) == ["ball", "dog"]
    assert annograde.agree(dataset, annotator_attribute="annotator").summary == first.summary


def test_the_example_finds_its_spammer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "keyword_agreement.py"))
    assert "Spammers: ['guesser']" in capsys.readouterr().out
    assert (tmp_path / "agreement" / "consensus.csv").exists()
