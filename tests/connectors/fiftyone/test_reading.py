import io
import os
import zlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

import annograde
from annograde.connectors import open_source, read_detections
from annograde.core import Bounds, InputError, Invalid, Mask, ReadOptions, Window, rasterise
from support.command import annograde_command
from support.fiftyone import keywords, new_dataset, polyline, polylines
from support.processes import free_port
from support.scenes import OBJECT, SIZE, outline, scene, write_coco

FRAME = Window(0, 0, *SIZE)
DISC = rasterise(OBJECT, FRAME)
BOX = [60 / 240, 44 / 160, 100 / 240, 72 / 160]
SCORES = ["quality", "grade", "fit", "edge", "matting", "points", "size"]


@pytest.fixture
def fo(fiftyone):
    return fiftyone


def pull(source, **options):
    return open_source(source, ReadOptions.of(**options)).pull()


def shapes(record):
    return [region.shape for _, region in record.fitted(SIZE).regions()]


def boxes(fo, *labels):
    return fo.Detections(detections=[fo.Detection(**{"bounding_box": BOX, **k}) for k in labels])


def work(record):
    return {each.annotator: len(each.regions) for each in record.annotations}


def answers(record):
    return {
        (each.annotator, s.question): sorted(keyword for (keyword,) in s.keywords)
        for each in record.annotations
        for s in each.keyword_sets
    }


def test_polygons_boxes_and_masks_score_as_they_do_from_a_file(fo, tmp_path):
    loose = outline(shift=9, grow=1.2)
    runs = {"size": [160, 240], "counts": Mask.from_bits(DISC).counts.decode()}
    coco = {"0.png": [loose], "1.png": [{"bbox": [60, 44, 100, 72]}]}
    coco["2.png"] = [{"segmentation": runs}]
    dataset = new_dataset(
        fo,
        tmp_path / "samples",
        {},
        {"lines": polylines(fo, loose)},
        {"things": boxes(fo, {})},
        {"things": boxes(fo, {"mask": DISC[44:116, 60:160]})},
    )
    from_file = annograde.score(write_coco(tmp_path, coco), workers=0).regions
    from_dataset = annograde.score(dataset, workers=0).regions
    assert list(from_dataset["shape"]) == ["polygon", "box", "mask"]
    assert from_dataset[SCORES].equals(from_file[SCORES])


def test_a_mask_is_the_same_however_it_is_stored(fo, tmp_path):
    cut = DISC[44:116, 60:160]
    Image.fromarray(cut.astype(np.uint8) * 255).save(tmp_path / "grey.png")
    Image.fromarray(cut.astype(np.uint8) * 255).convert("RGBA").save(tmp_path / "rgba.png")
    stored = [cut, cut.astype(np.uint8), cut * 255, np.asfortranarray(cut), cut * 0.8 + 0.1]
    stored.append(cut.repeat(2, axis=0))
    labels = [{"mask": mask} for mask in stored]
    labels += [{"mask_path": str(tmp_path / name)} for name in ("grey.png", "rgba.png")]
    (record,) = pull(new_dataset(fo, tmp_path, {"gt": boxes(fo, *labels)})).images
    assert [(rasterise(shape, FRAME) == DISC).all() for shape in shapes(record)] == [True] * 8


def test_rings_inside_rings_are_holes_and_open_paths_are_lines(fo, tmp_path):
    def square(low, high):
        return [(x / 240, y / 160) for x, y in [(low, low), (high, low), (high, high), (low, high)]]

    rings = [square(30, 70), square(10, 90), square(100, 110), square(45, 55)]
    labels = [fo.Polyline(points=rings, filled=True), fo.Polyline(points=rings[:1])]
    (record,) = pull(new_dataset(fo, tmp_path, {"gt": polylines(fo, *labels)})).images
    area, line = shapes(record)
    assert rasterise(area, FRAME).sum() == 80**2 - 40**2 + 10**2 + 10**2
    assert line.kind == "line"


