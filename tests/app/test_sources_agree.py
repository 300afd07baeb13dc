"""The same outlines give the same results, wherever they are read from."""

import json

import pandas as pd
import pytest

import annograde
from annograde.core import Box
from support.fiftyone import new_dataset, polyline
from support.label_studio import png, region
from support.scenes import SIZE, outline, scene, write_coco

BOX = Box(55.5, 41, 121, 80.25)
OUTLINES = {"Ann": outline(), "Bob": outline(shift=13.3, grow=1.1)}


@pytest.fixture
def results(tmp_path_factory, monkeypatch):
    def measured(source, **options):
        monkeypatch.setenv("ANNOGRADE_CACHE", str(tmp_path_factory.mktemp("cache")))
        table = annograde.score(source, **options).regions
        return table.drop(columns=["image", "region_id"]).sort_values("fit", ignore_index=True)

    return measured


def test_files_label_studio_and_fiftyone_before_and_after_a_push(
    tmp_path, results, label_studio, fiftyone
):
    polygons = [{"segmentation": shape, "annotator": name} for name, shape in OUTLINES.items()]
    box = {"bbox": [BOX.x, BOX.y, BOX.width, BOX.height], "annotator": "Ann"}
    expected = results(write_coco(tmp_path / "coco", {"1.png": polygons, "2.png": [box]}))
    assert expected["peer"].count() == 2

    project = label_studio.project()
    first, second = (project.image(f"{seed}.png", png(scene(seed=seed))) for seed in (1, 2))
    works = [project.work(region(shape), by=name) for name, shape in OUTLINES.items()]
    project.add(
        {"data": {"image": first}, "annotations": works},
        {"data": {"image": second}, "annotations": [project.work(region(BOX))]},
    )
    lines = [polyline(fiftyone, shape, annotator=name) for name, shape in OUTLINES.items()]
    relative = BOX.scaled(1 / SIZE[0], 1 / SIZE[1])
    corner_and_sides = [relative.x, relative.y, relative.width, relative.height]
    detection = fiftyone.Detection(label="disc", bounding_box=corner_and_sides, annotator="Ann")
    dataset = new_dataset(
        fiftyone,
        tmp_path / "fiftyone",
        {},
        {"outlines": fiftyone.Polylines(polylines=lines)},
        {"boxes": fiftyone.Detections(detections=[detection])},
    )
    for source in (project.address, dataset):
        pd.testing.assert_frame_equal(results(source, push=True), expected)
        pd.testing.assert_frame_equal(results(source), expected)

    tasks = json.loads(project.export())
    assert all("ag_quality_min" in task["data"] for task in tasks)
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    exported = results(tmp_path / "export.json", images=tmp_path / "coco" / "images")
    pd.testing.assert_frame_equal(
        *(table.drop(columns="annotator") for table in (exported, expected))
    )
