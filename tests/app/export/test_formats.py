"""Each format, read back by somebody else's reader."""

import json

import numpy as np
import pandas as pd
import pytest
import supervision as sv
import tifffile
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageOps
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import annograde
from annograde.connectors import EXPORT_FORMATS, Sample, TrainingSet
from annograde.core import (
    Annotation,
    Bounds,
    Box,
    Dataset,
    Ellipse,
    ImageRecord,
    ImageResult,
    Line,
    LocalImage,
    Mask,
    Point,
    Polygon,
    Region,
    Window,
    rasterise,
)
from support.files import BOX, coco, labelme, pull, regions_of, tree
from support.scenes import SIZE, scene

FRAME = Window(0, 0, *SIZE)
RING = Polygon.from_parts([[Box(10, 10, 60, 60).outline, Box(30, 30, 20, 20).outline]])
SHAPES = {
    "ring": RING,
    "parts": Polygon.from_rings(Box(80, 10, 30, 40).outline, Box(120, 20, 30, 40).outline),
    "mask": Mask.from_bits(rasterise(RING, Window(10, 10, 60, 60)), Bounds(170, 10, 230, 70)),
    "box": Box(10, 90, 50, 40),
    "turned": Box(90, 80, 60, 30, 30),
    "ellipse": Ellipse(220, 120, 40, 25),
}


class Drawn:
    """A source with one image, on which each label is a shape."""

    def __init__(self, folder, shapes, crowd=()):
        Image.fromarray(scene()).save(folder / "a.png")
        regions = tuple(Region(name, s, name, crowd=name in crowd) for name, s in shapes.items())
        work = (Annotation(regions=regions),)
        self.record = ImageRecord("a.png", work, LocalImage(folder / "a.png"), SIZE)

    def pull(self, progress):
        return Dataset((self.record,))


def export(source, form, out, **options):
    return annograde.export(source, format=form, out=out, workers=0, **options)


def overlap(bits, shape):
    wanted = rasterise(shape, FRAME)
    return (bits & wanted).sum() / (bits | wanted).sum()


def yolo_read_back(out, **options):
    folders = (out / "images/train", out / "labels/train", out / "data.yaml")
    dataset = sv.DetectionDataset.from_yolo(*map(str, folders), **options)
    ((_, _, found),) = dataset
    return found, [dataset.classes[number] for number in found.class_id]


def test_coco_keeps_holes_and_parts(tmp_path):
    extras = {"dot": Point(5, 6), "path": Line(np.array([[0.0, 0], [9, 9]]))}
    result = export(Drawn(tmp_path, SHAPES | extras), "coco", tmp_path / "out")
    reader = COCO(tmp_path / "out/annotations.json")
    found = {reader.cats[a["category_id"]]["name"]: a for a in reader.anns.values()}
    for name in ("ring", "parts", "mask", "turned", "ellipse"):
        bits = reader.annToMask(found[name]) > 0
        assert overlap(bits, SHAPES[name]) >= (0.98 if name in ("turned", "ellipse") else 1)
        assert found[name]["bbox"] == pytest.approx(
            coco_mask.toBbox(reader.annToRLE(found[name])), abs=1
        )
        assert not found[name]["iscrowd"]
    assert (found["ring"]["area"], found["parts"]["area"]) == (3200, 2400)
    assert (found["box"]["bbox"], found["dot"]["keypoints"]) == ([10, 90, 50, 40], [5, 6, 2])
    assert [(e.label, e.reason) for e in result.excluded] == [
        ("path", "the format cannot hold lines")
    ]
    assert (tmp_path / "out/images/a.png").read_bytes() == (tmp_path / "a.png").read_bytes()


def test_a_scientific_tiff_is_copied_as_it_is(tmp_path):
    source = tree(tmp_path / "in", {"a.json": coco("a.tif")})
    tifffile.imwrite(source / "a.tif", np.random.default_rng(0).random((50, 100)))
    export(source, "coco", tmp_path / "out")
    assert (tmp_path / "out/images/a.tif").read_bytes() == (source / "a.tif").read_bytes()


def test_coco_keeps_the_sources_ids_keys_and_credit(tmp_path):
    header = {
        "categories": [
            {"id": 3, "name": "unused"},
            {"id": 7, "name": "cat", "supercategory": "pet"},
        ],
        "licenses": [{"id": 1, "name": "CC BY"}],
        "info": {"contributor": "a museum"},
    }
    entry = BOX | {"id": 40, "category_id": 7, "keypoints": [20, 10, 2], "blur": float("nan")}
    tree(tmp_path, {"a.json": coco("x/a.png", annotations=[entry], **header)})
    (tmp_path / "x").mkdir()
    Image.new("L", (200, 100)).save(tmp_path / "x/a.png")
    export(tmp_path / "a.json", "coco", tmp_path / "out")
    document = json.loads((tmp_path / "out/annotations.json").read_text())
    assert {key: document[key] for key in header} == header
    assert document["images"] == [{"id": 1, "file_name": "x/a.png", "width": 200, "height": 100}]
    (written,) = document["annotations"]
    wanted = {"id": 40, "bbox": [20, 20, 80, 60], "keypoints": [40, 20, 2], "blur": None}
    assert {key: written[key] for key in wanted} == wanted


