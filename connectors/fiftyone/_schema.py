"""The fields that we add to a dataset: declaring, indexing and finding them again.

Each carries a mark in its `info`, which stays with it when the dataset is cloned or its parent is
renamed. Deleting the run would lose a list that was kept there.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import fiftyone as fo

from annograde.core import FIELD_PREFIX, InputError, Push

from ._database import Collection
from ._fields import LabelField, own_name
from ._findings import FINDINGS, MISSING, SUGGESTED
from ._write import consensus_field

FORMAT = 2
"""The version of all that a push stores in a dataset."""

_MARK = "annograde"
_INDEXED = tuple(map(own_name, ("quality", "quality_min", "quality_mean", "flagged", "agreement")))
_TYPES = {"grade": fo.StringField, "reason": fo.StringField, "flagged": fo.IntField}
_DESCRIPTIONS = {
    "quality": "Estimated overlap (IoU) with a careful annotation of the same object, 0 to 1",
    "grade": "good, check or poor",
    "reason": "Why the region is not graded good",
    "fit": "The learned score, from the pixels and this region alone, 0 to 1",
    "peer": "Agreement with other annotators' regions on the same object, 0 to 1",
    "quality_min": "The lowest quality among the image's objects, each at its best region",
    "quality_mean": "The mean quality of the image's objects, each at its best region",
    "flagged": "How many of the image's objects and other findings are flagged",
    "agreement": "Mean pairwise agreement of the image's annotators, 0 to 1",
    "invalid_share": "The share of the image's keywords that the majority does not support",
}
_OF_FINDINGS = {"kind": "What kind of error it is", "suggested_label": "The class that seems right"}


@dataclass(frozen=True, slots=True)
class _Declaration:
    path: str
    type: Any
    description: str
    label_type: Any = None


def declare(dataset: Collection, fields: Sequence[LabelField], push: Push) -> None:
    """Declare each field that gets a value, since the App shows no other. Raises `InputError`."""
    wanted = list(_declarations(fields, push))
    for declaration in wanted:
        _check(dataset, declaration)
    for declaration in wanted:
        path, mark = declaration.path, {_MARK: {"format": FORMAT}}
        field = dataset.get_field(path)
        if field is None:
            dataset.add_sample_field(
                path,
                declaration.type,
                embedded_doc_type=declaration.label_type,
                description=declaration.description,
                info=mark,
            )
        elif _MARK not in (field.info or {}):
            # Samples copied from a scored dataset bring the values without the mark.
            field.info = (field.info or {}) | mark
            field.save()


def index(dataset: Collection) -> None:
    """Index the headline scores: without that, the App has no slider or sort order for them."""
    existing = dataset.list_indexes()
    for path in own_paths(dataset):
        if path.rpartition(".")[2] in _INDEXED and path not in existing:
            dataset.create_index(path)


def own_paths(dataset: Collection) -> list[str]:
    """Every field that we made. A user's copy of one has the mark, but not the name."""
    return [
        path
        for path, field in dataset.get_field_schema(flat=True).items()
        if path.rpartition(".")[2].startswith(FIELD_PREFIX) and _MARK in (field.info or {})
    ]


def check_writable(dataset: Collection, paths: Iterable[str]) -> None:
    """Our updates go past FiftyOne's own check for locked fields, so we make it here."""
    for path in paths:
        if getattr(dataset.get_field(path), "read_only", False):
            raise InputError(
                f"the field '{path}' of '{dataset.name}' is read-only; unlock it first"
            )


def _check(dataset: Collection, declaration: _Declaration) -> None:
    path = declaration.path
    check_writable(dataset, filter(None, (path.rpartition(".")[0], path)))
    field = dataset.get_field(path)
    label_type = getattr(field, "document_type", None)
    if field and (type(field), label_type) != (declaration.type, declaration.label_type):
        raise InputError(f"'{dataset.name}' has its own field '{path}'; rename it first")


def _declarations(fields: Sequence[LabelField], push: Push) -> Iterator[_Declaration]:
    results = [result for image in push.images for result in image.regions]
    for field in fields:
        found = [result for result in results if result.region.layer == field.path]
        names = {name for result in found for name in result.scores}
        if any(result.grade for result in found):
            names |= {"grade", "reason"}
        if field.scored_as != field and found:
            yield _labels(field.scored_as, f"The regions of {field.path}")
        parent = f"{field.scored_as.labels_path}."
        yield from (_value(parent, name) for name in push.region_fields if name in names)
    names = {name for image in push.images for name in image.fields}
    yield from (_value("", name) for name in push.image_fields if name in names)
    off_regions = [
        finding for image in push.images for finding in image.findings if finding.flagged
    ]
    if "quality" in push.region_fields and (off_regions or any(r.grade for r in results)):
        yield _labels(FINDINGS, "What is probably wrong, and the chance that it is")
        for name, description in _OF_FINDINGS.items():
            yield _Declaration(f"{FINDINGS.labels_path}.{name}", fo.StringField, description)
        yield _labels(SUGGESTED, "Where each flagged region seems to belong")
        if any(finding.suggestion for finding in off_regions):
            yield _labels(MISSING, "Objects that seem to lack a label")
    for question in dict.fromkeys(q for image in push.images for q in image.consensus):
        yield _labels(consensus_field(question), f"Consensus on {question}")


def _value(parent: str, name: str) -> _Declaration:
    description = _DESCRIPTIONS.get(name, f"The {name} score; higher is better")
    return _Declaration(parent + own_name(name), _TYPES.get(name, fo.FloatField), description)


def _labels(field: LabelField, description: str) -> _Declaration:
    label_type = getattr(fo, f"{field.kind}s")
    return _Declaration(field.path, fo.EmbeddedDocumentField, description, label_type)
