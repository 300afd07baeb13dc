import json
from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import annograde
from annograde.core import Mask, Window, rasterise
from support.scenes import OBJECT, SIZE, outline, scene, write_coco

PLACE = ["x", "y", "width", "height", "area", "split"]
COLUMNS = ["image", "region_id", "annotator", "label", "shape", "quality", "grade", "reason"]
COLUMNS += ["fit", "peer", "edge", "matting", "points", "size"]


@pytest.fixture
def coco(tmp_path):
    return write_coco(tmp_path, {"good.png": [outline()], "bad.png": [outline(shift=28)]})


def brightness(pixels, shape):
    return pixels[rasterise(shape, Window(0, 0, *SIZE))].mean() / 255


def test_a_spoiled_outline_ranks_below_a_careful_one(coco):
    result = annograde.score(coco)
    good, bad = result.regions.itertuples()
    assert list(result.regions.columns) == [*COLUMNS, *PLACE]
    assert good.grade == "good" != bad.grade
    assert good.quality == good.fit > bad.quality + 0.2
    assert good.reason is pd.NA
    assert isinstance(bad.reason, str)
    assert good.peer is pd.NA
    assert result.flagged_kinds == {"duplicate_image": 1, "misplaced": 1}
    assert result.per_image["flagged"].tolist() == [0, 2]
    assert [image.record.name for image, _ in result.worst()] == ["bad.png"]


def test_a_score_does_not_depend_on_the_other_regions(tmp_path):
    alone = write_coco(tmp_path / "a", {"a.png": [outline()]})
    many = [outline(), *(outline(shift=s, grow=0.5) for s in range(-40, 80, 10))]
    among = write_coco(tmp_path / "b", {"a.png": many})
    first = annograde.score(alone).regions.iloc[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(tmp_path / "other"))
        pd.testing.assert_series_equal(annograde.score(among).regions.iloc[0], first)


def test_a_polygon_and_its_mask_score_alike(tmp_path):
    counts = Mask.from_bits(rasterise(outline(shift=12), Window(0, 0, *SIZE))).counts.decode()
    mask = {"segmentation": {"size": SIZE[::-1], "counts": counts}}
    table = annograde.score(write_coco(tmp_path, {"a.png": [outline(shift=12), mask]})).regions
    assert table["shape"].tolist() == ["polygon", "mask"]
    assert table["fit"][0] == pytest.approx(table["fit"][1], abs=0.04)
    assert table["points"].isna().tolist() == [False, True]


def test_a_correction_by_another_annotator_lifts_the_image(tmp_path):
    work = [
        {"segmentation": outline(shift=20), "annotator": "first"},
        {"segmentation": outline(), "annotator": "second"},
    ]
    result = annograde.score(write_coco(tmp_path, {"a.png": work}))
    first, second = result.images[0].regions
    assert first.flagged
    assert result.images[0].fields["quality_min"] == second.quality > first.quality
    assert result.images[0].fields["agreement"] == pytest.approx(first.scores["peer"], abs=1e-4)


def test_a_clean_outline_of_part_of_the_object_is_shown_where_the_others_drew(tmp_path):
    whole = outline(grow=1.7)
    drawn = [outline(), *(outline(grow=1.7, shift=shift) for shift in (-1, 0, 1))]
    work = [{"segmentation": shape, "annotator": f"p{i}"} for i, shape in enumerate(drawn)]
    coco = write_coco(tmp_path, {"a.png": work})
    pixels = np.where(rasterise(whole, Window(0, 0, *SIZE))[..., None], scene(), 255)
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "images" / "a.png")
    odd, *peers = annograde.score(coco).images[0].regions
    assert (odd.flagged, odd.reason) == (True, "differs from others")
    assert odd.suggestion in [r.region.shape for r in peers if r.best]


def test_a_good_region_has_no_suggestion_even_as_a_duplicate(tmp_path):
    drawn = [outline(), outline(), outline(shift=25)]
    regions = annograde.score(write_coco(tmp_path, {"a.png": drawn})).images[0].regions
    assert [region.suggestion is not None for region in regions] == [False, False, True]


