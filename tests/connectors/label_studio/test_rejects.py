"""Rejects of a live project, imported into a new one."""

import json

import annograde
from annograde.connectors import open_source
from annograde.connectors.label_studio import _rejects
from annograde.core import Box, ReadOptions
from support.browser import chromium_page
from support.label_studio import ASTRAY, GOOD, choices, open_task, png, region

CONFIG = """<View>
  <Image name="img" value="$image"/>
  <PolygonLabels name="outline" toName="img">
    <Label value="disc"/><Label value="never drawn"/>
  </PolygonLabels>
  <Choices name="scene" toName="img"><Choice value="day"/><Choice value="night"/></Choices>
  <Choices name="state" toName="img" perRegion="true">
    <Choice value="whole"/><Choice value="cut"/>
  </Choices>
  <TextArea name="remark" toName="img" perRegion="true"/>
  <Choices name="check" toName="img" perRegion="true"><Choice value="OK"/></Choices>
</View>"""


def about(drawn, name, kind, **value):
    shape = {key: drawn["value"][key] for key in drawn["value"] if not key.endswith("labels")}
    return drawn | {"from_name": name, "type": kind, "value": shape | value}


def uploaded(label_studio):
    project = label_studio.project(CONFIG)
    label_studio.api("POST", f"/api/projects/{project.id}/import", files={"f": ("a 1.png", png())})
    (task,) = project.tasks()
    astray, passed = region(ASTRAY, "astray"), region(Box(5, 5, 9, 9), "passed")
    answers = [
        about(astray, "state", "choices", choices=["cut"]),
        about(astray, "remark", "textarea", text=["hard to see"]),
        about(passed, "check", "choices", choices=["OK"]),
    ]
    project.submit(task, project.work(astray, passed, *answers, choices("day")))
    project.submit(task, project.work(region(GOOD), choices("day"), by="Bob"))
    return project


def send_back(project, out):
    options = {"min_quality": 0.5, "accept_choice": "ok", "workers": 0}
    annograde.export(project.address, format="label-studio", out=out, **options)
    return json.loads((out / "tasks.json").read_text())


def test_they_hold_all_that_is_needed_and_outlive_their_project(label_studio, tmp_path):
    project = uploaded(label_studio)
    tasks = send_back(project, tmp_path)
    label_studio.api("DELETE", f"/api/projects/{project.id}/")
    redo = label_studio.project((tmp_path / "config.xml").read_text())
    (task,) = redo.add(*tasks)

    with chromium_page() as page:
        label_studio.log_in(page)
        open_task(page, redo, task)
        page.get_by_text("Owner").or_(page.get_by_text("owner@example.com")).last.click()
        page.get_by_text("night").click()
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            page.get_by_role("button", name="submit").click()

    dataset = open_source(redo.address, ReadOptions()).pull()
    (record,) = dataset.images
    ann, bob = record.annotations
    astray, passed = ann.regions
    assert (record.name, record.fetch()) == ("a_1.png", png())
    assert (ann.annotator, bob.annotator) == ("Ann", "Bob")
    assert ann.keyword_sets[0].keywords == {("day",), ("night",)}
    assert list(dataset.classes) == ["disc", "never drawn"]
    assert astray.attributes == {"state": ["cut"], "remark": ["hard to see"]}
    assert (astray.accepted, passed.accepted) == (False, True)
    assert '"whole"' in (tmp_path / "config.xml").read_text()


def test_uploads_that_are_too_large_to_embed_point_at_their_copies(
    label_studio, tmp_path, monkeypatch
):
    monkeypatch.setattr(_rejects, "MOST_EMBEDDED_BYTES", len(png()) - 1)

    (task,) = send_back(uploaded(label_studio), tmp_path)

    assert task["data"]["image"] == "/data/local-files/?d=images/a_1.png"
    assert (tmp_path / "images" / "a_1.png").read_bytes() == png()
