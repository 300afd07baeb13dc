import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pycocotools.coco import COCO

import annograde
from annograde._demo.collages import ERRORS
from support.command import annograde_command

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(tmp_path_factory.mktemp("cache")))
        done = annograde_command("demo", "--out", folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


def test_the_pixels_alone_tell_spoiled_outlines_from_sound_ones(folder):
    table = pd.read_csv(folder / "scores.csv")
    spoiled = table["region_id"].str.startswith("spoiled")
    assert table["fit"][spoiled].quantile(0.8) < table["fit"][~spoiled].quantile(0.2)
    by_annotator = table.groupby("annotator")["quality"].mean().sort_values()
    assert by_annotator.index.tolist() == ["sloppy", "hasty", "careful"]


def test_the_training_set_is_filtered(folder):
    coco = COCO(folder / "training-set" / "annotations.json")
    written = {path.name for path in (folder / "training-set" / "images").iterdir()}
    assert written == {image["file_name"] for image in coco.imgs.values()}
    assert 6 <= len(written) < 12
    assert min(annotation["ag_quality"] for annotation in coco.anns.values()) >= 0.75


def test_a_second_run_gives_the_same_scores(folder):
    before = (folder / "scores.csv").read_text()
    annograde.demo(folder)
    assert (folder / "scores.csv").read_text() == before


def test_a_folder_with_its_own_images_is_refused(tmp_path):
    (tmp_path / "images").mkdir()
    with pytest.raises(annograde.InputError, match="name another folder"):
        annograde.demo(tmp_path)


def test_the_example_scorer_and_filter_run(folder, tmp_path):
    command = [sys.executable, EXAMPLES / "own_scorer.py", folder / "generated-annotations.json"]
    done = subprocess.run([*command, tmp_path / "set"], capture_output=True, text=True, check=True)
    assert "contrast" in done.stdout
    assert 0 < len(COCO(tmp_path / "set" / "annotations.json").imgs) < 12


def test_the_audit_finds_both_errors_of_each_kind(folder):
    done = annograde_command("demo", "--out", folder, "--audit")
    assert (done.returncode, done.stderr) == (0, "")
    found = pd.read_csv(folder / "audit" / "findings.csv").query("flagged and image.notna()")
    planted = {(f"collage-{number // 4 + 1}.jpg", kind) for number, kind in ERRORS.items()}
    assert set(zip(found.image, found.kind, strict=True)) == planted
