import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import annograde
from annograde._export.thresholds import kept_by_threshold
from annograde.core import iou
from support.files import BOX, coco, pull, regions_of, tree, with_qualities, written_ids
from support.scenes import OBJECT, outline, write_coco

RING = {"category_id": 2}


def box(q, x=10, **keys):
    return {"bbox": [x, 10, 30, 30], "q": q} | keys


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(tmp_path, out):
    def run(images, **options):
        scores = with_qualities(tmp_path / "in", images)
        return annograde.export(scores, **{"format": "coco", "out": out} | options)

    return run


MIXED = {"good.png": [box(0.9)], "mixed.png": [box(0.9), box(0.3, 60)], "empty.png": []}


def test_a_rejected_region_takes_its_image_along(export, out):
    result = export(MIXED, min_quality=0.5)
    assert written_ids(out) == {"good.png": [1], "empty.png": []}
    assert sorted(path.name for path in (out / "images").iterdir()) == ["empty.png", "good.png"]
    assert result.by_label.to_numpy().tolist() == [["disc", 1, 2]]
    manifest = json.loads((out / "manifest.json").read_text())
    assert [(entry.get("region_id"), entry["reason"]) for entry in manifest["exclusions"]] == [
        (None, "quality below 0.5"),
        ("2", "its image is left out"),
        ("3", "quality below 0.5"),
    ]
    assert (manifest["format_version"], manifest["settings"]["min_quality"]) == (1, 0.5)
    assert result.exclusions["quality"].tolist()[1:] == [0.9, 0.3]


def test_drop_region_and_ignore(export, out):
    export(MIXED, min_quality=0.5, drop="region")
    assert written_ids(out)["mixed.png"] == [2]
    export(MIXED, min_quality=0.5, drop="ignore")
    assert [region.crowd for region in regions_of(pull(out))] == [False, False, True]


def test_accepted_regions_points_and_crowds_pass(export, out):
    exempt = [box(0.1, accepted=True), box(0.1, 60, iscrowd=1), {"keypoints": [5, 5, 2]}]
    export({"a.png": exempt}, min_quality=0.9, keep_top="1%", keep=lambda candidate: False)
    assert written_ids(out) == {"a.png": [1, 2, 3]}


@pytest.mark.parametrize(
    "faulty",
    [
        {"bbox": [1, 2]},
        {"bbox": [500, 500, 9, 9]},
        {"segmentation": {"size": [160, 240], "counts": "!!"}, "iscrowd": 1},
        box(0.9, 60, category_id=None),
        box(0.9, 60, hidden=True, accepted=True),
    ],
    ids=["malformed", "outside", "damaged crowd", "no label", "hidden"],
)
def test_an_object_that_cannot_be_written_never_becomes_background(export, out, faulty):
    images = {"a.png": [box(0.9), faulty], "b.png": [box(0.9)]}
    export(images)
    assert written_ids(out) == {"b.png": [3]}
    export(images, drop="region")
    assert written_ids(out) == {"a.png": [1], "b.png": [3]}


@pytest.mark.parametrize("only", [{"keypoints": [5, 5, 2]}, box(0.9, iscrowd=1)])
def test_an_image_whose_objects_the_format_cannot_hold_is_not_background(export, out, only):
    export({"only.png": [only], "also.png": [only, box(0.9, 60)]}, format="yolo", split="100")
    assert list(splits_of(out)) == ["also.png"]


def test_a_label_that_only_marks_what_to_ignore_is_no_class(tmp_path, out):
    scores = with_qualities(tmp_path / "in", {"a.png": [box(0.9), box(0.9, 60, iscrowd=1)]})
    record = scores.dataset.images[0]
    (work,) = record.annotations
    marked = replace(work, regions=(work.regions[0], replace(work.regions[1], label="__ignore__")))
    dataset = replace(scores.dataset, images=(replace(record, annotations=(marked,)),))
    annograde.export(replace(scores, dataset=dataset), format="yolo", out=out)
    assert json.loads((out / "manifest.json").read_text())["classes"] == {"disc": 0, "ring": 1}


def test_keep_top_is_by_label(export, out):
    discs = [box(q, x) for q, x in [(0.9, 0), (0.7, 40), (0.8, 80), (0.6, 120)]]
    rings = [box(0.2, 160, **RING), box(0.3, 200, **RING)]
    export({"a.png": discs + rings}, keep_top="50%", drop="region")
    assert written_ids(out) == {"a.png": [1, 3, 6]}


