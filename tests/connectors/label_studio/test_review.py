"""What a reviewer is shown: our prediction, and the tabs."""

import pytest

import annograde
from annograde.connectors import open_source
from annograde.core import Box, ReadOptions
from support.browser import chromium_page
from support.label_studio import (
    ASTRAY,
    CONFIG,
    GOOD,
    REVIEW_TAB,
    choices,
    open_task,
    ours,
    png,
    region,
)
from support.processes import wait_for
from support.scenes import outline, scene
from support.web import proxy

BESIDE = Box(230, 150, 60, 60)
UNUSABLE = region(BESIDE, "broken") | {"value": {"x": "left", "rectanglelabels": ["disc"]}}


def push(project, **options):
    return annograde.score(project.address, push=True, workers=0, **options).pushed


def with_a_missed_object(project, drawn, *others, data=None):
    """A task on which Ann and Bob have `drawn` an object, and Cy only the `others`."""
    works = [
        *(project.work(*drawn, by=name) for name in ("Ann", "Bob")),
        project.work(*others, by="Cy"),
    ]
    return project.add({"data": data or {"image": project.image()}, "annotations": works})[0]


def test_the_prediction_marks_each_flag_and_goes_with_the_last(label_studio):
    project = label_studio.project()
    drawn = [region(GOOD, "a"), region(ASTRAY, "b"), region(BESIDE, "c")]
    (task,) = project.add(
        {"data": {"image": project.image()}, "annotations": [project.work(*drawn)]}
    )

    push(project)

    marks = {mark["type"]: mark for mark in project.marks(task)}
    assert len(project.marks(task)) == 2
    for flagged in drawn[1:]:
        assert marks[flagged["type"]]["value"] == flagged["value"]
        assert f"({flagged['id']}) by Ann" in marks[flagged["type"]]["meta"]["text"][0]
    project.edit(task, *drawn[:2])
    push(project)
    assert [mark["value"] for mark in project.marks(task)] == [drawn[1]["value"]]
    project.edit(task, drawn[0])
    push(project)
    assert (project.marks(task), project.tasks()[task]["total_predictions"]) == (None, 0)


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ('<PolygonLabels name="outline" toName="img">{}</PolygonLabels>', ["polygonlabels"]),
        (
            '<Polygon name="outline" toName="img"/><Labels name="l" toName="img">{}</Labels>',
            ["polygon", "labels"],
        ),
    ],
    ids=["one tag", "two tags"],
)
def test_a_missing_object_is_marked_on_its_image_with_the_projects_tools(
    label_studio, controls, expected
):
    labelled = controls.format('<Label value="disc"/>')
    project = label_studio.project(f'<View><Image name="img" valueList="$pages"/>{labelled}</View>')
    data = {
        "pages": [project.image("1.png", png(scene()[::-1, ::-1] // 2)), project.image("2.png")]
    }
    task = with_a_missed_object(project, [region(GOOD) | {"item_index": 1}], data=data)

    push(project)

    marks = project.marks(task)
    assert [mark["type"] for mark in marks] == expected
    assert {(mark["id"], mark["item_index"]) for mark in marks} == {(marks[0]["id"], 1)}
    assert marks[-1]["value"][expected[-1]] == ["disc"]
    assert marks[0]["meta"]["text"][0].startswith("missing disc at centre")
    assert marks[0]["value"]["points"][0][0] == pytest.approx(
        min(x for x, _ in region(GOOD)["value"]["points"])
    )


def test_it_is_no_pre_annotation_and_nobodys_work(label_studio):
    project = label_studio.project(maximum_annotations=2)
    (task,) = project.add_drawn(ASTRAY)
    predicted = {"model_version": "m", "result": [region(ASTRAY)]}
    (bare,) = project.add({"data": {"image": project.image()}})
    label_studio.api("POST", "/api/predictions/", {"task": bare, **predicted})

    push(project)

    assert label_studio.api("GET", f"/api/projects/{project.id}/")["model_version"] == ""
    offered = label_studio.api("GET", f"/api/projects/{project.id}/next/")
    assert (offered["id"], offered["predictions"], bool(project.marks(task))) == (task, [], True)
    records = open_source(project.address, ReadOptions(predictions=True)).pull().images
    assert [[work.annotator for work in record.annotations] for record in records] == [[], ["m"]]
    label_studio.api("PATCH", f"/api/projects/{project.id}/", {"model_version": "annograde"})
    assert "pre-annotates" in push(project).notes[-1]
    assert project.marks(task) is None
    label_studio.api("PATCH", f"/api/projects/{project.id}/", {"model_version": "m"})
    push(project, predictions=True)
    assert (project.in_review(), project.marks(bare)) == ([bare], None)
    annograde.clean(project.address)
    assert len(project.tasks()[bare]["predictions"]) == 1
    assert label_studio.api("GET", f"/api/projects/{project.id}/")["model_version"] == "m"


def test_a_refused_prediction_does_not_cost_the_scores(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)

    with proxy(label_studio.url) as relay:
        relay.answer = lambda r: (400, {}, b"") if "/predictions" in r.path else relay.forward(r)
        report = annograde.score(f"{relay.url}/projects/{project.id}", push=True, workers=0).pushed

    assert [problem.where for problem in report.problems] == [f"task {task}"]
    assert project.in_review() == [task]


def test_the_tab_sorts_by_what_is_still_to_do(label_studio):
    project = label_studio.project(CONFIG.replace('"review"', '"review" perRegion="true"'))
    data, loose = {"image": project.image()}, region(outline(grow=1.6))
    astray, mixed, unreadable = project.add(
        {"data": data, "annotations": [project.work(region(ASTRAY))]},
        {"data": data, "annotations": [project.work(UNUSABLE, loose)]},
        {"data": {"image": data["image"] + "x"}, "annotations": [project.work(loose)]},
    )
    push(project, accept_choice="fine")
    assert set(project.in_review()[:2]) == {mixed, unreadable}

    project.edit(mixed, UNUSABLE, choices("fine", name="review") | {"id": "broken"}, loose)
    push(project)

    assert project.in_review() == [unreadable, astray, mixed]


def test_clean_leaves_no_column_after_an_edit(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)
    columns = project.columns()
    push(project)
    project.edit(task, region(GOOD))

    annograde.clean(project.address)

    assert project.columns() == columns


def test_a_file_that_came_before_the_configuration_keeps_its_key(label_studio):
    project = label_studio.project("<View></View>")
    path = f"/api/projects/{project.id}/"
    label_studio.api("POST", f"{path}import", files={"file": ("a.png", png())})
    label_studio.api("PATCH", path, {"label_config": CONFIG})
    (task,) = project.tasks()
    project.submit(task, project.work(region(ASTRAY)))

    push(project)
    assert ours(project.tasks()[task])["ag_flagged"] == 1
    annograde.clean(project.address)

    label_studio.api("POST", f"{path}summary/reset/", {})
    assert label_studio.api("GET", f"{path}summary/")["all_data_columns"] == {"$undefined$": 1}


def test_a_review_in_the_browser(label_studio):
    project = label_studio.project()
    task = with_a_missed_object(project, [region(GOOD)], region(BESIDE, "junk"))
    push(project, accept_choice="fine")
    notes = [mark["meta"]["text"][0] for mark in project.marks(task)]
    assert ["(junk) by Cy" in notes[0], notes[1].startswith("missing disc")] == [True, True]

    with chromium_page() as page:
        label_studio.log_in(page)
        page.goto(project.address)
        thumbnail = page.locator(".lsf-table-row img").first.bounding_box()
        assert thumbnail["x"] + thumbnail["width"] < page.viewport_size["width"]

        page.get_by_text(REVIEW_TAB).click()
        page.locator(".lsf-tabs-dm__item_active .lsf-tabs-dm__item-right button").click()
        page.get_by_text("Rename").click()
        page.get_by_label("Tab name").fill("To do")
        page.get_by_label("Tab name").press("Enter")
        wait_for(lambda: "To do" in project.tabs())

        open_task(page, project, task)
        page.get_by_text("Looks fine").click()
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            page.get_by_role("button", name="submit").click()
        page.get_by_text("annograde", exact=True).click()
        for row, note in enumerate(notes):
            page.locator(".lsf-outliner-item").nth(row).click()
            page.get_by_text(note).last.wait_for()

    push(project)
    assert (list(project.tabs()), project.marks(task)) == (["Default", "To do"], None)
    renamed = label_studio.api("GET", f"/api/dm/views/{project.tabs()['To do']}/")["data"]
    copy = {"project": project.id, "data": renamed | {"title": "My copy"}}
    label_studio.api("POST", "/api/dm/views/", copy)
    annograde.clean(project.address)
    assert project.tabs().keys() - {"Default"} == {"My copy"}
