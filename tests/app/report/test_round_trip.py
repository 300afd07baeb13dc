"""From clicks in the report to the training set, by the command that the page gives."""

import json
import shlex
import shutil

import pytest

import annograde
from annograde.core import Polygon, iou
from support.command import annograde_command
from support.datasets import grown, scattered, write_boxes
from support.reports import opened, saved, shown
from support.scenes import OBJECT, outline, write_coco


def press(page, decision, kind, text):
    card = page.locator(f"#gallery figure[data-kind={kind}]", has_text=text)
    card.locator(f"button[value={decision}]").click()


def exported(folder):
    """The names of the images, and the annotations by id, each with its class's `name`."""
    names, found = set(), {}
    for file in folder.rglob("*.json"):
        if "categories" in (coco := json.loads(file.read_text())):
            classes = {entry["id"]: entry["name"] for entry in coco["categories"]}
            names |= {image["file_name"].rpartition("/")[2] for image in coco["images"]}
            found |= {a["id"]: a | {"name": classes[a["category_id"]]} for a in coco["annotations"]}
    return names, found


def test_what_is_clicked_is_what_export_writes(page, tmp_path):
    def draw(box, number):
        return {
            "bbox": grown(box, 12) if number in (1, 4, 7) else box,
            "category_id": 1 + (number == 11),
        }

    source = write_boxes(tmp_path / "discs", range(5), draw)
    coco = json.loads(source.read_text())
    coco["categories"][1]["name"] = "Disc"
    coco["annotations"].append(coco["annotations"][12] | {"id": 16})
    coco["images"].append(coco["images"][3] | {"id": 9, "file_name": "=copy, é.png"})
    coco["annotations"].append(coco["annotations"][9] | {"id": 17, "image_id": 9})
    shutil.copy(source.parent / "images/3.png", source.parent / "images/=copy, é.png")
    source.write_text(json.dumps(coco))

    scores = annograde.score(source, scorers="fit")
    opened(page, scores, tmp_path)
    press(page, "fix", "misplaced", "0.png, region 1")
    press(page, "fine", "misplaced", "1.png, region 4")
    press(page, "drop", "misplaced", "2.png, region 7")
    press(page, "fix", "duplicate", "region 16")
    press(page, "drop", "duplicate_image", "=copy")
    press(page, "fix", "similar_classes", "Disc")
    rows = saved(page, tmp_path / "decisions.csv")

    _, *words = shlex.split(page.inner_text("ol code").replace("SOURCE", str(source)))
    done = annograde_command(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "not applied" not in done.stdout + done.stderr
    names, written = exported(tmp_path / "training-set")
    assert names == {f"{seed}.png" for seed in range(5)}
    assert written.keys() == set(range(1, 16)) - {7}
    assert {entry["name"] for entry in written.values()} == {"disc"}
    (fixed,) = (row for row in rows if row["region_id"] == "1")
    assert written[1]["bbox"] == pytest.approx(
        [float(fixed[n]) for n in ("x", "y", "width", "height")]
    )
    assert written[1]["bbox"] == pytest.approx(scattered(0)[1][0], abs=6)
    assert written[4]["bbox"] == coco["annotations"][3]["bbox"]

    opened(
        page, annograde.score(source, scorers="fit", decisions=tmp_path / "decisions.csv"), tmp_path
    )
    assert "region 4" not in page.inner_text("#gallery")
    assert "fine" not in shown(page, "decision")


def test_fix_writes_the_outline_that_the_card_showed(page, tmp_path):
    source = write_coco(tmp_path, {"a.png": [outline(shift=22)]})
    scores = annograde.score(source, scorers="fit")
    press(opened(page, scores, tmp_path), "fix", "misplaced", "a.png")
    saved(page, decisions := tmp_path / "decisions.csv")
    annograde.export(source, format="coco", decisions=decisions, out=tmp_path / "out")
    (written,) = exported(tmp_path / "out")[1].values()
    shape = Polygon.from_rings(*written["segmentation"])
    assert iou(shape, scores.images[0].regions[0].suggestion) > 0.98
    assert iou(shape, OBJECT) > iou(outline(shift=22), OBJECT) + 0.1
