import json
import shutil

import pytest

import annograde
from annograde import _plugin
from annograde.core import Box, Ellipse
from support.fiftyone import new_dataset, polyline, polylines
from support.plugin import form, loaded, names, run, said
from support.scenes import outline, write_coco

GOOD, LOOSE, SPECK = outline(), outline(grow=1.35), outline(Ellipse(200, 20, 1.2, 1.2))
WORST = "annograde: worst regions in gt"


@pytest.fixture(scope="module")
def fo(fiftyone):
    _plugin.install()
    return fiftyone


@pytest.fixture
def dataset(fo, tmp_path):
    """A good image, two loose ones, and one with a good outline and a speck; all scored."""
    drawn = [(GOOD,), (LOOSE,), (LOOSE,), (GOOD, SPECK)]
    made = new_dataset(fo, tmp_path, *({"gt": polylines(fo, *each)} for each in drawn))
    score(made)
    return made


def score(dataset):
    return annograde.score(dataset, push=True, workers=0)


def decide(ruling, dataset, saved=None, *images):
    """Select what a saved view, or the grid, shows of these images, and click."""
    view = dataset.load_saved_view(saved) if saved else dataset
    ids = [i for i, name in zip(view.values("id"), names(view), strict=True) if name in images]
    return run(ruling, dataset, view_name=saved, selected=ids)["notify"]["message"]


def waiting(dataset, saved=WORST):
    return sorted(names(dataset.load_saved_view(saved)))


def exported(dataset, folder, request=(), **params):
    """Each written image's annotations."""
    run("export", dataset, {"out": str(folder / "set"), **params}, **dict(request))
    coco = json.loads((folder / "set" / "annotations.json").read_text())
    return {
        image["file_name"]: [a for a in coco["annotations"] if a["image_id"] == image["id"]]
        for image in coco["images"]
    }


def drawings(dataset):
    return dataset.values(["gt.polylines.id", "gt.polylines.label", "gt.polylines.points"])


def test_an_export_from_a_review_view_is_the_dataset_with_the_accepted_kept(dataset, tmp_path):
    assert decide("fine", dataset, WORST, "1.png") == "Marked 1 region as fine."
    assert waiting(dataset) == ["2.png", "3.png"]
    assert dataset.values("ag_flagged") == [0, 0, 1, 1]
    assert sum(row["regions"] for row in loaded(dataset)["reasons"]) == 2
    assert form("export", dataset, {"view_name": WORST})["acts_on"].default == "dataset"
    for request in ({"view_name": WORST}, {"view": dataset.load_saved_view(WORST).limit(1)}):
        assert list(exported(dataset, tmp_path, request, min_quality=0.8)) == ["0.png", "1.png"]
    assert list(exported(dataset, tmp_path, {"view_name": WORST}, acts_on="grid")) == ["2.png"]


def test_export_follows_fix_and_drop_and_the_labels_stay_as_drawn(dataset, tmp_path):
    before = drawings(dataset)
    assert decide("fix", dataset, WORST, "1.png", "3.png").startswith("Export will take")
    assert decide("drop", dataset, WORST, "3.png") == "Export will leave out 1 region."
    assert decide("drop", dataset, None, "2.png") == "Export will leave out 1 image."
    for _ in ("at once", "and after another run"):
        assert waiting(dataset) == waiting(dataset, "annograde: flagged images") == []
        assert (dataset.values("ag_flagged"), loaded(dataset)["kinds"]) == ([0, 1, 1, 1], [])
        written = exported(dataset, tmp_path)
        assert {name: len(each) for name, each in written.items()} == {
            "0.png": 1,
            "1.png": 1,
            "3.png": 1,
        }
        assert written["1.png"][0]["bbox"] == pytest.approx(written["0.png"][0]["bbox"], abs=6)
        score(dataset)
    assert drawings(dataset) == before

    decide("undecide", dataset, None, "1.png", "2.png", "3.png")
    score(dataset)
    assert waiting(dataset) == ["1.png", "2.png", "3.png"]
    assert dataset.count_label_tags() == dataset.count_sample_tags() == {}


def test_a_fix_is_not_applied_to_a_region_that_was_redrawn_since(fo, dataset, tmp_path):
    decide("fix", dataset, WORST, "1.png")
    sample = dataset.skip(1).first()
    sample.gt.polylines[0].points = polyline(fo, outline(grow=1.5)).points
    sample.save()
    assert "Passed over 1 decision" in said(run("export", dataset, {"dry_run": True}))
    assert exported(dataset, tmp_path)["1.png"][0]["bbox"][2] == pytest.approx(150, abs=1)
    score(dataset)
    assert "1.png" in waiting(dataset)


def test_a_click_with_nothing_to_decide_says_so_and_changes_nothing(fo, dataset):
    assert "Select some" in run("fine", dataset, operator_uri="App")["notify"]["message"]
    assert decide("fine", dataset, None, "0.png") == "Nothing there awaits a decision."
    good = dataset.first()
    label = {"field": "gt", "sample_id": good.id, "label_id": good.gt.polylines[0].id}
    assert "no suggestion" in run("fix", dataset, selected_labels=[label])["notify"]["message"]
    assert dataset.count_label_tags() == {}


