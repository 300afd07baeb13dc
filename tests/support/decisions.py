"""Files of decisions, and results with the findings that a test chooses."""

import csv
import json
from dataclasses import replace

from annograde._engine.grading import graded


def decisions_file(folder, *rows, name="decisions.csv"):
    """A CSV file with the columns that the rows, each a dict, have between them."""
    with (folder / name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)
    return folder / name


def with_findings(result, *findings):
    images = graded(result.images, findings, has_quality=True)
    return replace(result, images=tuple(images), found=findings)


def written_boxes(out):
    """The class name and box of each annotation of a COCO export, by its id."""
    document = json.loads((out / "annotations.json").read_text())
    names = {category["id"]: category["name"] for category in document["categories"]}
    return {a["id"]: (names[a["category_id"]], a["bbox"]) for a in document["annotations"]}