def test_a_duplicate_is_flagged_whatever_its_fit(tmp_path):
    table = annograde.score(write_coco(tmp_path, {"a.png": [outline(), outline()]})).regions
    assert table["grade"][0] == "good" != table["grade"][1]
    assert table["reason"][1] == "duplicate"


def test_crowd_regions_are_listed_but_not_scored(tmp_path):
    crowd = {"segmentation": outline(), "iscrowd": 1}
    result = annograde.score(write_coco(tmp_path, {"a.png": [crowd]}))
    assert result.regions[["quality", "grade", "edge"]].isna().all(axis=None)
    assert (len(result.regions), result.problems) == (1, ())


@pytest.mark.parametrize(
    ("scorers", "columns"),
    [
        pytest.param("edge, Size", ["reason", "edge", "size"], id="no fit, no quality"),
        pytest.param(["final"], ["reason", "final"], id="final alone"),
        pytest.param(["size", brightness], ["reason", "size", "brightness"], id="a function"),
        pytest.param({"mine": brightness}, [*COLUMNS[5:], "mine"], id="beside the defaults"),
    ],
)
def test_only_the_chosen_scorers_are_reported(coco, scorers, columns):
    table = annograde.score(coco, scorers=scorers).regions
    assert list(table.columns[5:]) == [*columns, *PLACE]
    assert table[columns[-1]].notna().all()


def test_an_installed_scorer_is_found_by_name(coco, monkeypatch):
    point = EntryPoint("share", "annograde.scorers:size", "annograde.scorers")
    monkeypatch.setattr(
        "annograde._engine.settings.entry_points", lambda group: EntryPoints([point])
    )
    table = annograde.score(coco, scorers="share,size").regions
    assert table["share"].tolist() == table["size"].tolist()


def test_a_scorer_that_raises_costs_only_its_own_cell(coco):
    def fussy(pixels, shape):
        return 1 / int(shape.bounds.left > OBJECT.bounds.left + 5)

    result = annograde.score(coco, scorers=["size", fussy], workers=1)
    assert result.regions["fussy"].isna().tolist() == [True, False]
    assert result.regions["size"].notna().all()
    assert [str(problem) for problem in result.problems] == [
        "good.png, region 1: scorer 'fussy' failed: ZeroDivisionError: division by zero"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        pytest.param({"scorers": "matte"}, "did you mean matting", id="unknown scorer"),
        pytest.param({"scorers": {"quality": brightness}}, "cannot name", id="taken name"),
        pytest.param({"scorers": [lambda pixels, shape: 1]}, "cannot name", id="lambda"),
        pytest.param({"out": "scores.xls"}, "must end in", id="unknown table format"),
        pytest.param({"push": True}, "not to files", id="push to a file"),
    ],
)
def test_refusals_name_the_cause(coco, options, message):
    with pytest.raises(annograde.InputError, match=message):
        annograde.score(coco, **options)


def test_the_source_is_never_overwritten(coco):
    before = coco.read_bytes()
    with pytest.raises(annograde.InputError, match="is the source itself"):
        annograde.score(coco, out=coco)
    assert coco.read_bytes() == before


def test_every_table_format_holds_the_same_scores_and_no_nan(coco, tmp_path):
    paths = [tmp_path / f"scores.{suffix}" for suffix in ("csv", "json", "parquet")]
    for path in paths:
        expected = annograde.score(coco, out=path).regions["quality"].to_numpy(float)
    for table in (pd.read_csv(paths[0]), pd.read_json(paths[1]), pd.read_parquet(paths[2])):
        assert list(table.columns) == [*COLUMNS, *PLACE]
        np.testing.assert_allclose(table["quality"].to_numpy(float), expected)
    assert json.loads(paths[1].read_text())[0]["peer"] is None
    assert "nan" not in paths[0].read_text().lower()


def test_a_label_that_looks_like_a_formula_stays_text_in_csv(coco, tmp_path):
    coco.write_text(coco.read_text().replace('"disc"', '"=1+1"'))
    annograde.score(coco, scorers="size", out=tmp_path / "scores.csv")
    assert set(pd.read_csv(tmp_path / "scores.csv")["label"]) == {"'=1+1"}
