"""One set with known errors, audited with the real encoder."""

import copy
import json
import shutil
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

import annograde
from annograde._audit import features
from annograde._audit.settings import with_audit
from annograde._engine.run import run
from annograde._engine.settings import ScoreSettings
from annograde._score.result import ScoreResult
from annograde.checks.learned import sample
from annograde.checks.learned.auditor import Auditor
from annograde.connectors import open_source
from annograde.core import Box, Polygon, ReadOptions, iou
from support.command import ANNOGRADE, annograde_command
from support.processes import running, wait_for
from support.shapes import CLASSES, SIDE, coco_of_shapes, saved, shapes

BOX = ["x", "y", "width", "height"]
KINDS = ["missing", "wrong_class", "misplaced", "no_object"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(autouse=True)
def shared_cache(own_cache, folder, monkeypatch):
    monkeypatch.setenv("ANNOGRADE_CACHE", str(folder / "cache"))


@pytest.fixture(scope="module")
def body(folder):
    body = coco_of_shapes(folder, range(1, 41))
    by_id = {a["id"]: a for a in body["annotations"]}
    del by_id[10]
    by_id[20]["category_id"] = (by_id[20]["category_id"] + 1) % 3
    by_id[30]["bbox"][0] += 8
    by_id[43] = {"id": 43, "image_id": 4, "category_id": 0, "bbox": shapes(4)[2]}
    x, y, width, height = by_id[50]["bbox"]
    by_id[50] |= {"iscrowd": 1, "bbox": [x - 8, y - 8, width + 16, height + 16]}
    by_id[60]["category_id"] = 3
    body["categories"].append({"id": 3, "name": "hexagon"})
    return body | {"annotations": list(by_id.values())}


@pytest.fixture(scope="module")
def audited(folder, body):
    """The run with its lessons, and its settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(folder / "cache"))
        settings = with_audit(ScoreSettings.of(workers=2), ongoing=True)
        done = run(pulled(body, folder / "boxes.json"), settings)
    shutil.copytree(folder / "cache", folder / "first cache")
    return done, settings


@pytest.fixture
def surveys(folder, audited, shared_cache, own_cache, monkeypatch):
    """A cache of the test's own, with half of the surveys and no verdict; and a count of those."""

    def query(statement):
        with closing(sqlite3.connect(own_cache / "features.sqlite")) as store, store:
            return store.execute(statement).fetchall()

    shutil.copytree(folder / "first cache", own_cache, dirs_exist_ok=True)
    monkeypatch.setenv("ANNOGRADE_CACHE", str(own_cache))
    large = "SELECT rowid FROM entries WHERE length(value) > 10000"
    query(f"DELETE FROM entries WHERE rowid IN ({large} LIMIT 20)")
    return lambda: len(query(large))


@pytest.fixture(scope="module")
def findings(audited):
    return ScoreResult.of(*audited).findings


@pytest.fixture
def jobs(monkeypatch):
    """All that this process asks the encoder for."""
    jobs, make = [], features.EncodingJob

    def noted(*parts):
        jobs.append(job := make(*parts))
        return job

    monkeypatch.setattr(features, "EncodingJob", noted)
    return jobs


def pulled(body, path):
    return open_source(saved(body, path), ReadOptions()).pull()


def flagged(findings):
    rows = findings[findings.flagged & findings.kind.isin(KINDS)]
    return sorted(zip(rows.image, rows.kind, strict=True))


def as_new_work(body, folder, audited):
    done, settings = audited
    judged = run(pulled(body, folder / "new.json"), settings, lessons=done.lessons)
    return ScoreResult.of(judged, settings)


def test_each_error_is_flagged_as_its_kind_and_nothing_else(findings):
    assert flagged(findings) == [(f"{seed}.png", kind) for seed, kind in enumerate(KINDS, 1)]


@pytest.mark.parametrize("seed", [1, 3])
def test_the_suggested_box_is_the_object(findings, seed):
    row = findings[findings.image == f"{seed}.png"].iloc[0]
    assert iou(Box(*row[BOX]), Box(*shapes(seed)[1][0][1])) > 0.7


@pytest.mark.parametrize("seed", [1, 2])
def test_the_suggested_class_is_right(findings, seed):
    row = findings[findings.image == f"{seed}.png"].iloc[0]
    assert row.suggested_label == CLASSES[shapes(seed)[1][0][0]]


def test_an_export_corrects_each_error_and_nothing_else(folder, body, audited, tmp_path):
    options = ("--format", "coco", "--out", tmp_path / "out", "--fix", "--workers", 0)
    done = annograde_command("export", saved(body, folder / "fix.json"), *options)
    assert done.returncode == 0, done.stderr
    assert "1 object not audited" in done.stdout
    made = json.loads((tmp_path / "out" / "manifest.json").read_text())["corrections"]
    assert [c["action"] for c in made] == ["added", "relabelled", "moved", "removed"]
    for seed, correction in enumerate(made[:3], 1):
        label, box = shapes(seed)[1][0]
        assert correction["after"]["label"] == CLASSES[label]
        assert iou(Box(*correction["after"]["box"]), Box(*box)) > 0.7


def test_a_rare_class_is_named_and_not_accused(audited, findings):
    assert "hexagon" not in set(findings.label.dropna())
    (note,) = [note for note in audited[0].dataset.notes if "hexagon" in note]
    assert note.startswith("1 object not audited")


def test_a_killed_run_resumes_and_finds_the_same_in_another_order(
    folder, body, findings, surveys, jobs, tmp_path
):
    source = saved(body | {"images": body["images"][::-1]}, folder / "reversed.json")
    with running([ANNOGRADE, "audit", source, "--workers", 1], tmp_path / "log") as first:
        wait_for(lambda: surveys() > 20, what="the first features")
        first.kill()
    left = len(body["images"]) - surveys()
    again = annograde.audit(source, workers=2).findings
    assert 0 < len(jobs) == left < 20
    order = ["image", "kind", "confidence"]
    pd.testing.assert_frame_equal(
        *(t[t.kind.isin(KINDS)].sort_values(order, ignore_index=True) for t in (again, findings))
    )


def test_a_cluster_that_loses_a_worker_gives_the_local_findings(folder, findings, surveys, cluster):
    progress = cluster.killing_a_worker_at("Examining images", 5)
    result = annograde.audit(folder / "boxes.json", scheduler=cluster.address, progress=progress)
    assert cluster.workers[0].wait(10) == -signal.SIGKILL
    assert (result.problems, surveys()) == ((), 40)
    pd.testing.assert_frame_equal(result.findings, findings, check_exact=True)


def test_verdicts_outlast_a_run_until_a_label_changes(folder, body, audited, jobs, monkeypatch):
    class LearnedAgainError(Exception):
        pass

    def learn(*_):
        raise LearnedAgainError

    def stop_near_the_end(stage, done, total):
        if (stage, done) == ("Examining images", total):
            raise KeyboardInterrupt

    judged, judge, source = [], Auditor.judge, folder / "boxes.json"
    monkeypatch.setattr(sample, "MOST_IMAGES", 24)  # The other 16 are judged one by one.
    with pytest.raises(KeyboardInterrupt):
        annograde.audit(source, workers=0, progress=stop_near_the_end)
    monkeypatch.setattr(Auditor, "judge", lambda *given: judged.append(1) or judge(*given))
    resumed = annograde.audit(source, workers=0).findings
    assert (len(judged), jobs) == (2, [])
    assert {(f"{seed}.png", kind) for seed, kind in enumerate(KINDS, 1)} <= set(flagged(resumed))

    monkeypatch.setattr(Auditor, "learn", learn)
    recalled = annograde.audit(source, workers=0).findings
    pd.testing.assert_frame_equal(recalled, resumed, check_exact=True)
    first, *others = body["annotations"]
    for edit in ({"category_id": (first["category_id"] + 1) % 3}, {"bbox": [9, 9, 20, 20]}):
        edited = saved(body | {"annotations": [first | edit, *others]}, folder / "edited.json")
        with pytest.raises(LearnedAgainError):
            annograde.audit(edited, workers=0)


def test_an_image_judged_alone_gets_the_findings_that_it_had(folder, body, audited, findings):
    part = body | {"images": body["images"][:4]}
    part["annotations"] = [a for a in body["annotations"] if a["image_id"] <= 4]
    alone = as_new_work(part, folder, audited).findings
    assert flagged(alone) == flagged(findings)
    assert alone.confidence[:4].tolist() == pytest.approx(
        findings.confidence[:4].tolist(), abs=2e-3
    )


def test_an_edit_encodes_only_the_changed_region(folder, body, audited, jobs):
    edited = copy.deepcopy(body)
    by_id = {a["id"]: a for a in edited["annotations"]}
    by_id[30]["bbox"][0] -= 8
    by_id[20]["category_id"] = shapes(2)[1][0][0]
    assert flagged(as_new_work(edited, folder, audited).findings) == [
        ("1.png", "missing"),
        ("4.png", "no_object"),
    ]
    assert [(job.cells, len(job.places)) for job in jobs] == [(0, 1)]


def test_new_images_are_judged_without_learning_again(folder, audited):
    new = coco_of_shapes(folder, [101, 102, 103, 104])
    by_id = {a["id"]: a for a in new["annotations"]}
    by_id[1010]["category_id"] = (by_id[1010]["category_id"] + 1) % 3
    by_id[1020]["bbox"] = None  # Its object may be anywhere, so none is called missing.
    new["annotations"] = [a for a in new["annotations"] if a["image_id"] != 103]
    found = flagged(as_new_work(new, folder, audited).findings)
    assert found == [("101.png", "wrong_class"), *[("103.png", "missing")] * 3]


def test_an_unlabelled_image_is_not_said_to_lack_objects(folder, audited):
    done, settings = audited
    dataset = replace(done.dataset, images=(replace(done.dataset.images[0], annotations=()),))
    assert run(dataset, settings, lessons=done.lessons).findings == ()


def test_annotators_who_agree_outweigh_the_model(folder, body, audited, findings):
    (wrong,) = [a for a in body["annotations"] if a["id"] == 20]
    three = [wrong | {"id": i, "annotator": name} for i, name in enumerate("abc")]
    judged = as_new_work(
        body | {"images": body["images"][1:2], "annotations": three}, folder, audited
    )
    theirs = judged.findings.query("kind == 'wrong_class'")
    assert set(theirs.annotator) == set("abc")
    assert theirs.confidence.max() < findings.query("kind == 'wrong_class'").confidence.max()


def test_the_command_audits_outlines_with_a_users_detections(folder, body, tmp_path):
    outlined = copy.deepcopy(body)
    for a in outlined["annotations"]:
        a["segmentation"] = [
            Polygon.from_rings(Box(*a["bbox"]).outline).parts[0][0].ravel().tolist()
        ]
    detections = [
        {"image_id": seed, "category_id": label, "bbox": box, "score": 0.9}
        for seed in range(1, 41)
        for label, box in shapes(seed)[1]
    ]
    done = annograde_command(
        *("audit", saved(outlined, folder / "outlines.json"), "--findings", tmp_path / "f.csv"),
        *("--detections", saved(detections, tmp_path / "detections.json")),
    )
    assert done.returncode == 0, done.stderr
    assert "but is not drawn" in done.stdout
    found = pd.read_csv(tmp_path / "f.csv")
    assert {(f"{seed}.png", kind) for seed, kind in enumerate(KINDS, 1)} <= set(flagged(found))
    missing = found[found.kind == "missing"].iloc[0]
    assert iou(Box(*missing[BOX]), Box(*shapes(1)[1][0][1])) > 0.97


def test_copies_of_one_image_are_too_little_to_learn_from(tmp_path):
    body = coco_of_shapes(tmp_path, [1])
    for i in range(2, 30):
        shutil.copy(tmp_path / "images" / "1.png", tmp_path / "images" / f"{i}.png")
        body["images"].append({"id": i, "file_name": f"{i}.png", "width": SIDE, "height": SIDE})
        body["annotations"] += [a | {"image_id": i} for a in body["annotations"][:3]]
    source = saved(body, tmp_path / "copies.json")
    result = annograde.audit(source, workers=0)
    assert "87 objects could only be scored" in " ".join(result.dataset.notes)
    pd.testing.assert_frame_equal(result.regions, annograde.score(source, workers=0).regions)
