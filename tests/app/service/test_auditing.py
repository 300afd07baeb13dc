"""`serve --audit`, with the real encoder."""

import numpy as np

from annograde._service import learner
from support.label_studio import choices, ours, png
from support.processes import wait_for
from support.service import in_thread
from support.shapes import CLASSES, shapes

CONFIG = """<View>
  <Image name="img" value="$image"/>
  <Choices name="scene" toName="img">
    <Choice value="disc"/><Choice value="square"/><Choice value="triangle"/>
  </Choices>
  <Choices name="review" toName="img"><Choice value="fine"/></Choices>
</View>"""


def test_learns_as_the_project_grows_and_judges_new_work_by_that(label_studio, monkeypatch):
    monkeypatch.setattr(learner, "LEAST_REST_SECONDS", 0.1)
    monkeypatch.setattr(learner, "REST_FACTOR", 0)
    project, events = label_studio.project(CONFIG), []

    def task(seed, *, wrong=False):
        image = project.image(f"{seed}.png", png(np.asarray(shapes(seed, [seed % 3] * 3)[0])))
        work = project.work(choices(CLASSES[(seed + wrong) % 3]))
        return {"data": {"image": image}, "annotations": [work]}

    def flagged():
        return [number for number, its in project.tasks().items() if ours(its).get("ag_flagged")]

    early, *_ = project.add(task(0, wrong=True), *map(task, range(1, 4)))
    with in_thread(project.address, audit=True, accept_choice="fine", hook=events.append):
        assert flagged() == []
        project.add(*map(task, range(4, 48)))
        wait_for(lambda: flagged() == [early], 300, "what the grown project teaches")

        monkeypatch.setattr(learner.Learner, "_learn", lambda self: None)
        right, late = project.add(task(49), task(51, wrong=True))
        wait_for(lambda: flagged() == [early, late], what="the new work's finding")
        assert sorted(project.in_review()) == [early, late]
        assert ours(project.tasks()[late])["ag_worst"] == "square by Ann: looks like disc"
        assert [mark["value"] for mark in project.marks(late)] == [{"choices": ["disc"]}]

        project.submit(late, project.work(choices("fine", name="review"), by="Rae"))
        wait_for(lambda: project.in_review() == [early], what="the verdict")

    assert (ours(project.tasks()[right]), project.marks(late)) == ({}, None)
    assert {(e["task"], e["findings"][0]["suggested_label"]) for e in events} == {
        (early, "disc"),
        (late, "disc"),
    }
