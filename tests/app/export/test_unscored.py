"""An export without a filter scores nothing, and must refuse all that scoring would."""

import io

import pytest
from PIL import Image

import annograde
from support.datasets import scattered
from support.files import BOX, coco, listing, tree


def picture(seed, kind="JPEG", size=(100, 50), **options):
    Image.fromarray(scattered(seed)[0]).resize(size).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


IMAGES = {
    **{f"sound {seed}.jpg": picture(seed) for seed in range(6)},
    "copy.jpg": picture(0, quality=60),
    "progressive.jpg": picture(6, progressive=True),
    "larger.jpg": picture(7, size=(200, 100)),
    "larger.png": picture(8, "PNG", size=(200, 100)),
    "misnamed.jpg": picture(9, "PNG"),
    "bad short.jpg": picture(10)[:-200],
    "bad short.png": picture(11, "PNG")[:-200],
    "bad tables.jpg": picture(12).replace(b"\xff\xc4\x00\x1f\x00\x00", b"\xff\xc4\x00\x1f\x00\x09"),
    "bad shape.jpg": picture(13, size=(50, 100)),
    "bad nothing.jpg": b"",
}
UNUSABLE = [
    {"bbox": [200, 10, 20, 20]},
    {"bbox": [10, 10, 0, 20]},
    {"segmentation": [[1, 1, 5, 5, 9, 9]]},
]


@pytest.mark.parametrize("split", ["100", "50/50"])
@pytest.mark.parametrize("form", ["yolo", "coco"])
def test_it_equals_the_export_of_scored_results(tmp_path, form, split):
    names = [*IMAGES, "bad missing.jpg"]
    entries = [BOX | {"image_id": n} for n in range(1, len(names) + 1)]
    entries += [keys | {"image_id": n} for n, keys in enumerate(UNUSABLE, 2)]
    source = (
        tree(tmp_path / "in", IMAGES | {"a.json": coco(*names, annotations=entries)}) / "a.json"
    )
    ours = annograde.export(source, format=form, split=split, out=tmp_path / "a", workers=0)
    scores = annograde.score(source, scorers="size", workers=0)
    scored = annograde.export(scores, format=form, split=split, out=tmp_path / "b")
    lost = {entry.image for entry in ours.excluded}
    assert lost == {*names[1:4], *(name for name in names if name.startswith("bad"))}
    for told in ("excluded", "problems", "notes"):
        assert getattr(ours, told) == getattr(scored, told)
    written, expected = (listing(tmp_path / name) | {"manifest.json": b""} for name in "ab")
    assert written == expected


def test_a_sound_jpeg_is_not_decoded_unless_copies_matter(tmp_path, monkeypatch):
    source = tree(tmp_path, {"a.json": coco("1.jpg"), "1.jpg": picture(0)}) / "a.json"
    monkeypatch.delattr("annograde.core._images._as_array")
    result = annograde.export(source, format="yolo", split="100", dry_run=True, workers=0)
    assert (result.images_kept, result.regions_kept) == (1, 1)


def test_a_damaged_image_without_regions_costs_only_itself(tmp_path):
    document = coco("1.jpg", "2.gif", annotations=[BOX])
    files = {"a.json": document, "1.jpg": picture(0), "2.gif": picture(1, "GIF")[:-200]}
    result = annograde.export(tree(tmp_path, files) / "a.json", format="yolo", out=tmp_path / "out")
    assert [entry[:2] for entry in result.excluded] == [("2.gif", "image unreadable")]