def test_keep_top_ranks_images_by_their_worst_region_and_spares_rare_labels(export, out):
    images = {
        "high mean.png": [box(0.99), box(0.99, 50), box(0.6, 90)],
        "even.png": [box(0.7), box(0.7, 50)],
        "best.png": [box(0.8)],
        "low.png": [box(0.5)],
        "ring.png": [box(0.9), box(0.3, 50, **RING)],
        "worse ring.png": [box(0.2, **RING)],
    }
    export(images, keep_top=0.5)
    assert list(written_ids(out)) == ["even.png", "best.png", "ring.png"]


def test_keep_top_gives_its_share_of_many_small_labels(export):
    images = {f"{n}.png": [box(n / 20, category_id=n // 3)] for n in range(12)}
    result = export(images, keep_top="50%")
    assert result.images_kept == 6
    assert min(count.kept for count in result.labels.values()) == 1


def test_keep_sees_the_scores(export, out):
    export(MIXED, keep=lambda c: c.quality < 0.5 or c.image == "good.png", drop="region")
    assert written_ids(out) == {"good.png": [1], "mixed.png": [3], "empty.png": []}


def test_class_ids_do_not_shift(export, out):
    images = {"a.png": [box(0.1), box(0.9, 60, **RING)]}
    export(images, labels="Ring", min_quality=0.5)
    assert (pull(out).classes, written_ids(out)) == ({"disc": 1, "ring": 2}, {"a.png": [2]})
    export(images, format="yolo", labels=["ring"])
    assert (out / "labels/train/a.txt").read_text().split()[0] == "1"


def test_a_duplicate_goes_but_its_image_stays(tmp_path, out):
    source = write_coco(tmp_path, {"a.png": [outline(), outline(shift=0.5)]})
    result = annograde.export(source, format="coco", out=out, min_quality=0.1, workers=0)
    assert (result.regions_kept, [entry.reason for entry in result.excluded]) == (1, ["duplicate"])


@pytest.mark.parametrize("nearer", [0, 1])
def test_a_duplicate_does_not_make_two_objects_among_annotators(tmp_path, out, nearer):
    drawn = [("ann", 3), ("ann", 3.5), ("bob", 7 * nearer)]
    entries = [{"segmentation": outline(shift=shift), "annotator": name} for name, shift in drawn]
    source = write_coco(tmp_path, {"a.png": entries})
    assert annograde.export(source, format="coco", out=out, workers=0).regions_kept == 1


@pytest.fixture
def rivals(tmp_path):
    drawn = {"loose": outline(grow=1.5), "exact": outline(), "near": outline(shift=4)}
    entries = [{"segmentation": shape, "annotator": name} for name, shape in drawn.items()]
    return write_coco(tmp_path, {"a.png": entries, "b.png": entries[:1], "unlabelled.png": []})


def test_each_object_is_written_once_and_chosen_before_the_filter(rivals, out):
    scores = annograde.score(rivals, workers=0)
    quality = scores.regions["quality"]
    limit = (quality[[0, 3]].max() + quality[1]) / 2
    result = annograde.export(rivals, format="coco", out=out, min_quality=limit, workers=0)
    assert written_ids(out) == {"a.png": [2]}
    assert result.excluded[-1][:2] == ("unlabelled.png", "unlabelled or skipped")
    annograde.export(scores, format="coco", out=out, choose="consensus")
    assert 0.85 < iou(regions_of(pull(out))[0].shape, OBJECT) < 1


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"annotators": "near"}, {"a.png": [3]}),
        ({"without_annotators": "exact, near"}, {"a.png": [1], "b.png": [4]}),
        ({"min_agreement": 0.95}, {"b.png": [4]}),
    ],
)
def test_annotators_and_agreement(rivals, out, options, ids):
    annograde.export(rivals, format="coco", out=out, workers=0, **options)
    assert written_ids(out) == ids


def test_an_image_that_only_has_keywords_is_not_taken_for_empty(tmp_path, out):
    table = "image,annotator,keyword\n1.png,ann,day\n2.png,ann,night"
    tree(tmp_path, {"a.json": coco("1.png"), "a.csv": table, "1.png": 1, "2.png": 2})
    sources = [tmp_path / "a.json", tmp_path / "a.csv"]
    annograde.export(sources, format="coco", out=out, images=tmp_path, workers=0)
    assert written_ids(out) == {"1.png": [1]}


