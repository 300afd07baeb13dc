"""`format-1.json` holds the database's collections after 0.2.0 pushed scores and agreement."""

from pathlib import Path

import pytest
from bson import json_util

import annograde
from annograde import _plugin
from support.fiftyone import new_dataset
from support.plugin import loaded, names, run

WORST = "annograde: worst regions in gt"


@pytest.fixture
def dataset(fiftyone, tmp_path):
    """A good image, a loose one, and one with a good outline and a speck."""
    new_dataset(fiftyone, tmp_path, {}, {}, {}).delete()
    stored = Path(__file__).with_name("format-1.json").read_text()
    database = fiftyone.core.odm.get_db_conn()
    collections = json_util.loads(stored.replace("/IMAGES", str(tmp_path)))
    for name, collection in collections.items():
        database[name].insert_many(collection["documents"])
        for keys in collection["indexes"]:
            database[name].create_index(list(map(tuple, keys)))
    made = fiftyone.load_dataset("format-1")
    yield made
    made.delete()
    for name, collection in collections.items():
        database[name].delete_many({"_id": {"$in": [d["_id"] for d in collection["documents"]]}})


def waiting(dataset, saved=WORST):
    return sorted(names(dataset.load_saved_view(saved)))


def test_it_is_read_and_can_be_reviewed(dataset):
    _plugin.install()
    assert dataset.get_run_info("annograde").config.format == 1
    state = loaded(dataset)
    assert sum(row["regions"] for row in state["reasons"]) == 2
    assert {row["keyword"] for row in state["keywords"]} == {"cat", "dog"}
    speck = dataset.load_saved_view(WORST).match({"gt.ag_reason": "speck"}).values("id")
    run("fine", dataset, view_name=WORST, selected=speck)
    assert [row["reason"] for row in loaded(dataset)["reasons"]] == ["too loose"]
    result = annograde.export(dataset, format="coco", min_quality=0.8, dry_run=True, workers=0)
    assert (result.images_kept, result.regions_kept) == (2, 3)


def test_it_is_replaced_a_part_at_a_time(dataset):
    annograde.agree(dataset, fields="pet", push=True)
    assert waiting(dataset) == ["1.png", "2.png"]
    annograde.score(dataset.skip(2), push=True, workers=0)
    assert waiting(dataset) == waiting(dataset, "annograde: flagged images") == ["1.png", "2.png"]
    result = annograde.score(dataset, push=True, workers=0)
    assert (result.problems, result.pushed.notes) == ((), ())
    assert dataset.get_run_info("annograde").config.format == 2
    assert dataset.values("ag_suggested.polylines.field")[1].count("gt") == 1
    dataset.skip(1).limit(1).tag_labels("accepted", "gt")
    assert waiting(dataset) == ["2.png"]


@pytest.mark.parametrize("scored_again", [False, True])
def test_it_is_cleaned(fiftyone, dataset, scored_again):
    if scored_again:
        annograde.score(dataset, push=True, workers=0)
    assert annograde.clean(dataset).written == 3
    left = [
        dataset.get_field_schema(flat=True),
        dataset.list_indexes(),
        dataset.app_config.to_dict(),
    ]
    assert "ag_" not in repr([*map(list, left[:2]), left[2], *dataset._sample_collection.find()])
    assert dataset.list_saved_views() == dataset.list_runs() == []
    assert dataset.count("gt.polylines") == 4
