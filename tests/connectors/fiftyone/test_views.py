"""A view is judged against its whole dataset."""

import unicodedata

import pytest

import annograde
from support.datasets import grown, write_boxes
from support.fiftyone import new_dataset, polylines
from support.scenes import outline

COLUMNS = ["quality", "grade", "reason"]


@pytest.fixture
def dataset(fiftyone, tmp_path):
    """120 boxes, of which the rings all have a margin, and two discs are far too loose."""

    def draw(box, number):
        if number <= 30:
            return {"bbox": grown(box, 6), "category_id": 2}
        return {"bbox": grown(box, 9) if number in (40, 80) else box}

    return fiftyone.Dataset.from_dir(
        dataset_type=fiftyone.types.COCODetectionDataset,
        labels_path=str(write_boxes(tmp_path, range(40), draw)),
        data_path=str(tmp_path / "images"),
        label_types="detections",
    )


def table(source, **options):
    return annograde.score(source, workers=0, **options).regions.set_index("region_id")[COLUMNS]


def test_a_view_gets_the_grades_of_a_run_on_the_whole(fiftyone, dataset):
    rings = dataset.match_labels(filter=fiftyone.ViewField("label") == "ring").limit(3)
    first = table(rings, push=True)
    assert dataset.count("ag_flagged") == 3
    whole = table(dataset, push=True)
    assert first.equals(whole.loc[first.index])
    assert list(first["grade"]).count("good") > list(table(rings.clone())["grade"]).count("good")

    flagged = dataset.load_saved_view("annograde: flagged images")
    again = annograde.score(flagged, workers=0, push=True)
    assert (again.pushed.written, len(again.images)) == (0, len(flagged))
    assert list(again.per_image["image"]) == [
        p.rpartition("/")[2] for p in flagged.values("filepath")
    ]
    assert set(again.findings["image"].dropna()) == set(again.per_image["image"])
    assert len(dataset.load_saved_view("annograde: convention")) == 10


def test_what_is_scored_around_a_view_is_bounded_and_spared_other_scorers(dataset, monkeypatch):
    from annograde.connectors.fiftyone import _shown

    monkeypatch.setattr(_shown, "_LEAST_AROUND", 4)
    monkeypatch.setattr(_shown, "_MOST_AROUND", 7)

    def around():
        totals, crops = {}, []
        scorers = {"mine": lambda *given: crops.append(given) or 1.0}
        annograde.score(
            dataset.limit(1),
            scorers=scorers,
            progress=lambda stage, _, total: totals.update({stage: total}),
        )
        assert len(crops) == 3
        return totals["Comparing with the whole dataset"]

    assert around() == 4
    table(dataset.limit(20), push=True)
    assert around() == 7


def test_two_unicode_spellings_are_one_class_and_both_stay_as_written(fiftyone, tmp_path):
    spellings = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    samples = ({"gt": polylines(fiftyone, outline(), label=name)} for name in spellings)
    dataset = new_dataset(fiftyone, tmp_path, *samples)
    for source in (dataset.limit(1), dataset):
        result = annograde.score(source, push=True, workers=0)
        assert (list(result.dataset.classes), result.flagged_kinds) == (spellings[:1], {})
    assert dataset.values("gt.polylines.label", unwind=True) == spellings
    assert dataset.count("gt.polylines.ag_quality") == 2
