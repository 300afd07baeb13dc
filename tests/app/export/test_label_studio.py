import json

import annograde
from support.files import written_ids
from support.label_studio import ASTRAY, GOOD, region


def test_a_live_project_gives_a_training_set_and_takes_its_rejects_back(label_studio, tmp_path):
    project = label_studio.project()
    work = {
        "good.png": [project.work(region(GOOD))],
        "astray.png": [project.work(region(ASTRAY))],
        "empty.png": [project.work()],
        "skipped.png": [project.work(was_cancelled=True)],
        "unlabelled.png": [],
    }
    project.add(*({"data": {"image": project.image(n)}, "annotations": a} for n, a in work.items()))
    scores = annograde.score(project.address, workers=0)
    limit = scores.regions["quality"].mean()

    annograde.export(scores, format="coco", out=tmp_path / "set", min_quality=limit)
    assert written_ids(tmp_path / "set") == {
        f"{project.id}/good.png": [1],
        f"{project.id}/empty.png": [],
    }

    annograde.export(
        project.address, format="label-studio", out=tmp_path, min_quality=limit, workers=0
    )
    redo = label_studio.project((tmp_path / "config.xml").read_text())
    redo.add(*json.loads((tmp_path / "tasks.json").read_text()))
    again = annograde.score(redo.address, workers=0).regions
    assert again["image"].tolist() == [f"{project.id}/astray.png"]
    assert again["quality"].tolist() == [scores.regions["quality"].min()]
