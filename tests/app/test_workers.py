import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import psutil
import pytest

import annograde
from annograde._engine.settings import ScoreSettings
from annograde._engine.workers import dismiss_workers, open_workers
from support.processes import free_port, wait_for
from support.scenes import outline, write_coco


@pytest.fixture
def coco(tmp_path):
    images = {f"{i}.png": [outline(shift=i), outline(grow=0.5)] for i in range(60)}
    return write_coco(tmp_path, images)


@pytest.fixture
def local_scores(coco, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(tmp_path / "local"))
        return annograde.score(coco, workers=0).regions


def test_workers_give_the_scores_of_one_process(coco, local_scores):
    pd.testing.assert_frame_equal(annograde.score(coco, workers=2).regions, local_scores)


def test_two_workers_are_two_processes_that_serve_the_next_run_too(coco):
    def process(pixels, shape):
        return os.getpid()

    runs = [annograde.score(coco, scorers=["size", process], workers=2) for _ in range(2)]
    seen = {pid for run in runs for pid in run.regions["process"]}
    assert len(seen) <= 2
    assert os.getpid() not in seen


def test_dismissed_workers_end_and_the_next_run_starts_others():
    def workers():
        with open_workers(ScoreSettings.of(workers=2)) as pool:
            return set(pool.run(lambda _: os.getpid(), range(4)))

    first = workers()
    dismiss_workers()
    wait_for(lambda: not any(map(psutil.pid_exists, first)), 30, what="the workers to end")
    assert workers().isdisjoint(first)


def test_a_crowded_image_is_shared_out_and_put_back_in_order(tmp_path):
    coco = write_coco(tmp_path, {"a.png": [outline(grow=0.2 + i / 1000) for i in range(900)]})
    sizes = annograde.score(coco, scorers="size", workers=2).regions["size"]
    assert sizes.is_monotonic_increasing
    assert sizes.nunique() > 500


def test_a_crash_costs_one_image(coco):
    fatal_left = outline(shift=7).bounds.left

    def crashing(pixels, shape):
        if shape.bounds.left == fatal_left:
            os.kill(os.getpid(), signal.SIGKILL)
        return 1.0

    result = annograde.score(coco, scorers=["size", crashing], workers=2)
    assert list(map(str, result.problems)) == ["7.png: scoring this image crashed its worker"]
    assert result.regions["crashing"].count() == 118


def test_a_scorer_that_cannot_be_copied_says_what_to_do(coco):
    lock = threading.Lock()
    scorers = {"locked": lambda pixels, shape: float(lock.locked())}
    with pytest.raises(annograde.InputError, match="workers=0"):
        annograde.score(coco, scorers=scorers, workers=2)


def test_a_script_needs_no_main_guard(coco, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import annograde\nprint(len(annograde.score({str(coco)!r}).images))")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("60\n", "")


def test_a_cluster_that_loses_a_worker_gives_the_local_scores(coco, local_scores, cluster):
    progress = cluster.killing_a_worker_at("Scoring", 10)
    result = annograde.score(coco, scheduler=cluster.address, progress=progress)
    assert cluster.workers[0].wait(10) == -signal.SIGKILL
    assert result.problems == ()
    pd.testing.assert_frame_equal(result.regions, local_scores)


def test_a_scheduler_that_is_down_is_named(coco, monkeypatch):
    monkeypatch.setattr("annograde._engine.cluster._CONNECT_SECONDS", 1)
    with pytest.raises(annograde.ServerError, match="no Dask scheduler answers"):
        annograde.score(coco, scheduler=f"tcp://127.0.0.1:{free_port()}")
