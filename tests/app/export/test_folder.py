"""An export appears whole or not at all, and touches nothing that is not its own."""

import json
import resource
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import ImageFile

import annograde
from support.command import annograde_command
from support.files import coco, listing, tree, written_ids
from support.scenes import outline, write_coco


@pytest.fixture
def source(tmp_path):
    return write_coco(
        tmp_path / "in", {"a.png": [outline()], "b.png": [outline(shift=40)], "c.png": []}
    )


def export(source, out, form="coco", **options):
    return annograde.export(source, format=form, out=out, workers=0, **options)


def test_an_earlier_export_is_replaced_and_other_files_stay(source, tmp_path):
    out = tree(tmp_path / "out", {"notes.md": "mine"})
    export(source, out, "yolo")
    tree(out, {"labels/train.cache": "mine too"})
    export(source, out, keep=lambda candidate: candidate.image == "a.png")
    assert sorted(listing(out)) == [
        "annotations.json",
        "images/a.png",
        "images/c.png",
        "labels/train.cache",
        "manifest.json",
        "notes.md",
    ]
    assert [path.name for path in out.glob("*/*/")] == []


@pytest.mark.parametrize("name", ["annotations.json", "images/mine.png", "manifest.json"])
def test_other_peoples_files_are_not_overwritten_or_mixed_in(source, tmp_path, name):
    out = tree(tmp_path / "out", {name: "mine"})
    with pytest.raises(annograde.InputError, match="not as annograde wrote it"):
        export(source, out)
    assert listing(out) == {name: b"mine"}


@pytest.mark.parametrize("name", ["annotations.json", "images/b.png"])
def test_a_file_edited_or_added_since_is_no_longer_ours(source, tmp_path, name):
    export(source, tmp_path / "out", keep=lambda candidate: False)
    before = listing(tree(tmp_path / "out", {name: "corrected"}))
    with pytest.raises(annograde.InputError, match=name):
        export(source, tmp_path / "out")
    assert listing(tmp_path / "out") == before


def test_neither_a_manifest_nor_a_link_leads_outside(source, tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    export(source, out)
    (out / "images").rename(elsewhere)
    before = listing(elsewhere)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["files"]["../elsewhere/a.png"] = manifest["files"]["images/a.png"]
    tree(out, {"manifest.json": manifest})
    export(source, out, "label-studio", keep=lambda candidate: True)
    export(source, out)
    (out / "images").rename(tmp_path / "moved")
    (out / "images").symlink_to(elsewhere)
    with pytest.raises(annograde.InputError, match="images: exists"):
        export(source, out)
    assert listing(elsewhere) == before


@pytest.mark.parametrize("route", ["file", "folder", "scores", "--images", "link"])
def test_an_export_does_not_replace_its_own_source(source, tmp_path, route):
    out, fixed = tmp_path / "out", tmp_path / "fixed/fixed.json"
    export(source, out)
    before = listing(out)
    tree(fixed.parent, {fixed.name: before["annotations.json"]})
    given, options = {"file": out / "annotations.json", "folder": out}.get(route, fixed), {}
    if route == "scores":
        given = annograde.score(out / "annotations.json", scorers="size", workers=0)
    elif route == "--images":
        options = {"images": out / "images"}
    elif route == "link":
        (fixed.parent / "images").symlink_to(out / "images")
    with pytest.raises(annograde.InputError, match="holds the source"):
        export(given, out, "yolo", **options)
    assert listing(out) == before


def test_an_export_is_not_mixed_into_what_the_next_run_searches(tmp_path):
    files = {"a/a.json": coco("1.png"), "a/1.png": 1, "photos/2.png": 2}
    root = tree(tmp_path / "in", files | {"b.json": coco("photos/2.png")})
    before = listing(root)
    for given, out in ((root, root), (root, root / "a"), (root / "b.json", root / "photos")):
        with pytest.raises(annograde.InputError, match="would be mixed with"):
            export(given, out)
    assert listing(root) == before
    assert [export(root, root / "clean").images_kept for _ in "12"] == [2, 2]


def test_an_export_may_lie_beside_a_file_that_was_named(tmp_path):
    table = tree(tmp_path, {"labels.csv": "image,keyword\na.png,cat\n"}) / "labels.csv"
    assert [export(table, tmp_path, "keywords").images_kept for _ in "12"] == [1, 1]


def test_hard_links_are_replaced_without_harm_to_the_source(source, tmp_path):
    before = listing(source.parent)
    for _ in "12":
        export(source, tmp_path / "out", link=True)
    assert listing(source.parent) == before


@pytest.mark.parametrize("gone", ["abc", "ab"])
def test_a_good_export_outlives_a_drive_that_is_not_mounted(source, tmp_path, gone):
    export(source, tmp_path / "out")
    before = listing(tmp_path / "out")
    for name in gone:
        (source.parent / f"images/{name}.png").unlink()
    with pytest.raises(annograde.InputError, match=f"export is kept, as {len(gone)} images"):
        export(source, tmp_path / "out")
    assert listing(tmp_path / "out") == before


def test_a_good_export_outlives_an_annotation_file_that_is_damaged(tmp_path):
    images = {"1.png": 1, "2.png": 2, "3.png": 3}
    root = tree(
        tmp_path / "in", {"a.json": coco("1.png"), "b.json": coco("2.png", "3.png")} | images
    )
    export(root, tmp_path / "out")
    (root / "b.json").write_bytes((root / "b.json").read_bytes()[:-9])
    with pytest.raises(annograde.InputError, match=r"export is kept, as 2 images .*b\.json"):
        export(root, tmp_path / "out")


def test_one_deleted_image_does_not_stop_the_next_export(source, tmp_path):
    export(source, tmp_path / "out")
    (source.parent / "images/a.png").unlink()
    assert export(source, tmp_path / "out").images_kept == 2


def test_an_export_is_not_replaced_with_nothing(tmp_path):
    source = write_coco(tmp_path / "in", {"a.png": [outline()]})
    export(source, tmp_path / "out")
    with pytest.raises(annograde.InputError, match="export is kept, as no image is left"):
        export(source, tmp_path / "out", keep=lambda candidate: False)


def test_an_edited_export_is_refused_before_any_work(source, tmp_path):
    export(source, tmp_path / "out")
    tree(tmp_path / "out", {"annotations.json": "corrected"})
    with pytest.raises(annograde.InputError, match="not as annograde wrote it"):
        export(source, tmp_path / "out", progress=pytest.fail)


KILLED_AT_EACH_MOVE = """
import os, pathlib, signal, sys, annograde
source, root = sys.argv[1:]
scores, rename = annograde.score(source, scorers="size", workers=0), pathlib.Path.rename
for moves in range(7):
    annograde.export(scores, format="coco", out=f"{root}/{moves}")
    if not os.fork():
        left = iter(range(moves, -1, -1))
        def dying(path, target):
            rename(path, target)
            if not next(left):
                os.kill(os.getpid(), signal.SIGKILL)
        pathlib.Path.rename = dying
        annograde.export(scores, format="yolo", out=f"{root}/{moves}")
        os._exit(0)
    assert os.WIFSIGNALED(os.wait()[1])
"""


def test_the_run_after_a_kill_in_the_swap_finishes_the_job(source, tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_MOVE, source, tmp_path / "k"], check=True)
    export(source, tmp_path / "whole", "yolo")
    for out in (tmp_path / "k").iterdir():
        shutil.rmtree(*out.glob(".annograde-*"))
        export(source, out, "yolo")
        assert listing(out) == listing(tmp_path / "whole")


