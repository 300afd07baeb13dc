"""Files whose names are not UTF-8, as an archive from another system leaves them."""

import os

import pandas as pd
import pytest

import annograde
from support.files import BOX, coco, labelme, tree

CAFE = os.fsdecode("café".encode("latin-1"))
SHOWN = "caf\N{REPLACEMENT CHARACTER}"
RECTANGLE = {"label": "cat", "points": [[5, 5], [30, 30]], "shape_type": "rectangle"}


def scored_and_exported(source, out):
    tables = {"out": out / "regions.csv", "findings": out / "findings.parquet"}
    result = annograde.score(source, workers=0, report=out / "report.html", **tables)
    exported = annograde.export(result, format="yolo", out=out / "set")
    assert (result.problems, exported.images_kept) == ((), 1)
    return pd.read_csv(tables["out"])


@pytest.mark.parametrize(
    "labels",
    [
        pytest.param({f"labels/{CAFE}.txt": "0 .5 .5 .2 .2"}, id="YOLO"),
        pytest.param({f"labels/{CAFE}.txt": "10 10 30 10 30 30 10 30 ship 0"}, id="DOTA"),
        pytest.param({f"images/{CAFE}.json": labelme(RECTANGLE)}, id="LabelMe"),
        pytest.param({f"masks/{CAFE}.png": 1}, id="masks"),
    ],
)
def test_an_image_with_such_a_name_is_scored_and_exported(tmp_path, labels):
    source = tree(tmp_path / "source", {f"images/{CAFE}.png": 90, **labels})
    assert scored_and_exported(source, tmp_path).image.tolist() == [f"{SHOWN}.png"]


def test_an_annotator_is_named_after_such_a_file(tmp_path):
    shifted = coco("a.png", annotations=[BOX | {"bbox": [11, 10, 40, 30]}])
    files = {"a.png": 90, f"{CAFE}.json": coco("a.png"), "other.json": shifted}
    regions = scored_and_exported(tree(tmp_path / "source", files), tmp_path)
    assert set(regions.annotator) == {SHOWN, "other"}
