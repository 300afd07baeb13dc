"""COCO's results: a bare list of detections, whose ids mean something only beside a dataset."""

from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

from annograde.connectors.common.documents import parse_json
from annograde.connectors.common.names import image_stem, path_steps
from annograde.connectors.common.splits import split_of
from annograde.connectors.common.text import read_text
from annograde.connectors.files import as_confidence, as_text, coco_id, coco_shape
from annograde.core import Annotation, Dataset, ImageRecord, InputError, Problem, Region

Entry = dict[str, Any]


def read_coco_results(path: Path, dataset: Dataset) -> Dataset | None:
    """Records under the dataset's names, with category ids as labels. None for any other file."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return None
    entries = parse_json(read_text(path))
    if not isinstance(entries, list) or (entries and not any(map(_is_result, entries[:10]))):
        return None
    by_image: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
    problems = []
    for number, entry in enumerate(entries, 1):
        if _is_result(entry):
            by_image[as_text(entry.get("file_name") or entry["image_id"])].append((number, entry))
        else:
            problems.append(Problem(f"{path}, item {number}", "is not a detection"))
    known = _by_coco_id(dataset, path, by_image) or _by_number(dataset)
    records = []
    for key, own in by_image.items():
        image = known.get(key) or ImageRecord(key)
        regions = tuple(
            Region(
                str(number),
                coco_shape(entry, image.size),
                as_text(entry.get("category_name") or entry.get("category_id")) or None,
                confidence=as_confidence(entry.get("score")),
            )
            for number, entry in own
        )
        works = (Annotation(regions=regions),)
        records.append(ImageRecord(image.name, works, size=image.size, split=image.split))
    return Dataset(tuple(records), problems=tuple(problems), files=(path,))


def _is_result(entry: Any) -> bool:
    return isinstance(entry, dict) and "image_id" in entry


def _by_coco_id(dataset: Dataset, path: Path, used: Container[str]) -> dict[str, ImageRecord]:
    """Where each split counts its ids anew, the results' own name has to say which is meant."""
    with_id: dict[str, list[ImageRecord]] = defaultdict(list)
    for record in dataset.images:
        if (key := coco_id(record)) and key in used:
            with_id[key].append(record)
    if any(len(records) > 1 for records in with_id.values()):
        split = split_of(path)
        with_id = {k: [r for r in own if split and r.split == split] for k, own in with_id.items()}
        if {len(records) for records in with_id.values()} - {0} != {1}:
            raise InputError(
                f"{path}: its image ids occur in several of the dataset's files; give only the "
                "file that the model saw, or put the split in this one's name, as in val.json"
            )
    return {key: records[0] for key, records in with_id.items() if records}


def _by_number(dataset: Dataset) -> dict[str, ImageRecord]:
    """Without COCO's ids, tools take the number in a file's name: 139 for `000139.jpg`."""
    numbered: dict[str, list[ImageRecord]] = defaultdict(list)
    for record in dataset.images:
        stem = image_stem("".join(path_steps(record.name)[-1:]))
        if stem.isdecimal():
            numbered[stem.lstrip("0") or "0"].append(record)
    return {key: records[0] for key, records in numbered.items() if len(records) == 1}