def test_each_malformed_label_is_one_problem_and_the_rest_are_scored(fo, tmp_path):
    cases = {
        "has 0 numbers": {"bounding_box": []},
        "has 5 numbers": {"bounding_box": [*BOX, 0.5]},
        "negative": {"bounding_box": [0.5, 0.5, -0.1, 0.1]},
        "not a number": {"bounding_box": [float("nan"), 0, 0.1, 0.1]},
        "pivot": {"rotation": 30},
        "is 3D": {"bounding_box": [], "dimensions": [1, 1, 1], "rotation": [0, 0, 1]},
        "mask file not found": {"mask_path": str(tmp_path / "absent.png")},
        "grid of pixels": {"mask": np.ones(4, bool)},
    }
    dataset = new_dataset(fo, tmp_path, {"gt": boxes(fo, *cases.values(), {"rotation": 0.0})})
    result = annograde.score(dataset, workers=0, push=True)
    for cause, problem in zip(cases, result.problems, strict=True):
        assert cause in problem.what
    qualities = dataset.values("gt.detections.ag_quality", unwind=True)
    assert [quality is not None for quality in qualities] == [False] * 8 + [True]


def test_damaged_or_huge_stored_masks_are_invalid(fo):
    from annograde.connectors.fiftyone._geometry import shapes_of

    def read(stored):
        return shapes_of({"bounding_box": BOX, "mask": stored}, "Detection")[0]

    huge = io.BytesIO()
    header = {"descr": "|b1", "fortran_order": False, "shape": (10**5, 10**5)}
    np.lib.format.write_array_header_1_0(huge, header)
    assert "more than" in read(zlib.compress(huge.getvalue())).why
    whole = zlib.decompress(fo.core.utils.serialize_numpy_array(np.eye(3, dtype=bool)))

    @given(st.integers(0, len(whole)), st.binary(max_size=3), st.integers(0, 20))
    @example(50, b"\0\0", 11)
    def fuzz(at, noise, removed):
        damaged = whole[:at] + noise + whole[at + removed :]
        assert isinstance(read(zlib.compress(damaged)), Mask | Invalid)
        assert isinstance(read(damaged), Invalid)

    fuzz()


@pytest.mark.parametrize("storage", ["array", "palette", "grey in three channels", "colours"])
def test_a_segmentation_gives_each_connected_region(fo, tmp_path, storage):
    values = DISC.astype(np.uint8) * 2
    values[:10, :20] = values[-10:, -20:] = 1
    values[20:30, :5] = 255
    picture = Image.fromarray(values)
    targets = {0: "background", 1: "corner", 2: "disc"}
    if storage in ("palette", "colours"):
        picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0] + [9] * 759)
    if storage == "colours":
        targets = {"#ff0000": "corner", "#00ff00": "disc"}
    (picture.convert("RGB") if storage.startswith("grey") else picture).save(tmp_path / "m.png")
    where = {"mask": values} if storage == "array" else {"mask_path": str(tmp_path / "m.png")}
    dataset = new_dataset(fo, tmp_path, {"seg": fo.Segmentation(**where)})
    dataset.default_mask_targets = targets
    data = pull(dataset)
    assert [r.label for _, r in data.images[0].regions()] == ["corner", "disc", "corner"]
    corner, disc, _ = shapes(data.images[0])
    assert corner.bounds == pytest.approx(Bounds(0, 0, 20, 10))
    assert (rasterise(disc, FRAME) == DISC).all()
    assert data.classes == {"corner": 1, "disc": 2}


def test_shapes_past_the_limits_or_outside_the_targets_are_invalid(fo, tmp_path):
    dots = np.zeros((220, 220), np.uint8)
    dots[::2, ::2] = 1
    rings = fo.Polyline(points=[[(0, 0), (1, 0), (1, 1)]] * 5001, closed=True)
    samples = [{"seg": fo.Segmentation(mask=mask)} for mask in (dots, DISC * 255)]
    dataset = new_dataset(fo, tmp_path, *samples, {"gt": rings})
    dataset.default_mask_targets = {1: "dot"}
    causes = ("10,000 separate regions", "mask targets", "5,000 rings")
    for cause, record in zip(causes, pull(dataset).images, strict=True):
        assert cause in shapes(record)[0].why


@pytest.mark.parametrize(("suffix", "turned"), [(".jpg", True), (".png", True), (".webp", False)])
def test_images_are_turned_as_the_app_turns_them_whatever_the_metadata(
    fo, tmp_path, suffix, turned
):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = tmp_path / f"image{suffix}"
    Image.fromarray(np.rot90(scene()) if turned else scene()).save(path, exif=exif, quality=95)
    dataset = fo.Dataset()
    metadata = fo.ImageMetadata(width=160, height=240)
    dataset.add_sample(fo.Sample(path, metadata=metadata, gt=polylines(fo, outline())))
    (image,) = annograde.score(dataset, workers=0).images
    assert (image.record.size, image.regions[0].grade) == (SIZE, "good")