def test_ctrl_c_while_copying_leaves_nothing(source, tmp_path):
    def interrupt(stage, done, total):
        if stage == "Copying images":
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        export(source, tmp_path / "new/out", progress=interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("moves", [0, 3, 6])
def test_ctrl_c_while_replacing_restores_the_earlier_export(source, tmp_path, monkeypatch, moves):
    export(source, tmp_path / "out")
    before, rename, count = listing(tmp_path / "out"), Path.rename, iter(range(99))

    def interrupted(path, target):
        rename(path, target)
        if next(count) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(source, tmp_path / "out", "yolo")
    assert listing(tmp_path / "out") == before


def test_a_disk_that_takes_no_more_leaves_nothing(source, tmp_path):
    scores = annograde.score(source, scorers="size", workers=0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(annograde.InputError, match="out: cannot be written: File too large"):
            export(scores, tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("options", [{}, {"min_quality": 0.1}, {"link": True}])
def test_export_after_score_decodes_no_image(source, tmp_path, monkeypatch, options):
    annograde.score(source, workers=0)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: pytest.fail("decoded"))
    assert export(source, tmp_path / "out", **options).images_kept >= 2
    written, original = tmp_path / "out/images/a.png", source.parent / "images/a.png"
    assert written.read_bytes() == original.read_bytes()
    assert written.samefile(original) == ("link" in options)


def test_unreadable_images_are_left_out_even_when_empty(tmp_path):
    names = ["cut.png", "good.jpg", "cut empty.png", "cut empty.jpg", "missing.png"]
    document = coco(*names, annotations=[{"bbox": [1, 1, 9, 9]}])
    folder = tree(tmp_path / "in", {"a.json": document} | dict.fromkeys(names[:-1], 9))
    for path in folder.glob("cut*"):
        path.write_bytes(path.read_bytes()[:-40])
    result = export(folder, tmp_path / "out")
    assert written_ids(tmp_path / "out") == {"good.jpg": []}
    assert [problem.where for problem in result.problems] == [names[0], *names[2:]]


def test_the_command_and_its_dry_run(source, tmp_path):
    (source.parent / "images/b.png").unlink()
    words = ["export", "in", "--format", "yolo", "--out", "out", "--split", "100", "--workers", 0]
    rehearsal = annograde_command(*words, "--dry-run", cwd=tmp_path)
    assert not (tmp_path / "out").exists()
    real = annograde_command(*words, cwd=tmp_path)
    assert rehearsal.stdout.replace("Would write", "Wrote") == real.stdout
    assert [" ".join(line.split()) for line in real.stdout.splitlines() if line] == [
        "Wrote 2 of 3 images and 1 of 2 regions as yolo to out (2 train).",
        "By label",
        "label kept lost % lost",
        "disc 1 1 50",
        "Left out",
        "images regions reason",
        "1 image unreadable",
        "1 its image is left out",
        "Changed to suit the format",
        "count change",
        "1 outlines as their bounding box",
        "Note: data.yaml has no val split, which training needs; --split 80/20 makes one",
    ]
    assert (real.returncode, real.stderr.count("\n"), real.stderr[:6]) == (1, 1, "b.png:")


def test_the_example(source, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["files.py", str(source), str(tmp_path / "out")])
    runpy.run_path(str(Path(__file__).parents[3] / "examples/files.py"), run_name="__main__")
    assert "Wrote 2 of 3 images" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.glob("out/images/*/*")) == ["a.png", "c.png"]
