"""`format_1.json` holds the tasks and tabs of a project as release 0.2.0 pushed them."""

import json
from pathlib import Path

import pytest

import annograde
from annograde.connectors import open_source
from annograde.connectors.label_studio import LabelStudioProject
from annograde.connectors.label_studio._stored import fingerprint
from annograde.core import ReadOptions
from support.label_studio import REVIEW_TAB, ours

SAMPLE = Path(__file__).with_name("format_1.json")


@pytest.fixture
def pushed(label_studio):
    """The sample on the server, and its tasks' ids. The review tab has been renamed."""
    project, sample = label_studio.project(), json.loads(SAMPLE.read_text())
    folder = project.image().removesuffix("scene.png")
    for task in sample["tasks"]:
        task["data"]["image"] = folder + task["data"]["image"].rpartition("/")[2]
        for work, name in zip(task["annotations"], ("Ann", "Bob"), strict=False):
            work["completed_by"] = label_studio.user(name)
    for tab in sample["tabs"]:
        tab["title"] = tab["title"].replace(REVIEW_TAB, "To do")
        label_studio.api("POST", "/api/dm/views/", {"project": project.id, "data": tab})
    return project, project.add(*sample["tasks"])


def test_is_read_as_if_nothing_had_been_pushed(tmp_path):
    (tmp_path / "tasks.json").write_text(json.dumps(json.loads(SAMPLE.read_text())["tasks"]))
    records = open_source(tmp_path / "tasks.json", ReadOptions(accept_choice="fine")).pull().images

    accepted = [[region.accepted for _, region in record.regions()] for record in records]
    assert accepted == [[False, False], [False, False], [True], [False]]
    assert {key for record in records for key in record.fields} == {"site"}


def test_its_fingerprints_still_hold(label_studio):
    source = LabelStudioProject(label_studio.project().address, ReadOptions(accept_choice="fine"))
    for task in json.loads(SAMPLE.read_text())["tasks"]:
        now = fingerprint(source._snapshot({"id": 1, **task}))
        assert now == task["meta"]["ag_results"]["fingerprint"]


def test_is_replaced(pushed):
    project, (astray, _, _, unreadable) = pushed

    report = annograde.score(project.address, push=True, workers=0, accept_choice="fine").pushed

    assert report.written == 4
    assert {task["meta"]["ag_results"]["version"] for task in project.tasks().values()} == {2}
    assert list(project.tabs()) == ["Default", "To do"]
    assert report.notes[0].startswith("To do: ")
    assert list(project.tasks(view=project.tabs()["To do"])) == [unreadable, astray]
    assert project.marks(astray)
    annograde.clean(project.address)
    assert project.tabs() == {}


def test_is_cleaned(pushed):
    project, _ = pushed

    assert annograde.clean(project.address).written == 4

    tasks = project.tasks().values()
    assert [(ours(task), task["meta"]) for task in tasks] == [({}, {"batch": 3}), *[({}, {})] * 3]
    assert project.tabs() == {}
    assert not any(column.startswith("ag_") for column in project.columns())