def test_fields_are_one_labelling_until_the_user_names_them_as_annotators(fo, tmp_path):
    both = {"ann": polylines(fo, outline()), "bob": polylines(fo, outline(shift=1))}
    dataset = new_dataset(
        fo, tmp_path, both, {"ann": polylines(fo, outline()), "bob": polylines(fo)}, {}
    )
    together = annograde.score(dataset, workers=0)
    assert [work(i.record) for i in together.images] == [{"unknown": 2}, {"unknown": 1}, {}]
    assert together.regions["peer"].isna().all()
    assert together.regions["reason"].isna().all()
    assert "--annotator-fields" in together.dataset.notes[0]
    apart = pull(dataset, annotator_fields=["ann", "bob"]).images
    assert list(map(work, apart)) == [{"ann": 1, "bob": 1}, {"ann": 1, "bob": 0}, {}]
    assert list(map(work, pull(dataset, fields="bob").images)) == [
        {"unknown": 1},
        {"unknown": 0},
        {},
    ]
    assert work(pull(dataset.exclude_fields("ann")).images[0]) == {"unknown": 1}


def test_annotators_named_on_labels_and_those_who_drew_nothing(fo, tmp_path):
    older = {"attributes": {"by": fo.CategoricalAttribute(value="cy")}}
    gt = boxes(fo, {"rater_id": 7, "by": "ann"}, {"rater_id": 8, "iscrowd": 1, **older})
    dataset = new_dataset(fo, tmp_path, {"gt": gt}, {"gt": gt, "rater_list": ["7", "8", "9"]})
    first, second = pull(dataset).images
    assert (work(first), work(second)) == ({"7": 1, "8": 1}, {"7": 1, "8": 1, "9": 0})
    assert [region.crowd for _, region in first.regions()] == [False, True]
    assert work(pull(dataset, annotator_attribute="by").images[0]) == {"ann": 1, "cy": 1}
    with pytest.raises(annograde.InputError, match="has the attribute 'who'"):
        pull(dataset, annotator_attribute="who")


def test_predictions_are_nobodys_work(fo, tmp_path):
    fields = {"gt": boxes(fo, {}), "model": boxes(fo, {"confidence": 0.9}, {"confidence": 0.2})}
    dataset = new_dataset(fo, tmp_path, fields)
    data = pull(dataset)
    assert work(data.images[0]) == {"unknown": 1}
    assert data.notes == ("These label fields were not read (see --field): model",)
    (predicted,) = pull(dataset, predictions=True).images
    assert [region.confidence for _, region in predicted.regions()] == [0.9, 0.2]
    assert work(pull(dataset.exclude_fields("gt")).images[0]) == {"unknown": 2}


def test_a_field_of_predictions_gives_detections(fo, tmp_path):
    fields = {
        name: boxes(fo, {"confidence": score}) for name, score in [("old", 0.2), ("new", 0.9)]
    }
    dataset = new_dataset(fo, tmp_path, {"gt": boxes(fo, {}), **fields})
    labels = pull(dataset)
    with pytest.raises(InputError, match="new and old hold predictions; give fiftyone:NAME:FIELD"):
        read_detections(dataset, labels)
    detections = read_detections(f"fiftyone:{dataset.name}:new", labels)
    ((found,),), (drawn,) = detections.regions, labels.images[0].annotations[0].regions
    assert (found.shape, found.confidence, detections.notes) == (drawn.shape, 0.9, ())


def test_single_and_nested_label_fields_are_found(fo, tmp_path):
    nested = fo.DynamicEmbeddedDocument(ann=polylines(fo, outline()))
    dataset = new_dataset(fo, tmp_path, {"one": polyline(fo, outline()), "annotators": nested})
    dataset.add_dynamic_sample_fields()
    assert not annograde.score(dataset, workers=0, push=True).problems
    (quality,) = dataset.values("one.ag_quality")
    assert dataset.values("annotators.ann.polylines.ag_quality") == [[pytest.approx(quality)]]