def test_a_chosen_annotator_who_only_gave_keywords_does_not_empty_an_image(tmp_path, out):
    drawn = [BOX | {"annotator": "bob"}, BOX | {"annotator": "ann", "image_id": 2}]
    files = {"a.json": coco("1.png", "2.png", annotations=drawn), "1.png": 1, "2.png": 2}
    tree(tmp_path, files | {"a.csv": "image,annotator,keyword\n1.png,cy,day"})
    source = [tmp_path / "a.json", tmp_path / "a.csv"]
    annograde.export(source, format="coco", out=out, annotators="ann,cy", workers=0)
    assert written_ids(out) == {"2.png": [2]}


def test_one_annotators_keywords_have_no_confidence_and_no_quality(tmp_path, out):
    table = tree(tmp_path, {"a.csv": "image,keyword\n1.png,day\n2.png,night"}) / "a.csv"
    annograde.export(table, format="keywords", out=out)
    rows = (out / "keywords.csv").read_text().splitlines()
    assert rows[1:] == ["1.png,keyword,day,", "2.png,keyword,night,"]
    for limit in ({"min_quality": 0.9}, {"keep_top": 0.5}):
        with pytest.raises(annograde.InputError, match="only boxes and outlines have a quality"):
            annograde.export(table, format="keywords", out=out, **limit)


def test_rejects_go_back_with_all_their_regions(export, out):
    export(MIXED, format="label-studio", min_quality=0.5)
    (task,) = json.loads((out / "tasks.json").read_text())
    assert task["data"]["image"] == "/data/local-files/?d=images/mixed.png"
    dataset = pull(out / "tasks.json")
    assert [region.shape.bounds.left for region in regions_of(dataset)] == pytest.approx([10, 60])
    assert dataset.images[0].fetch() == out / "images/mixed.png"


@pytest.mark.parametrize(
    ("address", "sent", "copied"),
    [
        ("s3://bucket/a.png", "s3://bucket/a.png", False),
        ("a.png", "/data/local-files/?d=images/a.png", True),
    ],
)
def test_rejects_from_label_studio_keep_an_address_that_it_can_show(
    tmp_path, out, address, sent, copied
):
    write_coco(tmp_path, {"a.png": []})
    value = {"x": 1, "y": 1, "width": 20, "height": 20, "rectanglelabels": ["disc"]}
    work = [{"result": [{"id": "r", "type": "rectanglelabels", "value": value}]}]
    tree(tmp_path, {"tasks.json": [{"data": {"image": address}, "annotations": work}]})
    annograde.export(tmp_path / "tasks.json", format="label-studio", out=out, workers=0)
    assert json.loads((out / "tasks.json").read_text())[0]["data"]["image"] == sent
    assert (out / "images" / "a.png").exists() == copied


def splits_of(out):
    images = json.loads((out / "manifest.json").read_text())["images"]
    return {entry["image"]: entry["split"] for entry in images}


def test_new_splits_are_seeded_and_no_filter_moves_an_image(tmp_path, out):
    scores = with_qualities(tmp_path / "in", {f"{n}.png": [box(n / 20)] for n in range(20)})
    scores = replace(scores, images=tuple(replace(i, original=None) for i in scores.images))

    def splits(**options):
        annograde.export(scores, format="coco", out=out, split="70/20/10", **options)
        return splits_of(out)

    everything = splits()
    assert annograde.inspect(out).splits == {"train": 14, "val": 4, "test": 2}
    assert splits(min_quality=0.5).items() < everything.items()
    assert splits(seed=1) != everything


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_existing_splits_are_kept(tmp_path, out, form):
    files = {
        "train/a.json": coco("1.png"),
        "train/1.png": 1,
        "valid/a.json": coco("2.png"),
        "valid/2.png": 2,
    }
    for split in (None, "0/0/100"):
        annograde.export(tree(tmp_path / "in", files), format=form, out=out, split=split, workers=0)
        assert splits_of(out) == {"1.png": "train", "2.png": "val"}