def test_a_decision_in_the_image_grid_leaves_the_patches_at_once(dataset):
    dataset.skip(1).limit(1).tag_labels("accepted", "gt")
    assert decide("fine", dataset, None, "3.png") == "Marked 1 region as fine."
    assert dataset.values("gt.polylines.tags")[3] == [[], ["accepted"]]
    assert waiting(dataset) == waiting(dataset, "annograde: misplaced in gt") == ["2.png"]
    assert waiting(dataset, "annograde: malformed in gt") == []


def test_a_copy_has_a_view_in_which_fine_speaks_of_the_copy_alone(dataset, tmp_path):
    shutil.copy(tmp_path / "0.png", tmp_path / "1.png")
    score(dataset)
    copies = "annograde: duplicate image"
    score(dataset.load_saved_view(copies))
    assert (waiting(dataset, copies), dataset.values("ag_flagged")[1]) == (["1.png"], 2)
    assert decide("fine", dataset, copies, "1.png") == "Marked 1 finding as fine."
    for _ in ("at once", "and after another run"):
        assert (waiting(dataset, copies), dataset.values("ag_flagged")[1]) == ([], 1)
        score(dataset)


def test_missing_objects_and_disputes_are_patches_with_their_reason(fo, tmp_path):
    corner = Box(4, 4, 30, 30)
    box = [4 / 240, 4 / 160, 30 / 240, 30 / 160]
    disc = [60 / 240, 44 / 160, 100 / 240, 72 / 160]

    def drew(name, label, *boxes):
        return [fo.Detection(bounding_box=b, label=label, annotator=name) for b in boxes]

    shared = drew("ann", "disc", disc) + drew("bob", "disc", disc)
    images = [shared, shared + drew("cy", "ring", disc), shared + drew("cy", "disc", disc, box)]
    people = ["ann", "bob", "cy"]
    samples = (
        {"gt": fo.Detections(detections=[label.copy() for label in labels]), "annotators": people}
        for labels in images
    )
    dataset = new_dataset(fo, tmp_path, *samples)
    result = score(dataset)
    for kind, title in [
        ("missing", "missing objects"),
        ("wrong_class", "wrong class in gt"),
        ("no_object", "no object in gt"),
    ]:
        (patch,) = dataset.load_saved_view(f"annograde: {title}")
        (finding,) = (f for f in result.found if f.kind == kind and f.flagged)
        assert finding.detail in [reason.label for reason in patch.ag_findings.classifications]
    (patch,) = dataset.load_saved_view("annograde: missing objects")
    assert (patch.ag_missing.label, patch.ag_missing.bounding_box) == ("disc", pytest.approx(disc))

    decide("fix", dataset, "annograde: missing objects", "0.png")
    decide("fine", dataset, "annograde: no object in gt", "2.png")
    assert score(dataset).flagged_kinds == {"missing": 1, "wrong_class": 1}
    assert waiting(dataset, "annograde: missing objects") == []
    rows = loaded(dataset)["kinds"]
    assert [(row["kind"], row["count"]) for row in rows] == [("wrong_class", 1)]
    written = exported(dataset, tmp_path)
    assert len(written["0.png"]) == 1
    assert pytest.approx([corner.x, corner.y, 30, 30]) in [a["bbox"] for a in written["2.png"]]


@pytest.mark.parametrize("as_polylines", [False, True])
def test_fiftyones_own_coco_import_has_each_object_once(fo, tmp_path, as_polylines):
    def entry(polygon):
        bounds = polygon.bounds
        return {"segmentation": polygon, "bbox": [*bounds[:2], bounds.width, bounds.height]}

    images = {"a.png": [entry(GOOD), {"bbox": [4, 4, 30, 30]}], "b.png": [entry(LOOSE)]}
    dataset = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        labels_path=str(write_coco(tmp_path, images)),
        data_path=str(tmp_path / "images"),
        use_polylines=as_polylines,
    )
    outlined = "polygon" if as_polylines else "mask"
    assert list(score(dataset).regions["shape"]) == ["box", outlined, outlined]

    quality = f"segmentations.{'polylines' if as_polylines else 'detections'}.ag_quality"
    good = dataset.filter_labels(
        "segmentations", fo.ViewField("ag_quality") > 0.8, only_matches=False
    )
    assert good.count(quality) == 1
    written = exported(dataset, tmp_path, {"view": good})
    assert [a["area"] for a in written.pop("a.png")] == pytest.approx([900, 5620], rel=0.05)
    assert not written
    asked = run("export", dataset, {"dry_run": True}, view=good)
    assert "2 of 3 regions" in said(asked)
    assert "'Label fields'" in said(asked)
    boxes = dataset.to_patches("detections")
    assert len(annograde.score(boxes, workers=0).regions) == 3

    worst = "annograde: worst regions in segmentations"
    assert waiting(dataset, worst) == ["b.png"]
    dataset.skip(1).tag_labels("accepted", "detections")
    assert waiting(dataset, worst) == []
    assert score(dataset).regions["grade"].iloc[-1] == "good"
