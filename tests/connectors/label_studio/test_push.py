"""Writing to the real server, and cleaning up."""

import json

import pytest

import annograde
from annograde._engine.run import run, to_push
from annograde._engine.settings import ScoreSettings
from annograde.connectors.label_studio import LabelStudioProject
from annograde.core import ReadOptions
from support.label_studio import ASTRAY, GOOD, REVIEW_TAB, choices, ours, region
from support.scenes import outline
from support.web import proxy


def push(project, **options):
    return annograde.score(project.address, push=True, workers=0, **options).pushed


def patches(site):
    return [
        request
        for request in site.requests
        if request.method == "PATCH" and "/tasks/" in request.path
    ]


@pytest.fixture
def relay(label_studio):
    with proxy(label_studio.url) as site:
        yield site


def push_through(relay, project):
    return annograde.score(f"{relay.url}/projects/{project.id}", push=True, workers=0).pushed


def test_stores_the_documented_format(label_studio):
    project = label_studio.project()
    work = project.work(region(GOOD, "a"), region(ASTRAY, "b"))
    (task_id,) = project.add({"data": {"image": project.image()}, "annotations": [work]})

    result = annograde.score(project.address, push=True, workers=0)

    task = project.tasks()[task_id]
    good, bad = result.images[0].regions
    assert ours(task) == {
        "ag_quality_min": round(bad.quality, 3),
        "ag_quality_mean": round((good.quality + bad.quality) / 2, 3),
        "ag_flagged": 1,
        "ag_priority": pytest.approx(bad.confidence, abs=0.02),
        "ag_worst": f"{bad.reason}: disc at right (b) by Ann",
    }
    details = task["meta"]["ag_results"]
    assert details.keys() == {"version", "fingerprint", "settings", "regions"}
    assert details["version"] == 2
    assert details["regions"][1] == {
        "annotation": task["annotations"][0]["id"],
        "region": "b",
        "ag_grade": bad.grade,
        "ag_reason": bad.reason,
    } | {f"ag_{name}": round(score, 3) for name, score in bad.scores.items()}


def test_changes_nothing_else_and_clean_restores_the_project(label_studio):
    project = label_studio.project()
    theirs = {"ag_zone": "wheat", "big": 2**70 + 1, "none": None, "deep": {"a": [1.5, "é"]}}
    data = {"image": project.image(), **theirs}
    (task, _) = project.add(
        {"data": data, "meta": {"batch": 3}, "annotations": [project.work(region(ASTRAY))]},
        {"data": data},
    )
    annotation = project.tasks()[task]["annotations"][0]["id"]
    draft = {"result": [region(GOOD)]}
    label_studio.api("POST", f"/api/tasks/{task}/annotations/{annotation}/drafts", draft)
    before = project.stored()
    columns = project.columns()

    assert push(project).written == 1

    pushed = project.stored()
    assert pushed[task]["data"] == data | ours(pushed[task]) | theirs
    assert pushed[task]["data"]["ag_flagged"] == 1
    bare = {"data": data, "meta": {"batch": 3}, "predictions": [], "total_predictions": 0}
    assert pushed[task] | bare == before[task]
    assert list(project.tabs()) == ["Default", REVIEW_TAB]

    report = annograde.clean(f"{project.address}?tab={project.tabs()[REVIEW_TAB]}")

    assert (report.written, report.unchanged) == (1, 1)
    assert project.stored() == before
    assert project.tabs() == {}
    assert project.columns() == columns


def test_writes_worst_first_and_a_second_push_writes_nothing(label_studio, relay):
    project = label_studio.project()
    good, loose, astray = project.add_drawn(GOOD, outline(grow=1.6), ASTRAY)
    first, worst_first = annograde.score(project.address, workers=0).regions, [astray, loose]

    assert push_through(relay, project).written == 3

    assert [int(r.path.split("/")[3]) for r in patches(relay)] == [*worst_first, good]
    assert project.in_review() == worst_first
    relay.requests.clear()
    again = push_through(relay, project)
    assert (again.written, again.unchanged) == (0, 3)
    assert {request.method for request in relay.requests} == {"GET"}
    assert annograde.score(project.address, workers=0).regions.equals(first)


def test_a_task_leaves_the_tab_once_corrected_accepted_or_deleted(label_studio):
    project = label_studio.project()
    ids = edited, redrawn, accepted, deleted, left = project.add_drawn(*[ASTRAY] * 5)
    push(project, accept_choice="Looks fine")
    assert sorted(project.in_review()) == ids
    annotation = {i: task["annotations"][0]["id"] for i, task in project.tasks().items()}

    label_studio.api("PATCH", f"/api/annotations/{annotation[edited]}/", {"result": [region(GOOD)]})
    project.submit(redrawn, project.work(region(GOOD)))
    project.submit(accepted, project.work(choices("fine", name="review"), by="Rae"))
    label_studio.api("DELETE", f"/api/annotations/{annotation[deleted]}/")

    assert push(project, accept_choice="Looks fine").written == 4
    tasks = project.tasks()
    assert project.in_review() == [left]
    assert (ours(tasks[deleted]), tasks[deleted]["meta"]) == ({}, {})
    assert ours(tasks[accepted]).keys() == {"ag_quality_min", "ag_quality_mean", "ag_flagged"}


