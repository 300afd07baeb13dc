"""The service stores what `score --push` would."""

import annograde
from annograde._service import learner
from annograde.core import Box
from support.datasets import grown, scattered
from support.label_studio import GOOD, choices, ours, png, region
from support.processes import wait_for
from support.service import in_thread


def test_with_keywords_and_regions(label_studio):
    project = label_studio.project()
    data = {"image": project.image()}
    answers = {"Ann": choices("day"), "Bob": choices("day", "rain")}
    keywords, both = project.add(
        {"data": data, "annotations": [project.work(a, by=n) for n, a in answers.items()]},
        {
            "data": data,
            "annotations": [project.work(a, region(GOOD), by=n) for n, a in answers.items()],
        },
    )
    with in_thread(project.address):
        served = {task: ours(stored) for task, stored in project.tasks().items()}
    assert served[keywords]["ag_agreement"] < served[both]["ag_agreement"] < 1
    assert "ag_invalid_share" in served[keywords]
    assert annograde.score(project.address, push=True, workers=0).pushed.written == 0


def test_baselines_come_from_the_project_and_follow_its_growth(label_studio, monkeypatch):
    monkeypatch.setattr(learner, "LEAST_REST_SECONDS", 0.1)
    monkeypatch.setattr(learner, "REST_FACTOR", 0)
    project = label_studio.project()

    def add(seeds):
        tasks = []
        for seed in seeds:
            pixels, boxes = scattered(seed, count=6)
            results = [region(Box(*grown(box, 6)), f"r{at}") for at, box in enumerate(boxes)]
            data = {"image": project.image(f"{seed}.png", png(pixels))}
            tasks.append({"data": data, "annotations": [project.work(*results)]})
        return project.add(*tasks)

    def flagged():
        return [ours(task).get("ag_flagged") for task in project.tasks().values()]

    add([0])
    with in_thread(project.address):
        assert flagged()[0] >= 5
        add(range(1, 18))
        expected = annograde.score(project.address, workers=0).per_image["flagged"].tolist()
        assert sum(expected) < 10
        wait_for(lambda: flagged() == expected, what="the project's baselines")
