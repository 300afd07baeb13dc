"""Reading the output manifests of SageMaker Ground Truth: boxes, and classes of whole images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annograde.connectors.common.names import path_steps
from annograde.connectors.common.readers import FileReader
from annograde.connectors.files._values import as_dict, as_list, as_number, as_size, as_text
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    ImageRecord,
    InputError,
    KeywordSet,
    Problem,
    ReadOptions,
    Region,
    read_shape,
)

Entry = dict[str, Any]

_SOURCE = "source-ref"
_METADATA = "-metadata"


def is_sagemaker(document: Any, path: Path) -> bool:
    """Whether JSON lines, or one, each refer to a source."""
    return any(_SOURCE in line for line in _lines(document)[:10])


def read_sagemaker(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """A record for each line. Of several jobs that drew boxes, the latest adjusts the others."""
    records, problems = [], []
    unread: dict[str, None] = {}
    for number, line in enumerate(_lines(document), 1):
        if name := "/".join(path_steps(as_text(line.get(_SOURCE)))):
            records.append(_record(name, line, unread))
        else:
            problems.append(Problem(f"{path}, line {number}", f"it has no '{_SOURCE}'"))
    if not any(record.annotations for record in records):
        held = f"only {', '.join(unread)}" if unread else "no labels"
        raise InputError(
            f"{path}: is a SageMaker Ground Truth manifest with {held}; boxes and classes are read"
        )
    notes = (f"{path.name}: passed over {', '.join(unread)}",) if unread else ()
    return Dataset(tuple(records), problems=tuple(problems), notes=notes)


def _lines(document: Any) -> list[Entry]:
    return list(map(as_dict, as_list(document) or [document]))


def _jobs(line: Entry) -> Iterator[tuple[str, Any, Entry]]:
    """The name, result and metadata of each job that did not fail, the oldest first."""
    about = {
        k.removesuffix(_METADATA): as_dict(v) for k, v in line.items() if k.endswith(_METADATA)
    }
    for name in sorted(about, key=lambda name: as_text(about[name].get("creation-date"))):
        if name in line and "failure-reason" not in about[name]:
            yield name, line[name], about[name]


def _record(name: str, line: Entry, unread: dict[str, None]) -> ImageRecord:
    drawn: list[tuple[str, Entry, Entry]] = []
    answers = []
    for job, result, about in _jobs(line):
        kind, classes = as_text(about.get("type")), as_dict(about.get("class-map"))
        if "annotations" in as_dict(result):
            drawn.append((job, result, classes))
        elif "image-classification" in kind:
            chosen = [_label(c, classes) for c in as_list(result)] or [
                as_text(about.get("class-name"))
            ]
            answers.append(KeywordSet(job, frozenset((choice,) for choice in chosen if choice)))
        else:
            unread[f"the job '{job}' ({kind or 'of no type'})"] = None
    unread |= dict.fromkeys(f"the job '{job}' (adjusted by a later one)" for job, *_ in drawn[:-1])
    _, result, classes = drawn[-1] if drawn else ("", {}, {})
    regions = tuple(
        Region(str(number), read_shape(_box, box), _label(box.get("class_id"), classes))
        for number, box in enumerate(map(as_dict, as_list(result.get("annotations"))), 1)
    )
    frame = as_dict(next(iter(as_list(result.get("image_size"))), None))
    work = (Annotation(regions=regions, keyword_sets=tuple(answers)),) if drawn or answers else ()
    return ImageRecord(name, work, size=as_size(frame.get("width"), frame.get("height")))


def _label(class_id: Any, classes: Entry) -> str | None:
    return as_text(classes.get(as_text(class_id), class_id)) or None


def _box(box: Entry) -> Box:
    return Box(*(as_number(box[key]) for key in ("left", "top", "width", "height")))


READER = FileReader("sagemaker", "SageMaker Ground Truth", "json", is_sagemaker, read_sagemaker)