def test_pushing_agreement_keeps_the_scores(label_studio):
    project = label_studio.project()
    work = [
        project.work(region(GOOD), choices("day", "rain")),
        project.work(region(GOOD), choices("day"), by="Bob"),
    ]
    (task,) = project.add({"data": {"image": project.image()}, "annotations": work})

    annograde.agree(project.address, push=True)

    agreed = ours(project.tasks()[task])
    assert agreed.keys() == {"ag_agreement", "ag_invalid_share"}
    assert agreed["ag_invalid_share"] == 0.5
    assert list(project.tasks(view=project.tabs()["Disagreement (annograde)"])) == [task]
    push(project)
    scored = project.stored()
    assert agreed.items() < ours(scored[task]).items()
    assert annograde.agree(project.address, push=True).pushed.written == 0
    assert project.stored() == scored


def test_a_task_with_several_images_shows_its_worst(label_studio):
    project = label_studio.project(
        """<View><Image name="img" valueList="$images"/>
        <PolygonLabels name="outline" toName="img"><Label value="disc"/></PolygonLabels></View>"""
    )
    drawn = [region(GOOD, "a") | {"item_index": 0}, region(ASTRAY, "b") | {"item_index": 1}]
    data = {"images": [project.image("1.png"), project.image("2.png")]}
    (task,) = project.add({"data": data, "annotations": [project.work(*drawn)]})

    good, bad = (r.quality for _, r in annograde.score(project.address, push=True, workers=0))

    fields = ours(project.tasks()[task])
    assert fields["ag_quality_min"] == round(bad, 3)
    assert fields["ag_quality_mean"] == round((good + bad) / 2, 3)


def test_an_image_that_goes_missing_keeps_its_scores(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(GOOD)
    push(project)
    before = project.stored()
    (label_studio.files / str(project.id) / "scene.png").unlink()

    result = annograde.score(project.address, push=True, workers=0)

    assert "HTTP 404" in result.problems[0].what
    assert project.stored() == before
    assert "ag_quality_min" in before[task]["data"]


def test_respects_what_happened_between_pull_and_push(label_studio):
    project = label_studio.project()
    renamed, edited, joined, gone = project.add_drawn(*[ASTRAY] * 4)
    source, settings = LabelStudioProject(project.address, ReadOptions()), ScoreSettings(workers=0)
    images = run(source.pull(), settings).images
    tasks = project.tasks()
    label_studio.api("PATCH", f"/api/tasks/{renamed}/", {"data": tasks[renamed]["data"] | {"n": 1}})
    annotation = tasks[edited]["annotations"][0]["id"]
    label_studio.api("PATCH", f"/api/annotations/{annotation}/", {"result": [region(GOOD)]})
    project.submit(joined, project.work(region(GOOD), by="Bob"))
    label_studio.api("DELETE", f"/api/tasks/{gone}/")

    report = source.push(to_push(images, settings))

    tasks = project.tasks()
    assert tasks[renamed]["data"]["n"] == 1
    assert [bool(ours(tasks[i])) for i in (renamed, edited, joined)] == [True, False, True]
    assert "2 tasks changed meanwhile" in report.notes[-1]
    standing = source.standing([renamed, edited, joined], to_push([], settings).region_fields)
    assert [task for task, its in standing.items() if not its.current] == [edited, joined]


def test_repairs_the_counters_of_an_annotation_that_raced_our_write(label_studio, relay):
    project = label_studio.project(maximum_annotations=2)
    (task,) = project.add_drawn(GOOD)

    def race(request):
        """The server saves the row as it was before Bob's submission."""
        if request.method == "PATCH" and len(patches(relay)) == 1:
            project.submit(task, project.work(region(GOOD), by="Bob"))
            stale = {"total_annotations": 1, "is_labeled": False}
            request.body = json.dumps(json.loads(request.body) | stale).encode()
        return relay.forward(request)

    relay.answer = race
    push_through(relay, project)

    stored = project.tasks()[task]
    assert (stored["total_annotations"], stored["is_labeled"]) == (2, True)
    assert "ag_quality_min" in stored["data"]


def test_writes_again_what_a_late_update_undid(label_studio, relay):
    project = label_studio.project()
    first, second, third = project.add_drawn(ASTRAY, GOOD, GOOD)
    bare = project.tasks()[first]

    def undo_first(request):
        if request.method == "PATCH" and f"/{third}/" in request.path:
            label_studio.api("PATCH", f"/api/tasks/{first}/", {"data": bare["data"], "meta": {}})
        return relay.forward(request)

    relay.answer = undo_first

    assert push_through(relay, project).written == 3
    assert all(ours(project.tasks()[task]) for task in (first, second, third))
    assert len(patches(relay)) == 4


def test_a_task_that_cannot_be_written_does_not_end_the_push(label_studio, relay):
    project = label_studio.project()
    refused, ignored, fine = project.add_drawn(GOOD, GOOD, GOOD)

    def obstruct(request):
        if request.method == "PATCH" and f"/{fine}/" not in request.path:
            status = 400 if f"/{refused}/" in request.path else 200
            return status, {"Content-Type": "application/json"}, b"{}"
        return relay.forward(request)

    relay.answer = obstruct
    report = push_through(relay, project)

    assert report.written == 1
    assert [problem.where for problem in report.problems] == [f"task {refused}", f"task {ignored}"]
    assert ours(project.tasks()[fine])
