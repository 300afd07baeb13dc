import json
import os
import pty
import resource
import subprocess
import sys

import pandas as pd
import pytest

from support.command import ANNOGRADE, annograde_command
from support.scenes import outline, write_coco


@pytest.fixture
def coco(tmp_path):
    return write_coco(tmp_path, {"good.png": [outline()], "bad.png": [outline(shift=28)]})


def test_score_prints_a_summary_and_writes_the_table(coco, tmp_path):
    done = annograde_command("score", coco, "--out", tmp_path / "scores.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Scored 2 of 2 regions in 2 images.\n\nFlagged\n")
    assert "\nMean quality 0." in done.stdout
    assert "bad.png" in done.stdout
    assert "good.png" not in done.stdout.replace("copy of good.png", "")
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 2


def test_each_bad_item_gets_one_line_and_the_rest_is_scored(tmp_path):
    flat, away = {"segmentation": [[5, 5, 50, 50, 90, 90]]}, {"bbox": [900, 900, 20, 20]}
    images = {"ok.png": [outline(), flat, away], "gone.png": [outline()], "cut.png": [outline()]}
    coco = write_coco(tmp_path, images)
    (tmp_path / "images" / "gone.png").unlink()
    os.truncate(tmp_path / "images" / "cut.png", 3000)
    done = annograde_command("score", coco, "--out", tmp_path / "scores.csv")
    assert done.returncode == 1
    lines = done.stderr.splitlines()
    assert lines[:2] == [
        "ok.png, region 2: the shape covers no pixel",
        "ok.png, region 3: outside the frame",
    ]
    assert lines[2].startswith("gone.png: image file not found")
    assert lines[3].startswith("cut.png: the image cannot be read")
    assert len(lines) == 4
    table = pd.read_csv(tmp_path / "scores.csv")
    assert table["quality"].notna().tolist() == [True, False, False, False, False]
    assert table["reason"].tolist()[3:] == ["image unreadable"] * 2


def test_a_truncated_file_is_refused_in_one_line(coco):
    os.truncate(coco, 200)
    done = annograde_command("score", coco)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("\n") == 1
    assert coco.name in done.stderr


@pytest.mark.parametrize(("threshold", "status"), [(0.2, 0), (0.99, 1)])
def test_fail_under_sets_the_exit_status(coco, threshold, status):
    assert annograde_command("score", coco, "--fail-under", threshold).returncode == status


def test_labels_cannot_steer_the_terminal(coco):
    coco.write_text(coco.read_text().replace('"disc"', r'"[/b]\u001b[2J"'))
    assert r"[/b]\x1b[2J" in annograde_command("score", coco).stdout


def test_inspect_counts_without_images(coco):
    for image in (coco.parent / "images").iterdir():
        image.unlink()
    done = annograde_command("inspect", coco, "--json")
    counts = {"images": 2, "annotators": 1, "regions": 2, "keyword_sets": 0}
    assert done.returncode == 0
    assert json.loads(done.stdout).items() >= counts.items()


def test_a_terminal_gets_a_progress_bar(coco):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([ANNOGRADE, "score", coco], stderr=theirs, env=environment, check=True)
    assert b"Scoring" in os.read(ours, 100_000)
    os.close(ours)
    os.close(theirs)


def test_a_full_disk_keeps_the_earlier_output_whole(coco, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    out = tmp_path / "out" / "scores.csv"
    annograde_command("score", coco, "--out", out)
    before = out.read_bytes()
    done = annograde_command("score", coco, "--out", out, "--workers", 0, preexec_fn=no_room)
    assert (done.returncode, done.stderr) == (
        2,
        f"error: {out}: cannot be written: File too large\n",
    )
    assert [path.read_bytes() for path in out.parent.iterdir()] == [before]


def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    vast_mask = {"segmentation": {"size": [160_000, 240_000], "counts": "0PPPPPP5"}}
    long_ring = {"segmentation": [[1, 2] * 100_001]}
    coco = write_coco(tmp_path, {"a.png": [outline(), vast_mask, long_ring], "b.png": [outline()]})
    (tmp_path / "images" / "b.png").write_bytes(b"P6 60000 60000 255 ")
    done = annograde_command("score", coco, preexec_fn=capped)
    assert done.stdout.startswith("Scored 1 of 4 regions")
    assert done.stderr.splitlines() == [
        "a.png, region 2: the mask has more than 170,000,000 pixels",
        "a.png, region 3: the outline has more than 100,000 vertices",
        "b.png: the image has more than 170,000,000 pixels",
    ]


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "annograde", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "PIL", "httpx"}
