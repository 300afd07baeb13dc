import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import annograde
from annograde.connectors import open_source
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Ellipse,
    ImageRecord,
    Invalid,
    KeywordSet,
    Line,
    LocalImage,
    Mask,
    Point,
    Polygon,
    ReadOptions,
    Region,
    Window,
    rasterise,
)
from support.command import annograde_command
from support.label_studio import choices, png, region
from support.scenes import OBJECT, SIZE, outline, scene, write_coco

FRAME = Window(0, 0, *SIZE)


@dataclass
class Records:
    data: Dataset

    def pull(self, progress):
        return self.data


@pytest.fixture
def name(fiftyone):
    yield "imported"
    fiftyone.delete_datasets("imported")


def drawn(*shapes, image="a.png", content=None, **keys):
    regions = tuple(Region(f"r{i}", shape, "disc") for i, shape in enumerate(shapes))
    keys = {"file": LocalImage(content or png()), "size": SIZE, **keys}
    return ImageRecord(image, (Annotation("Ann", regions),), **keys)


def imported(name, *records):
    return annograde.to_fiftyone(Records(Dataset(records)), name, workers=0)


def in_order(table):
    return table.drop(columns=["image", "region_id"]).sort_values(["annotator", "shape", "size"])


def test_a_project_arrives_with_every_annotators_work_scores_and_links(
    fiftyone, label_studio, name, own_cache
):
    project = label_studio.project()
    work = [
        project.work(region(outline()), choices("day"), by="Ann", lead_time=12),
        project.work(region(outline(shift=6)), choices("day", "rain"), by="Bob"),
        project.work(by="Cy"),
    ]
    first, _ = project.add(
        {"data": {"image": project.image(), "site": "north"}, "annotations": work},
        {"data": {"image": project.image("unlabelled.png")}},
    )
    at_source = annograde.score(project.address, workers=0)
    done = annograde_command("import", project.address, "--dataset", name, "--workers", 0)
    assert (done.returncode, done.stderr) == (0, "")
    shutil.rmtree(own_cache)

    dataset = fiftyone.load_dataset(name)
    sample = dataset.first()
    assert dataset.persistent
    assert (sample.annotators, sample.annotator_seconds[0]) == (["Ann", "Bob", "Cy"], 12)
    assert sample.task_url.endswith(f"task={first}")
    assert sample.site == "north"
    assert [label.ag_quality for label in sample.polylines.polylines] == list(
        at_source.regions["quality"]
    )
    again = annograde.score(f"fiftyone:{name}", workers=0)
    assert in_order(again.regions).equals(in_order(at_source.regions))
    assert [image.fields for image in again.images] == [image.fields for image in at_source.images]
    assert (again.images[1].record.annotations, again.dataset.notes) == ((), ())


def test_every_shape_scores_as_it_did_at_its_source(name):
    ring = Polygon.from_parts([[OBJECT.outline, Ellipse(110, 80, 9, 9).outline]])
    shapes = [ring, Box(60, 44, 100, 72), Box(80, 20, 100, 72, 25), Ellipse(110, 80, 50, 36, 10)]
    shapes += [Mask.from_bits(rasterise(OBJECT, FRAME)), Point(3, 4), Line(OBJECT.outline[:5])]
    shapes.append(Invalid("the outline has no points"))
    records = tuple(drawn(shape, image=f"{i}.png") for i, shape in enumerate(shapes))
    result = imported(name, *records)
    at_source = annograde.score(Records(Dataset(records)), workers=0).regions
    assert result.scores.regions.drop(columns="region_id").equals(
        at_source.drop(columns="region_id")
    )
    assert [problem.what for problem in result.scores.problems] == ["the outline has no points"]

    sample = result.dataset.skip(3).first()
    sample.polylines.polylines[0].points[0][0] = (0.9, 0.5)
    sample.save()
    assert annograde.inspect(result.dataset).regions == len(shapes)
    assert annograde.score(result.dataset.skip(3), workers=0).regions["shape"][0] == "polygon"


