"""Reading a project from the real server."""

import pytest

import annograde
from annograde.connectors.label_studio import LabelStudioProject, _listing
from annograde.core import Box, InputError, ReadOptions
from support.command import annograde_command
from support.label_studio import choices, png, region
from support.processes import free_port
from support.scenes import outline, scene, write_coco

BOX = Box(60, 44, 100, 72)


def pull(address, **options):
    return LabelStudioProject(address, ReadOptions.of(**options)).pull()


def test_scores_equal_those_from_files(label_studio, tmp_path):
    shapes = [outline(), outline(shift=13.3), outline(grow=1.37)]
    coco = write_coco(tmp_path, {"a.png": shapes})
    project = label_studio.project()
    drawn = [region(shape, str(number)) for number, shape in enumerate(shapes, 1)]
    image = project.image("a.png", png(scene(seed=1)))
    project.add({"data": {"image": image}, "annotations": [project.work(*drawn)]})

    def scores(source):
        return [result.scores for _, result in annograde.score(source, workers=0)]

    expected = scores(coco)
    assert all("quality" in each for each in expected)
    assert scores(project.address) == expected
    for kind in ("JSON", "JSON_MIN", "CSV"):
        export = tmp_path / f"{kind}.{'csv' if kind == 'CSV' else 'json'}"
        export.write_bytes(project.export(kind))
        assert scores(export) == expected, kind


def test_reads_people_keywords_and_declarations(label_studio):
    project = label_studio.project()
    work = [
        project.work(region(BOX), choices("day", "rain"), lead_time=12.5),
        project.work(region(BOX), by="Bob"),
    ]
    (task,) = project.add(
        {"data": {"image": project.image(), "site": "north"}, "annotations": work}
    )

    dataset = pull(project.address, accept_choice="looks fine")

    (record,) = dataset.images
    ann, bob = record.annotations
    assert (ann.annotator, bob.annotator, ann.seconds) == ("Ann", "Bob", 12.5)
    assert (ann.regions[0].shape, ann.regions[0].label) == (BOX, "disc")
    assert [a.keyword_sets[0].keywords for a in (ann, bob)] == [{("day",), ("rain",)}, set()]
    assert (record.fields, record.link) == ({"site": "north"}, f"{project.address}?task={task}")
    assert dataset.classes == {"disc": 0}
    assert dataset.vocabularies == {"scene": (("day",), ("night",), ("rain",))}


def test_skips_drafts_and_predictions_are_nobodys_work(label_studio):
    project = label_studio.project()
    (task,) = project.add(
        {
            "data": {"image": project.image()},
            "annotations": [project.work(region(BOX), was_cancelled=True)],
            "predictions": [{"model_version": "m1", "result": [region(outline(), "p")]}],
        }
    )
    label_studio.api("POST", f"/api/tasks/{task}/drafts", {"result": [region(BOX)]})

    assert pull(project.address).images[0].annotations == ()
    (predicted,) = pull(project.address, predictions=True).images[0].annotations
    assert (predicted.annotator, predicted.regions[0].id) == ("m1", "p")


def test_a_persons_latest_annotation_counts(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(BOX)
    project.submit(task, project.work(region(outline(), "again")))

    dataset = pull(project.address)

    assert [r.id for _, r in dataset.images[0].regions()] == ["again"]
    assert "1 earlier annotation" in dataset.notes[0]


def test_unchecked_results_cost_one_region(label_studio):
    project = label_studio.project()
    (task,) = project.add({"data": {"image": project.image()}})
    broken = region(BOX, "bad") | {"from_name": "nowhere"}
    broken["value"]["x"] = "left"
    project.submit(task, project.work(broken, region(outline(), "fine")))

    result = annograde.score(project.address, workers=0)

    assert [r.quality is not None for _, r in result] == [False, True]
    assert [problem.where for problem in result.problems] == [f"{project.id}/scene.png, region bad"]


def test_finds_images_by_the_configuration(label_studio):
    project = label_studio.project(
        """<View><Image name="pages" valueList="$scans"/><Image name="hint" value="$image"/>
        <Labels name="label" toName="pages"><Label value="a" category="7"/></Labels>
        <Rectangle name="box" toName="pages"/></View>"""
    )
    shape = region(BOX) | {"to_name": "pages", "item_index": 1, "type": "rectangle"}
    del shape["value"]["rectanglelabels"]
    label = shape | {"from_name": "label", "type": "labels"}
    label["value"] = shape["value"] | {"labels": ["a"]}
    data = {"image": "s3://b/hint.png", "scans": ["s3://b/1.png", "s3://b/2.png"]}
    project.add({"data": data, "annotations": [project.work(shape, label)]})

    dataset = pull(project.address)

    found = [(i.name, [r.label for _, r in i.regions()]) for i in dataset.images]
    assert found == [("1.png", []), ("2.png", ["a"])]
    assert dataset.classes == {"a": 7}


def test_paging_misses_no_task_when_one_is_deleted_meanwhile(label_studio, monkeypatch):
    monkeypatch.setattr(_listing, "PAGE_TASKS", 2)
    project = label_studio.project()
    ids = project.add(*({"data": {"image": f"s3://b/{i}.png"}} for i in range(8)))

    def delete_first(stage, done, total):
        if done == 2:
            label_studio.api("DELETE", f"/api/tasks/{ids[0]}/")

    dataset = LabelStudioProject(project.address, ReadOptions()).pull(delete_first)

    assert [record.name for record in dataset.images] == [f"{i}.png" for i in range(8)]


def test_a_tab_limits_the_run(label_studio, monkeypatch):
    monkeypatch.setattr(_listing, "PAGE_TASKS", 2)
    project = label_studio.project()
    batches = ["a%20b", "a b", "a%20b", "c", "c"]
    project.add(
        *({"data": {"image": f"s3://b/{i}.png", "batch": b}} for i, b in enumerate(batches))
    )
    test = {"filter": "filter:tasks:data.batch", "operator": "equal", "type": "String"}
    filters = {"conjunction": "or", "items": [test | {"value": v} for v in ("a%20b", "c")]}
    body = {"project": project.id, "data": {"title": "Some", "filters": filters}}
    tab = label_studio.api("POST", "/api/dm/views/", body)["id"]

    dataset = pull(f"{project.address}?tab={tab}&task=1")

    assert [record.name for record in dataset.images] == ["0.png", "2.png", "3.png", "4.png"]
    with pytest.raises(InputError, match="has no tab 99999"):
        pull(f"{project.address}?tab=99999")


def test_an_empty_project_has_no_images(label_studio):
    assert pull(label_studio.project().address).images == ()


def test_refuses_an_accept_choice_that_is_not_declared(label_studio):
    with pytest.raises(InputError, match="no choice named 'okay'"):
        pull(label_studio.project().address, accept_choice="okay")


@pytest.mark.parametrize(
    ("address", "token", "message"),
    [
        pytest.param("{url}/projects/1", "f" * 40, "refused the token", id="wrong token"),
        pytest.param("{url}/projects/1", "", "LABEL_STUDIO_API_KEY is not set", id="no token"),
        pytest.param("{url}/projects/99999", None, "no such project", id="no project"),
        pytest.param("{down}/projects/1", None, "cannot be reached", id="server down"),
    ],
)
def test_a_failure_is_one_line(label_studio, monkeypatch, address, token, message):
    if token is not None:
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    down = f"http://127.0.0.1:{free_port()}"

    done = annograde_command("inspect", address.format(url=label_studio.url, down=down))

    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert message in line
    assert not token or token not in line
