import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pandas as pd
import pytest
from PIL import Image

import annograde
from annograde._engine import cache as caching
from annograde._engine import job
from annograde._report import pictures as drawing
from annograde.scorers import BUILT_IN
from support.command import ANNOGRADE
from support.processes import wait_for
from support.scenes import outline, scene, write_coco


@pytest.fixture
def coco(tmp_path):
    return write_coco(tmp_path, {"a.bmp": [outline(), outline(grow=0.5)], "b.bmp": [outline()]})


@pytest.fixture
def work(monkeypatch):
    """For each image that this process decodes, how many shapes it scores and by which scorers."""
    calls, measure = [], job.measure

    def watched(pixels, shapes, built_in, own):
        calls.append((len(shapes), list(built_in)))
        return measure(pixels, shapes, built_in, own)

    monkeypatch.setattr(job, "measure", watched)
    monkeypatch.setattr(caching, "_SETTLED_SECONDS", -1)
    return calls


def scored(source, **options):
    return annograde.score(source, workers=0, **options).regions


def many_images(folder, count):
    return write_coco(
        folder, {f"{i}.bmp": [outline(shift=s) for s in range(8)] for i in range(count)}
    )


def test_a_rerun_and_an_export_decode_nothing(coco, work, tmp_path):
    first = scored(coco)
    assert len(work) == 2
    pd.testing.assert_frame_equal(scored(coco), first)
    annograde.export(coco, format="coco", out=tmp_path / "set", min_quality=0.5, workers=0)
    assert len(work) == 2


def test_a_second_report_decodes_nothing_until_an_image_changes(coco, tmp_path, monkeypatch):
    decoded, load = [], drawing.load_image
    monkeypatch.setattr(drawing, "load_image", lambda *a, **k: decoded.append(1) or load(*a, **k))

    def pictures():
        annograde.write_report(annograde.score(coco, workers=0), tmp_path / "report.html")
        return re.findall(r"data:image/jpeg[^\"]+", (tmp_path / "report.html").read_text())

    first = pictures()
    assert (len(first), len(decoded)) == (3, 2)  # A region, and a copy beside its original.
    assert (pictures(), len(decoded)) == (first, 2)
    Image.fromarray(255 - scene()).save(tmp_path / "images" / "a.bmp")
    assert (pictures() != first, len(decoded)) == (True, 3)


def test_only_a_moved_region_is_scored_again(coco, work):
    before = scored(coco)
    document = json.loads(coco.read_text())
    document["annotations"][0]["segmentation"][0][0] += 30
    coco.write_text(json.dumps(document))
    work.clear()
    assert (scored(coco)["size"] != before["size"]).tolist() == [True, False, False]
    assert [count for count, _ in work] == [1]


def test_only_missing_scorers_are_run(coco, work):
    scored(coco, scorers="fit,size")
    work.clear()
    table = scored(coco, scorers="fit,edge")
    assert {tuple(names) for _, names in work} == {("edge",)}
    assert table["fit"].notna().all()


def test_an_image_replaced_with_the_same_size_and_times_is_rescored(coco, work):
    before = scored(coco)
    path = coco.parent / "images" / "b.bmp"
    status = path.stat()
    Image.fromarray(scene(outline(shift=30))).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert scored(coco)["fit"][2] < before["fit"][2] - 0.1


@pytest.mark.parametrize("name", ["fit", "edge"])
def test_a_new_version_of_one_scorer_runs_that_one_again(coco, work, monkeypatch, name):
    before = scored(coco)
    work.clear()
    monkeypatch.setitem(BUILT_IN, name, BUILT_IN[name] + 1)
    pd.testing.assert_frame_equal(scored(coco), before)
    assert [names for _, names in work] == [[name], [name]]
    scored(coco)
    assert len(work) == 2


@pytest.mark.parametrize("damage", ["substr(value, 1, 20)", "'[1, 2]'", "NULL", "7"])
def test_a_damaged_value_is_a_miss(coco, work, own_cache, damage):
    first = scored(coco)
    with closing(sqlite3.connect(own_cache / "scores.sqlite")) as store, store:
        store.execute(f"UPDATE entries SET value = {damage}")
    pd.testing.assert_frame_equal(scored(coco), first)
    pd.testing.assert_frame_equal(scored(coco), first)
    assert len(work) == 4