@pytest.fixture
def divided(tmp_path):
    """Each split has a good box, a poor one and one that cannot be used."""
    images = {
        f"{split}{n}.png": [drawn]
        for split in ("train", "val", "test")
        for n, drawn in enumerate([box(0.9), box(0.2), {"bbox": [1, 2]}])
    }
    scores = with_qualities(tmp_path / "in", images)
    records = [replace(image.record, split=image.record.name[:-5]) for image in scores.images]
    return replace(
        scores,
        dataset=replace(scores.dataset, images=tuple(records)),
        images=tuple(replace(i, record=r) for i, r in zip(scores.images, records, strict=True)),
    )


@pytest.mark.parametrize(
    "limit", [{"min_quality": 0.5}, {"keep_top": 0.5}, {"keep": lambda c: c.quality > 0.5}]
)
def test_a_sources_val_and_test_stay_whole_unless_asked(divided, out, limit):
    result = annograde.export(divided, format="yolo", out=out, **limit)
    assert (result.splits, result.regions_kept) == ({"test": 3, "train": 1, "val": 3}, 5)
    whole, leak = result.notes[-2:]
    assert "6 images, were not filtered" in whole
    assert leak == "train has a copy of 6 images of the source's val or test"
    result = annograde.export(divided, format="yolo", out=out, filter_held_out=True, **limit)
    assert result.splits == {"test": 1, "train": 1, "val": 1}


def test_the_reports_thresholds_count_as_the_export_does(divided):
    (kept,) = kept_by_threshold(divided.images, [0.5])
    result = annograde.export(divided, format="coco", dry_run=True, min_quality=0.5)
    assert (kept.images, kept.regions) == (result.images_kept, result.regions_kept)


def test_the_rejects_of_every_split_are_sent_back(divided, out):
    result = annograde.export(divided, format="label-studio", out=out, min_quality=0.5)
    assert result.images_kept == 6


def test_a_lone_val_file_is_filtered(tmp_path, out):
    source = tree(tmp_path / "in", {"val.json": coco("1.png"), "1.png": 1})
    options = {"format": "coco", "out": out, "keep": lambda candidate: False, "workers": 0}
    assert annograde.export(source, **options).images_kept == 0


@pytest.mark.parametrize(("split", "place"), [(None, "train"), ("0/100", "val")])
def test_a_test_file_is_not_mixed_with_a_file_that_names_no_split(tmp_path, out, split, place):
    files = {"all.json": coco("1.png"), "1.png": 1, "test.json": coco("2.png"), "2.png": 2}
    annograde.export(tree(tmp_path / "in", files), format="yolo", out=out, split=split, workers=0)
    assert splits_of(out) == {"1.png": place, "2.png": "test"}


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_picture_are_drawn_into_one_split(tmp_path, out, seed):
    source = tree(tmp_path / "in", {"a.json": coco(*(f"{n}.png" for n in range(20)))})
    for n in range(20):
        blots = np.random.default_rng(n % 10).integers(0, 256, (5, 10, 3), dtype=np.uint8)
        picture = Image.fromarray(blots).resize((100, 50))
        picture.save(source / f"{n}.png", "PNG" if n < 10 else "JPEG", quality=90)
    options = {"format": "coco", "out": out, "split": "60/20/20", "seed": seed, "workers": 0}
    result = annograde.export(source, **options)
    splits = splits_of(out)
    assert all(splits[f"{n}.png"] == splits[f"{n + 10}.png"] for n in range(10))
    assert result.splits == {"test": 4, "train": 12, "val": 4}
    assert "each picture's copies were put in one split; 20 images have a copy" in result.notes


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"format": "yolo-segs"}, "did you mean 'yolo-seg'"),
        ({"format": "yolo", "drop": "ignore"}, "cannot mark"),
        ({"format": "keywords"}, "no keywords"),
        ({"min_quality": 70}, "between 0 and 1"),
        ({"min_agreement": float("nan")}, "between 0 and 1"),
        ({"keep_top": "50"}, "such as 50%"),
        ({"labels": "disk"}, "did you mean 'disc'"),
        ({"annotators": "zed"}, "there are: unknown"),
        ({"split": "80/30"}, "add up to 100"),
        ({"out": None}, "--out"),
    ],
)
def test_refusals(export, out, options, why):
    with pytest.raises(annograde.InputError, match=why):
        export({"a.png": [box(0.9)]}, **options)
    assert not out.exists()