def test_yolo_boxes(tmp_path):
    result = export(Drawn(tmp_path, SHAPES, crowd=["ring"]), "yolo", tmp_path / "out")
    found, labels = yolo_read_back(tmp_path / "out")
    assert labels == list(SHAPES)[1:]
    wanted = [SHAPES[label].bounds.clipped(SIZE) for label in labels]
    assert found.xyxy == pytest.approx(np.array(wanted), abs=0.01)
    assert result.labels["ring"] == (0, 1)
    assert result.changes["outlines as their bounding box"] == 4


def test_yolo_segments_are_one_line_an_object(tmp_path):
    result = export(Drawn(tmp_path, SHAPES), "yolo-seg", tmp_path / "out")
    found, labels = yolo_read_back(tmp_path / "out", force_masks=True)
    assert labels == list(SHAPES)
    assert min(map(overlap, found.mask, SHAPES.values(), strict=True)) > 0.9
    assert not found.mask[0, 40, 40]
    assert result.changes["regions whose parts or holes are joined by thin bridges"] == 3
    record = pull(tmp_path / "out").images[0].fitted(SIZE)
    for _, region in record.regions():
        assert overlap(rasterise(region.shape, FRAME), SHAPES[region.label]) == 1


def test_yolo_oriented_boxes(tmp_path):
    turned = SHAPES["turned"]
    shapes = {"turned": turned, "outline": Polygon.from_rings(turned.outline)}
    export(Drawn(tmp_path, shapes), "yolo-obb", tmp_path / "out")
    found, _ = yolo_read_back(tmp_path / "out", is_obb=True)
    assert len(found) == 2
    for corners in found.data["xyxyxyxy"]:
        assert np.sort(corners, 0) == pytest.approx(np.sort(turned.outline, 0), abs=1)


def test_yolo_validates_on_images_that_it_does_not_train_on(tmp_path):
    names = [f"{n}.{'gif' if n else 'png'}" for n in range(5)]
    tree(tmp_path, {"a.json": coco(*names)} | dict.fromkeys(names, 9))
    export(tmp_path / "a.json", "yolo", tmp_path / "out")
    description = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
    train, val = (list((tmp_path / "out" / description[s]).glob("*.png")) for s in ("train", "val"))
    assert (len(train), len(val), description["names"]) == (4, 1, {0: "cat"})


def test_masks(tmp_path):
    shapes = {"small": Box(15, 15, 5, 5)} | SHAPES
    result = export(Drawn(tmp_path, shapes, crowd=["box"]), "masks", tmp_path / "out")
    values = pd.read_csv(tmp_path / "out/classes.csv", index_col="label")["value"]
    classes, objects = (
        np.asarray(Image.open(tmp_path / f"out/{k}/a.png")) for k in ("masks", "instances")
    )
    for number, (label, shape) in enumerate(shapes.items(), 1):
        wanted = pytest.approx(1 - 25 / 3200) if label == "ring" else 1
        assert overlap(classes == values["ignore" if label == "box" else label], shape) == wanted
        assert overlap(objects == number, shape) == (0 if label == "box" else wanted)
    assert result.changes["regions partly covered by another"] == 1


@given(arrays(bool, (6, 7)), st.integers(-2, 4), st.integers(-2, 2))
def test_any_mask_survives_coco_and_yolo_pixel_for_pixel(bits, left, top):
    size, shape = (10, 6), Mask.from_bits(bits, Bounds(left, top, left + 7, top + 6))
    wanted = rasterise(shape, Window(0, 0, *size))
    if not wanted.any():
        return
    sample = Sample(ImageResult(ImageRecord("a", size=size)), (Region("1", shape, "x"),), "a.png")
    chosen = TrainingSet([sample], {"x": 0})
    (entry,) = json.loads(next(EXPORT_FORMATS["coco"].write(chosen))[1])["annotations"]
    assert (
        entry["segmentation"]["counts"].encode()
        == coco_mask.encode(np.asfortranarray(wanted))["counts"]
    )
    numbers = np.array(next(EXPORT_FORMATS["yolo-seg"].write(chosen))[1].split()[1:], float)
    outline = Polygon.from_rings((numbers.reshape(-1, 2) * size).round())
    assert (rasterise(outline, Window(0, 0, *size)) == wanted).all()


def test_labelme_groups_are_one_object(tmp_path):
    parts = [
        {"label": "cat", "group_id": group, "points": Box(x, 5, 10, 10).outline.tolist()}
        for group, x in [(1, 5), (1, 25), (2, 45)]
    ]
    tree(tmp_path / "in", {"a.json": labelme(*parts), "a.png": 9})
    export(tmp_path / "in", "coco", tmp_path / "out")
    assert [len(region.shape.parts) for region in regions_of(pull(tmp_path / "out"))] == [2, 1]


