import pytest

from annograde.core import InputError
from support.files import BOX, annotators_of, coco, pull, regions_of, tree


def merged(tmp_path, files):
    tree(tmp_path, files)
    return pull(*(tmp_path / name for name in files if name.endswith((".json", ".txt", ".csv"))))


def by(*annotators):
    return coco("1.png", annotations=[BOX | {"annotator": name} for name in annotators])


@pytest.mark.parametrize(
    "files",
    [
        {"ann.json": coco("1.png"), "bob.json": coco("1.png")},
        {"ann/result.json": coco("1.png"), "bob/result.json": coco("images/1.png")},
        {"ann/train.json": coco("1.png"), "bob/train.json": coco("1.png")},
        {"ann.json": by("1"), "bob.json": by("1")},
        {"x.json": by("ann"), "y.json": by("bob")},
        {"ann/a.json": coco("1.png"), "ann/1.png": 5, "bob/a.json": coco("1.png")},
        {
            "ann/a.json": coco("1.png"),
            "ann/1.png": 5,
            "bob/a.json": coco("0a1b2c3d-1.png"),
            "bob/0a1b2c3d-1.png": 5,
        },
        {"ann.csv": "image,keyword\n1.png,cat", "bob.csv": "image,keyword\n1.png,dog"},
    ],
)
def test_files_on_the_same_image_are_annotators(tmp_path, files):
    assert annotators_of(merged(tmp_path, files)) == [("1.png", ["ann", "bob"])]


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": coco("1.png"), "b.json": coco("2.png")},
        {"train.json": coco("1.png"), "val.json": coco("1.png")},
        {"a.json": coco("cam1/1.png"), "b.json": coco("cam2/1.png")},
        {"x/a.json": coco("1.png"), "x/1.png": 5, "y/a.json": coco("1.png"), "y/1.png": 6},
    ],
)
def test_batches_splits_and_namesakes_are_different_images(tmp_path, files):
    assert [names for _, names in annotators_of(merged(tmp_path, files))] == [["unknown"]] * 2


def test_a_later_export_of_the_same_people_replaces_the_earlier(tmp_path):
    dataset = merged(tmp_path, {"may.json": by("ann", "bob"), "june.json": by("bob", "cy")})
    assert annotators_of(dataset) == [("1.png", ["ann", "bob", "cy"])]
    assert "1 annotation(s) occur again" in dataset.notes[0]


def test_a_file_given_twice_is_read_once(tmp_path):
    path = tree(tmp_path, {"a.json": coco("1.png")}) / "a.json"
    assert len(regions_of(pull(path, tmp_path / "." / "a.json"))) == 1


def test_formats_share_one_frame_and_clashing_class_ids_part(tmp_path):
    files = {"a.json": coco("1.png"), "1.png": 5, "1.txt": "1 0.3 0.5 0.4 0.6"}
    dataset = merged(tmp_path, files)
    assert [r.shape.bounds for r in regions_of(dataset)] == [pytest.approx((10, 10, 50, 40))] * 2
    assert dataset.classes == {"cat": 1, "0": 0, "1": 2}


def delivery(shift=0, **keys):
    boxes = [{"bbox": [10 * n + shift, 5, 8, 30]} | keys for n in range(6)]
    return coco("1.png", annotations=boxes)


def test_files_that_repeat_each_others_shapes_are_versions(tmp_path):
    corrected = delivery()
    corrected["annotations"][0]["bbox"][0] += 1
    del corrected["annotations"][-1]
    paths = [tmp_path / "may.json", tmp_path / "june.json"]
    tree(tmp_path, {"may.json": delivery(), "june.json": corrected})
    with pytest.raises(
        InputError, match=r"repeats 4 of 5 shapes.*versions.*--files-are annotators"
    ):
        pull(*paths)
    assert len(regions_of(pull(*paths, files_are="versions"))) == 5
    assert annotators_of(pull(*paths, files_are="annotators")) == [("1.png", ["may", "june"])]
    with pytest.raises(InputError, match="give versions or annotators"):
        pull(*paths, files_are="copies")


def test_a_conversion_to_another_format_is_a_version(tmp_path):
    lines = "".join(f"0 {(10 * n + 4) / 100} 0.4 0.08 0.6\n" for n in range(6))
    with pytest.raises(InputError, match="repeats 6 of 6"):
        merged(tmp_path, {"a.json": delivery(), "1.png": 5, "1.txt": lines})


@pytest.mark.parametrize(
    "files",
    [
        {"ann.json": delivery(), "bob.json": delivery(shift=1)},
        {"x.json": delivery(annotator="ann"), "y.json": delivery(annotator="bob")},
    ],
)
def test_people_who_nearly_agree_or_are_named_are_not_versions(tmp_path, files):
    assert annotators_of(merged(tmp_path, files)) == [("1.png", ["ann", "bob"])]


def test_frames_of_one_name_and_size_join_only_their_own_copies(tmp_path):
    files = {}
    for clip, grey in enumerate([5, 6, 7, 6]):
        files |= {f"{clip}/a.json": coco("1.bmp"), f"{clip}/1.bmp": grey}
    joined = [names for _, names in annotators_of(merged(tmp_path, files))]
    assert joined == [["0"], ["1", "3"], ["2"]]