def test_any_mask_or_box_comes_back_with_the_same_pixels(fiftyone):
    from annograde.connectors.fiftyone._geometry import label_of, shapes_of

    sides, place = st.integers(1, 60), st.integers(-20, 100)
    boxes = st.builds(Box, place, place, sides, sides, st.sampled_from([0, 30, 90, 200]))
    masks = st.integers(0, 999).map(
        lambda seed: Mask.from_bits(
            np.random.default_rng(seed).random((16, 24)) < 0.02 * (seed % 9)
        )
    )

    @given(boxes | masks.map(lambda mask: mask.scaled(10, 10)))
    def round_trip(shape):
        label = label_of(shape, SIZE)
        (back,) = shapes_of(label, label["_cls"])
        assert (rasterise(back.scaled(0.24, 0.16), FRAME) == rasterise(shape, FRAME)).all()

    round_trip()


def test_questions_keep_their_method_and_awkward_names_find_a_field(name):
    answers = (
        KeywordSet("tags", frozenset({("Big dog, cat",)}), "free"),
        KeywordSet("what is it?", frozenset({("animal", "a > b")}), "hierarchy"),
        KeywordSet("ag_1", frozenset()),
    )
    fields = {"filepath": "x", "n": 1, "id": 2**70}
    record = ImageRecord(
        "a.png", (Annotation("Ann", (), answers),), LocalImage(png()), fields=fields
    )
    dataset = imported(name, record, drawn(fields={"n": 0.5})).dataset
    first = open_source(dataset, ReadOptions()).pull().images[0]
    read = first.annotations[0].keyword_sets
    assert [s.question for s in read] == ["tags_", "what_is_it", "field_ag_1"]
    assert [(s.keywords, s.method) for s in read] == [(s.keywords, s.method) for s in answers]
    assert first.fields == {"filepath_": "x", "n": 1.0, "id_": str(2**70)}


def test_images_keep_apart_stay_in_their_folder_and_face_as_they_were_annotated(
    fiftyone, name, tmp_path
):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(scene()).save(tmp_path / "turned.jpg", exif=exif)
    result = imported(
        name,
        drawn(outline(), image="a/same.png"),
        drawn(outline(), image="../../same.png", content=png(scene(seed=1))),
        drawn(outline(), image="no-suffix"),
        drawn(outline(), image="turned.jpg", content=tmp_path / "turned.jpg"),
        drawn(outline(), image="absent.png", content=tmp_path / "absent.png"),
    )
    paths = list(map(Path, result.dataset.values("filepath")))
    assert all(path.is_relative_to(fiftyone.config.default_dataset_dir) for path in paths)
    assert paths[0].read_bytes() != paths[1].read_bytes()
    assert result.dataset.values("polylines.polylines.ag_grade") == [["good"]] * 4 + [[None]]
    assert [problem.where for problem in result.scores.problems] == ["absent.png"]


def test_local_images_stay_where_they_are_and_class_ids_survive(name, tmp_path):
    source = write_coco(tmp_path, {"a.png": [{"segmentation": outline(), "category_id": 7}]})
    coco = json.loads(source.read_text())
    source.write_text(json.dumps(coco | {"categories": [{"id": 7, "name": "disc"}]}))
    dataset = annograde.to_fiftyone(source, name, workers=0).dataset
    assert dataset.values("filepath") == [str(tmp_path / "images" / "a.png")]
    assert open_source(dataset, ReadOptions()).pull().classes == {"disc": 7}
    with pytest.raises(annograde.InputError, match="no dataset can be named 'imported'"):
        annograde.to_fiftyone(source, name)
    assert len(dataset) == 1


def test_an_interrupted_import_leaves_nothing(fiftyone, name):
    def interrupt(stage, done, total):
        if stage == "Importing" and done:
            raise KeyboardInterrupt

    folders = set(Path(fiftyone.config.default_dataset_dir).glob("*"))
    with pytest.raises(KeyboardInterrupt):
        annograde.to_fiftyone(Records(Dataset((drawn(outline()),))), name, progress=interrupt)
    assert not fiftyone.dataset_exists(name)
    assert set(Path(fiftyone.config.default_dataset_dir).glob("*")) == folders


def test_the_example_scores_a_dataset_and_exports_its_best(fiftyone, tmp_path):
    example = Path(__file__).parents[2] / "examples" / "fiftyone_dataset.py"
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Wrote 1 of 1 image and 2 of 3 regions" in done.stdout
    assert (tmp_path / "clean" / "annotations.json").exists()