@pytest.mark.parametrize("annotated", [(50, 100), (100, 50)], ids=["as shown", "as stored"])
def test_images_are_upright_for_every_reader(tmp_path, annotated):
    stored, exif = Image.new("L", (100, 50)), Image.Exif()
    stored.paste(255, (0, 0, 30, 20))
    exif[ExifTags.Base.Orientation] = 6
    stored.save(tmp_path / "a.jpg", exif=exif)
    box = [30, 0, 20, 30] if annotated == (50, 100) else [0, 0, 30, 20]
    listed = {"id": 1, "file_name": "a.jpg", "width": annotated[0], "height": annotated[1]}
    tree(tmp_path, {"a.json": coco(annotations=[{"bbox": box}], images=[listed])})
    assert export(tmp_path / "a.json", "coco", tmp_path / "out").changes["images turned upright"]
    x, y, width, height = regions_of(pull(tmp_path / "out"))[0].shape.bounds
    with Image.open(tmp_path / "out/images/a.jpg") as written:
        for picture in (written, ImageOps.exif_transpose(written)):
            assert picture.size == annotated
            assert np.asarray(picture.crop((x, y, width, height))).mean() > 240


@pytest.mark.parametrize("form", ["coco", "yolo", "masks"])
def test_equal_and_hostile_names_get_files_of_their_own_inside_the_export(tmp_path, form):
    names = [
        "a/1.png",
        "b/1.png",
        "b/1.jpg",
        "B/1.PNG",
        "1_2.png",
        "../images/1.png",
        f"{tmp_path}/in/1.png",
    ]
    files = {name: grey for grey, name in enumerate(names)}
    tree(tmp_path / "in", {"a.json": coco(*names)} | files)
    out = tmp_path / "deep/out"
    export(tmp_path / "in/a.json", form, out, split="100")
    written = json.loads((out / "manifest.json").read_text())["images"]
    assert [Image.open(out / entry["file"]).getpixel((0, 0)) for entry in written] == list(range(7))
    assert len({entry["file"].casefold() for entry in written}) == 7
    assert list((tmp_path / "deep").iterdir()) == [out]
    assert form == "coco" or len(list(out.glob("labels/*/*")) or list(out.glob("*/masks/*"))) == 7


def test_keyword_table(tmp_path):
    answers = {"1": ["cat", "cat", "dog"], "2": ["=1+1"] * 3, "3": ["dog", "cat", "ant"]}
    rows = [
        f"{i},{who},{word}"
        for i, words in answers.items()
        for who, word in zip("xyz", words, strict=True)
    ]
    source = tree(tmp_path, {"a.csv": "\n".join(["image,annotator,keyword", *rows])}) / "a.csv"

    def written(**options):
        export(source, "keywords", tmp_path / "out", **options)
        table = pd.read_csv(tmp_path / "out/keywords.csv", keep_default_na=False)
        return dict(zip(table["image"], table["keyword"], strict=True))

    assert written(min_agreement=0.3) == {1: "cat", 2: "'=1+1"}
    assert written(annotators="z", labels="dog,ant") == {1: "dog", 2: "", 3: "ant"}
    with pytest.raises(annograde.InputError, match="--format keywords"):
        export(source, "coco", tmp_path / "other")


def test_fiftyone_imports_what_we_write_and_exports_through_us(tmp_path, fiftyone):
    source = Drawn(tmp_path, SHAPES)
    for form in ("coco", "yolo", "masks"):
        export(source, form, tmp_path / form)
    types, load = fiftyone.types, fiftyone.Dataset.from_dir
    folders = {"data_path": "images", "labels_path": "annotations.json"}
    as_coco = load(str(tmp_path / "coco"), types.COCODetectionDataset, **folders)
    as_yolo = load(
        str(tmp_path / "yolo"), types.YOLOv5Dataset, yaml_path="data.yaml", split="train"
    )
    folders["labels_path"] = "masks"
    as_masks = load(str(tmp_path / "masks"), types.ImageSegmentationDirectory, **folders)
    assert as_coco.first().segmentations.detections[0].mask.sum() == 3200
    assert [found.label for found in as_yolo.first().ground_truth.detections] == list(SHAPES)
    assert len(np.unique(as_masks.first().ground_truth.get_mask())) == len(SHAPES) + 1

    # The importer puts each object in two fields.
    assert export(as_coco, "coco", tmp_path / "again").regions_kept == len(SHAPES)
    again = {region.label: region.shape for region in regions_of(pull(tmp_path / "again"))}
    assert overlap(rasterise(again["ring"], FRAME), RING) == 1


def test_an_outline_with_a_vanishing_side_has_a_rotated_box(tmp_path):
    document = coco("a.png", annotations=[{"segmentation": [[0, 0, 1e-189, 0, 9, 9, 0, 40]]}])
    source = tree(tmp_path, {"a.json": document, "a.png": 5}) / "a.json"
    annograde.export(source, format="yolo-obb", out=tmp_path / "out", split="100", workers=0)
    (region,) = regions_of(pull(tmp_path / "out"))
    assert region.shape.width * region.shape.height == pytest.approx(360, rel=0.01)