def test_keywords_in_both_layouts(fo, tmp_path):
    sample = {"seen": keywords(fo, ann="cat dog", bob="cat"), "annotators": ["ann", "bob", "cy"]}
    sample |= {"first": fo.Classification(label="day"), "second": fo.Classification(label="dusk")}
    dataset = new_dataset(fo, tmp_path, sample)
    dataset.classes["seen"] = ["cat", "dog", "yak"]
    data = pull(dataset, fields="seen")
    assert answers(data.images[0]) == {
        ("ann", "seen"): ["cat", "dog"],
        ("bob", "seen"): ["cat"],
        ("cy", "seen"): [],
    }
    assert data.vocabularies == {"seen": (("cat",), ("dog",), ("yak",))}
    (record,) = pull(dataset, annotator_fields=["first", "second"]).images
    assert answers(record) == {("first", "label"): ["day"], ("second", "label"): ["dusk"]}
    without_bob = dataset.filter_labels("seen", fo.ViewField("annotator") != "bob")
    assert list(work(pull(without_bob, fields="seen").images[0])) == ["ann", "cy"]


def test_any_view_gives_whole_images_with_hidden_regions_marked(fo, tmp_path):
    label = fo.ViewField("label")
    samples = [{"gt": boxes(fo, {"label": "cat"}, {"label": "dog"}), "site": "b"}]
    samples += [{"gt": boxes(fo, {"label": name}), "site": "a"} for name in ("ant", "dog")]
    dataset = new_dataset(fo, tmp_path, *samples)
    dataset.save_view("Only dogs", dataset.filter_labels("gt", label == "dog"))

    def seen(view):
        data = pull(view)
        assert data.classes == {"ant": 1, "cat": 2, "dog": 3}
        return {i.name: [(r.label, r.hidden) for _, r in i.regions()] for i in data.images}

    dogs = {"0.png": [("cat", True), ("dog", False)], "2.png": [("dog", False)]}
    assert seen(f"fiftyone:{dataset.name}?view=only-dogs") == dogs
    assert seen(dataset.to_patches("gt").match(fo.ViewField("gt.label") == "dog")) == dogs
    assert seen(dataset.skip(2).map_labels("gt", {"dog": "pet"})) == {"2.png": [("pet", False)]}
    assert list(seen(dataset.sort_by("filepath", reverse=True))) == ["2.png", "1.png", "0.png"]
    assert len(seen(dataset.group_by("site"))) == 3
    assert seen(dataset.limit(0)) == {}


def test_every_image_slice_of_a_grouped_dataset_is_scored(fo, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "left.png")
    Image.fromarray(scene()).save(tmp_path / "right.png")
    dataset, group = fo.Dataset(), fo.Group()
    dataset.add_samples(
        fo.Sample(tmp_path / name, group=group.element(name[:-4]), gt=boxes(fo, {}))
        for name in ("left.png", "right.png", "cloud.pcd")
    )
    result = annograde.score(dataset, workers=0, push=True)
    assert list(result.regions["image"]) == ["left.png", "right.png"]
    assert result.pushed.notes == ()
    assert dataset.select_group_slices(media_type="image").count("ag_quality_min") == 2
    with pytest.raises(annograde.InputError, match="only still images"):
        pull(dataset.select_group_slices("cloud"))


@pytest.mark.parametrize(("name", "kind"), [("clip.mp4", "video"), ("scene.fo3d", "3d")])
def test_video_and_3d_are_refused(fo, name, kind):
    dataset = fo.Dataset()
    dataset.add_sample(fo.Sample(name))
    with pytest.raises(annograde.InputError, match=f"holds {kind} samples"):
        pull(dataset)


def test_wrong_names_are_refused_with_the_right_ones(fo, tmp_path):
    dataset = new_dataset(fo, tmp_path, {"gt": boxes(fo, {}), "heat": fo.Heatmap()})
    for source, options, message in [
        ("fiftyone:absent", {}, "no dataset 'absent'"),
        (f"fiftyone:{dataset.name}?view=absent", {}, "no saved view 'absent'"),
        (dataset, {"fields": "GT"}, "'GT' is no label field; we can read: gt"),
        (dataset, {"fields": "heat"}, "holds Heatmap labels"),
        (dataset.exclude_fields("gt"), {}, "no field of regions"),
    ]:
        with pytest.raises(annograde.InputError, match=message):
            pull(source, **options)


def test_a_database_that_is_down_is_one_line(fo):
    address = f"mongodb://127.0.0.1:{free_port()}/?serverSelectionTimeoutMS=200"
    env = os.environ | {"FIFTYONE_DATABASE_URI": address}
    done = annograde_command("score", "fiftyone:any", env=env)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "database" in line


def test_without_the_extra_the_message_names_it(fo, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['fiftyone'] = None")
    done = annograde_command("score", "fiftyone:any", env=os.environ | {"PYTHONPATH": tmp_path})
    assert done.returncode == 2
    assert "'.[fiftyone]'" in done.stderr