def test_without_a_change_time_no_file_is_taken_to_be_unchanged(coco, work, monkeypatch):
    monkeypatch.setattr(caching, "_HAS_CHANGE_TIME", False)
    scored(coco)
    with closing(caching.Cache()) as cache:
        assert cache.known_digest((coco.parent / "images" / "a.bmp").stat()) is None
    scored(coco)
    assert len(work) == 2


def test_a_users_function_is_never_served_from_the_cache(coco):
    for value in (0.25, 0.75):
        table = scored(coco, scorers={"mine": lambda pixels, shape, value=value: value})
        assert set(table["mine"]) == {value}


def test_a_damaged_cache_is_replaced(coco, work, own_cache):
    (own_cache / "scores.sqlite").write_bytes(b"not a database" * 500)
    first = scored(coco)
    scored(coco)
    work.clear()
    pd.testing.assert_frame_equal(scored(coco), first)
    assert work == []


def test_a_run_needs_no_cache_folder(coco, monkeypatch):
    monkeypatch.setenv("ANNOGRADE_CACHE", str(coco / "inside a file"))
    assert scored(coco)["quality"].notna().all()


@pytest.fixture
def use(monkeypatch):
    """Ask for features of 100 kB by number on some day, and get the numbers that had to be made."""

    def use(numbers, *, day):
        monkeypatch.setattr(caching, "_today", lambda: day)
        made = []
        with closing(caching.Cache("features")) as cache:
            for n in numbers:
                cache.kept(b"%d" % n, lambda n=n: made.append(n) or bytes(100_000))
        return made

    monkeypatch.setitem(caching.USUAL_BYTES, "features", 1_050_000)
    return use


def test_a_run_keeps_all_that_it_needs_however_much_that_is(use, coco):
    use(range(30), day=0)
    scored(coco)
    assert use(range(40), day=100) == list(range(30, 40))
    scored(coco)
    assert use(range(40), day=100) == []


def exported(source):
    annograde.export(source, format="coco", dry_run=True, workers=0)


@pytest.mark.parametrize("run", [scored, exported])
def test_a_later_run_drops_the_longest_unused_down_to_the_usual_size(run, use, coco, own_cache):
    use(range(30), day=0)
    use(range(20, 25), day=1)
    use([99], day=2 + caching.SPARED_DAYS)
    run(coco)
    assert (own_cache / "features.sqlite").stat().st_size <= caching.USUAL_BYTES["features"]
    assert use(range(30), day=10) == [*range(4, 20), *range(25, 30)]


def test_on_a_small_disk_a_run_keeps_what_fits_and_drops_only_what_others_left(
    use, own_cache, monkeypatch
):
    def disk_of_two_megabytes(path):
        return SimpleNamespace(free=2_100_000 - path.stat().st_size)

    monkeypatch.setattr(caching.shutil, "disk_usage", disk_of_two_megabytes)
    use(range(100, 110), day=0)
    use(range(30), day=1)
    assert use(range(30), day=1) == use(range(30), day=2) == list(range(10, 30))
    assert (own_cache / "features.sqlite").stat().st_size <= 1_050_000


def test_two_runs_at_once_agree(tmp_path):
    coco = many_images(tmp_path, 10)
    outs = [tmp_path / "first.csv", tmp_path / "second.csv"]
    runs = [subprocess.Popen([ANNOGRADE, "score", coco, "--out", out]) for out in outs]
    assert [run.wait() for run in runs] == [0, 0]
    assert outs[0].read_text() == outs[1].read_text()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_a_stopped_run_leaves_no_output_and_resumes(tmp_path, own_cache, work, stop):
    def saved_images():
        with closing(sqlite3.connect(own_cache / "scores.sqlite")) as store:
            query = "SELECT count(*) FROM entries WHERE length(value) > 100"
            return store.execute(query).fetchone()[0]

    caching.Cache().close()
    coco = many_images(tmp_path, 40)
    command = [sys.executable, "-m", "annograde", "score", coco, "--workers", "1", "--out"]
    with subprocess.Popen(
        [*command, tmp_path / "out" / "scores.csv"], stderr=subprocess.PIPE, start_new_session=True
    ) as run:
        wait_for(saved_images, what="the first saved scores")
        os.killpg(run.pid, stop)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode != 0
    assert not list(tmp_path.glob("out/*"))
    assert scored(coco)["quality"].notna().all()
    assert 0 < len(work) < 40
