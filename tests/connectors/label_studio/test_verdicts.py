"""What a reviewer's choice accepts, and whose work counts, on the real server."""

import pytest

import annograde
from annograde.connectors import open_source
from annograde.core import Box, ReadOptions
from support.label_studio import ASTRAY, GOOD, choices, ours, region

FINE = choices("fine", name="review")
JUNK = Box(230, 150, 60, 60)


def push(project, **options):
    return annograde.score(project.address, push=True, workers=0, **options)


def pull(source, **options):
    return open_source(source, ReadOptions(**options)).pull()


def accepted(project):
    (record,) = pull(project.address, accept_choice="fine").images
    return {region.id: region.accepted for _, region in record.regions()}, record.accepted


@pytest.mark.parametrize("apart", [True, False], ids=["a bare verdict", "ticked on the work"])
def test_a_verdict_covers_only_the_work_that_it_saw(label_studio, apart):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)
    ticked = [] if apart else [FINE]
    project.edit(task, region(ASTRAY), *ticked)
    if apart:
        project.submit(task, project.work(FINE, by="Rae"))
    push(project, accept_choice="fine")
    assert (project.in_review(), accepted(project)) == ([], ({"r1": True}, True))

    project.edit(task, region(JUNK, "junk"), region(ASTRAY), *ticked)

    assert accepted(project) == ({"junk": False, "r1": True}, False)
    push(project)
    assert "(junk)" in ours(project.tasks()[task])["ag_worst"]
    assert push(project).pushed.written == 0
    project.edit(task, region(JUNK, "r1"), *ticked)
    assert accepted(project) == ({"r1": False}, False)
    project.submit(task, project.work(FINE, by="Rae"))
    assert accepted(project) == ({"r1": True}, True)


def test_that_holds_with_no_push_in_between(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)

    project.edit(task, region(ASTRAY), FINE, region(JUNK, "junk"))
    project.submit(task, project.work(region(JUNK, "later"), by="Bob"))

    assert accepted(project) == ({"r1": True, "junk": False, "later": False}, False)


def test_the_project_and_its_export_remember_the_choice(label_studio, tmp_path):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)
    push(project, accept_choice="Looks fine")
    project.submit(task, project.work(FINE, by="Rae"))
    (tmp_path / "export.json").write_bytes(project.export())

    for source in (project.address, tmp_path / "export.json"):
        (work,) = pull(source).images[0].annotations
        assert work.regions[0].accepted
    assert (
        annograde.export(
            project.address, format="coco", min_quality=0.5, dry_run=True, workers=0
        ).regions_kept
        == 1
    )
    push(project, accept_choice="")
    assert len(pull(project.address).images[0].annotations) == 2


def test_an_answer_under_the_login_that_drew_leaves_the_regions(label_studio):
    project = label_studio.project()
    work = project.work(region(GOOD), choices("day"))
    (task,) = project.add({"data": {"image": project.image()}, "annotations": [work]})
    project.submit(task, project.work(FINE))
    project.submit(task, project.work(choices("rain")))

    (work,) = pull(project.address).images[0].annotations

    assert [region.id for region in work.regions] == ["r1"]
    assert {s.question: s.keywords for s in work.keyword_sets} == {
        "review": {("fine",)},
        "scene": {("rain",)},
    }


def test_an_image_without_regions_can_be_accepted(label_studio):
    project = label_studio.project()
    copies = [{"image": project.image(name)} for name in ("a.png", "b.png")]
    _, copy = project.add(*({"data": data, "annotations": [project.work()]} for data in copies))
    push(project, accept_choice="fine")
    assert project.in_review() == [copy]
    assert "identical to" in ours(project.tasks()[copy])["ag_worst"]

    project.submit(copy, project.work(FINE, by="Rae"))
    push(project)

    assert (project.in_review(), push(project).pushed.written) == ([], 0)


def test_annotations_that_were_imported_with_no_author_all_count(label_studio, tmp_path):
    project = label_studio.project()
    works = [{"result": [region(GOOD, name)]} for name in "abc"]
    (task,) = project.add({"data": {"image": project.image()}, "annotations": works})
    project.edit(task, region(GOOD, "edited"))
    (tmp_path / "export.json").write_bytes(project.export())
    (tmp_path / "export.csv").write_bytes(project.export("CSV"))

    for source in (project.address, tmp_path / "export.json", tmp_path / "export.csv"):
        (record,) = pull(source).images
        assert [work.annotator[-10:] for work in record.annotations] == [
            f"(import {seat})" for seat in (1, 2, 3)
        ]
