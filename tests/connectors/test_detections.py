import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from annograde.connectors import open_source, read_detections
from annograde.core import Annotation, InputError, ReadOptions

SIZE = (200, 100)
DOG, CAT = [20, 10, 60, 40], [120, 50, 40, 40]
YOLO_DOG, YOLO_CAT = "0.25 0.3 0.3 0.4", "0.7 0.7 0.2 0.4"
IMAGES = [
    {"id": 5, "file_name": "0012.png", "width": 200, "height": 100},
    {"id": 6, "file_name": "b.png", "width": 200, "height": 100},
]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def result(image, category, box, score=0.9):
    return {"image_id": image, "category_id": category, "bbox": box, "score": score}


def coco(entries, classes):
    categories = [{"id": number, "name": name} for number, name in classes.items()]
    return {"images": IMAGES, "annotations": entries, "categories": categories}


def pulled(*paths):
    return open_source(paths, ReadOptions()).pull()


def labels(folder, form):
    (folder / "images").mkdir(parents=True)
    for image in IMAGES:
        Image.new("RGB", SIZE).save(folder / "images" / image["file_name"])
    if form == "coco":
        drawn = [result(5, 3, DOG), result(5, 8, CAT)]
        return pulled(written(folder / "a.json", coco(drawn, {3: "dog", 8: "cat"})))
    written(folder / "labels/0012.txt", f"0 {YOLO_DOG}\n1 {YOLO_CAT}\n")
    written(folder / "classes.txt", "dog\ncat\n")
    return pulled(folder)


def in_pixels(dataset, detections):
    record = dataset.images[0]
    record = type(record)(
        record.name, (Annotation("m", detections.regions[0]),), None, record.size, record.relative
    )
    return [
        (r.label, r.confidence, [round(n, 6) for n in (r.shape.x, r.shape.y, r.shape.width)])
        for _, r in record.fitted(SIZE).regions()
    ]


def as_results(folder, form):
    image, dog, cat = (5, 3, 8) if form == "coco" else (12, 1, 2)
    return written(folder / "r.json", [result(image, dog, DOG), result(image, cat, CAT, 0.4)])


def as_coco(folder, form):
    entries = [result(5, 2, DOG), result(5, 1, CAT, 0.4)]
    return written(folder / "r.json", coco(entries, {1: "Cat", 2: "DOG"}))


def as_yolo(folder, form):
    written(folder / "labels/0012.txt", f"0 {YOLO_DOG} 0.9\n1 {YOLO_CAT} 0.4\n")
    return folder


def as_label_studio(folder, form):
    def prediction(model, *boxes):
        results = [
            {"type": "rectanglelabels", "id": label, "score": score}
            | {"original_width": 400, "original_height": 200}
            | {"value": {"x": x / 2, "y": y, "width": w / 2, "height": h, "labels": [label]}}
            for label, score, (x, y, w, h) in boxes
        ]
        return {"model_version": model, "result": results}

    old, new = prediction("old"), prediction("new", ("dog", 0.9, DOG), ("cat", 0.4, CAT))
    task = {"data": {"image": "/data/upload/1/0a1b2c3d-0012.png"}, "predictions": [old, new]}
    return written(folder / "tasks.json", [task])


@pytest.mark.parametrize("form", ["coco", "yolo"])
@pytest.mark.parametrize("output", [as_results, as_coco, as_yolo, as_label_studio])
def test_any_output_lands_on_any_dataset(tmp_path, form, output):
    dataset = labels(tmp_path / "data", form)
    detections = read_detections(output(tmp_path / "run", form), dataset)
    assert in_pixels(dataset, detections) == [("dog", 0.9, DOG[:3]), ("cat", 0.4, CAT[:3])]
    assert not detections.regions[1]
    assert detections.files
    assert not detections.problems


def test_what_does_not_match_is_named(tmp_path):
    dataset = labels(tmp_path, "coco")
    entries = [result(5, 3, DOG), result(5, 99, CAT), result(7, 3, DOG), result(5, 3, [1, 2])]
    detections = read_detections(written(tmp_path / "r.json", entries), dataset)
    assert [len(detections.regions[0]), detections.regions[1]] == [1, None]
    assert detections.notes == (
        "--detections: passed over 1 image that the dataset lacks, such as '7'",
        "--detections: there are none for 1 of 2 images",
        "--detections: passed over classes that the dataset lacks: 99",
    )
    assert [p.where for p in detections.problems] == ["--detections, 0012.png, region 4"]


@pytest.mark.parametrize(
    ("document", "why"),
    [
        ([], "holds no predicted boxes"),
        ([result(7, 3, DOG)], "no image, such as '7', is one of the dataset's"),
        (coco([result(5, 1, DOG)], {1: "owl"}), r"no class \(owl\) is one of .* \(dog, cat\)"),
    ],
)
def test_output_for_something_else_is_refused(tmp_path, document, why):
    with pytest.raises(InputError, match=f"--detections: {why}"):
        read_detections(written(tmp_path / "r.json", document), labels(tmp_path, "coco"))


def test_another_models_class_numbers_are_refused(tmp_path):
    drawn = coco([result(5, 3, DOG)] * 5, {3: "dog", 8: "cat"})
    dataset = pulled(written(tmp_path / "a.json", drawn))
    with pytest.raises(InputError, match="class numbers do not fit"):
        read_detections(written(tmp_path / "r.json", [result(5, 8, DOG)] * 5), dataset)


def test_ids_that_each_split_repeats_need_the_split(tmp_path):
    def split(name):
        images = [{"id": 1, "file_name": f"{name}.png"}]
        return written(tmp_path / f"{name}.json", coco([], {3: "dog"}) | {"images": images})

    dataset, entries = pulled(split("train"), split("val")), [result(1, 3, DOG)]
    with pytest.raises(InputError, match="occur in several of the dataset's files"):
        read_detections(written(tmp_path / "r.json", entries), dataset)
    train, val = read_detections(written(tmp_path / "r_val.json", entries), dataset).regions
    assert (train, len(val)) == (None, 1)


@pytest.fixture(scope="module", params=["coco", "yolo"])
def dataset(request, tmp_path_factory):
    return labels(tmp_path_factory.mktemp("data"), request.param)


odd = st.sampled_from(
    [None, 0, 3, 5, 12, "b", "²", 1e400, [], {}, DOG, [DOG * 2], {"size": [1, 2], "counts": "x"}]
)
keys = st.sampled_from([*result(0, 0, 0), "segmentation", "file_name", "category_name"])


@settings(derandomize=True, deadline=None)
@given(changes=st.lists(st.dictionaries(keys, odd, max_size=3), max_size=4))
def test_any_results_are_read_or_refused(tmp_path_factory, dataset, changes):
    entries = [result(12, 1, DOG) | change for change in changes]
    with suppress(InputError):
        path = written(tmp_path_factory.getbasetemp() / "r.json", entries)
        found = [r for own in read_detections(path, dataset).regions for r in own or ()]
        assert all(r.scorable and r.label in (None, "dog", "cat") for r in found)
