"""A dataset's label fields, and which of them a run reads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import bson
import fiftyone as fo

from annograde.core import FIELD_PREFIX, InputError, ReadOptions

from ._database import Collection, Document, value_at

LabelKey = tuple[str, Any, int, int]
"""A label's field, id, a hash of what was drawn, and how many such labels precede it.

Ids alone do not do: cloning a field or reusing a label object repeats them, and a label keeps its
id when it is moved.
"""

DRAWN = ("label", "bounding_box", "mask", "mask_path", "points", "closed", "filled", "rotation")
"""The attributes that say what a label shows, and where."""

IMPORTED = "annograde_import"
"""The key in a field's `info` under which an import describes it."""

_LISTS = ("Detections", "Polylines", "Keypoints", "Classifications")
_KINDS = ("Detection", "Polyline", "Segmentation", "Keypoint", "Classification")


@dataclass(frozen=True, slots=True)
class LabelField:
    """A field of one label or a list of them. `kind` is the class of a single label."""

    path: str
    kind: str
    list_name: str | None = None

    @classmethod
    def listing(cls, path: str, kind: str) -> LabelField:
        """A field that holds a list of labels."""
        return cls(path, kind, f"{kind.lower()}s")

    @property
    def labels_path(self) -> str:
        return f"{self.path}.{self.list_name}" if self.list_name else self.path

    @property
    def holds_keywords(self) -> bool:
        return self.kind == "Classification"

    @property
    def scored_as(self) -> LabelField:
        """Where region scores go. A Segmentation has no place for them, so we derive a field."""
        if self.kind != "Segmentation":
            return self
        return LabelField.listing(own_name("regions", self.path), "Detection")

    def holding(self, labels: list[Document]) -> Document:
        """The value of this field when it lists these labels."""
        return {"_cls": f"{self.kind}s", f"{self.list_name}": labels}

    def labels(self, sample: Document) -> list[tuple[str, Document]]:
        """Each label with its path in the sample. In a patch, a list has become its one label."""
        value = value_at(sample, self.path)
        if not isinstance(value, dict):
            return []
        if value.get("_cls") not in _LISTS:
            return [(self.path, value)]
        root = self.labels_path
        labels = value.get(self.list_name) or ()
        return [(f"{root}.{i}", label) for i, label in enumerate(labels) if label]

    def keyed(self, sample: Document) -> Iterator[tuple[LabelKey, str, Document]]:
        """Each label with its key and its path in the sample."""
        seen: dict[Any, int] = {}
        image = sample["filepath"]
        for place, label in self.labels(sample):
            identity = (self.path, label.get("_id"), hash((image, drawing_of(label))))
            count = seen[identity] = seen.get(identity, -1) + 1
            yield (*identity, count), place, label


def drawing_of(label: Document) -> bytes:
    """All that a label shows, and where."""
    drawn: bytes = bson.encode({name: label[name] for name in DRAWN if label.get(name)})
    return drawn


def own_name(*words: str) -> str:
    """The name of a field that we make."""
    return FIELD_PREFIX + re.sub(r"\W", "_", "_".join(words))


def label_fields(collection: Collection) -> dict[str, LabelField]:
    """The user's label fields of any type, nested ones included."""
    return {field.path: field for field in _walk(collection.get_field_schema(), "")}


def readable_fields(collection: Collection) -> dict[str, LabelField]:
    """The label fields that hold regions or keywords."""
    return {path: field for path, field in label_fields(collection).items() if field.kind in _KINDS}


def predicted_fields(dataset: Collection) -> list[str]:
    """The fields of regions that a model drew."""
    fields = readable_fields(dataset).values()
    return [f.path for f in fields if not f.holds_keywords and _is_predicted(dataset, f)]


def choose_fields(
    collection: Collection, options: ReadOptions
) -> tuple[tuple[LabelField, ...], list[str]]:
    """The fields to read, and notes on those that were passed over."""
    fields, readable = label_fields(collection), readable_fields(collection)
    if options.annotator_fields and options.annotator_attribute:
        raise InputError("give --annotator-fields or --annotator-attribute, not both")
    name = collection._root_dataset.name
    unwanted = {path for owner, path in options.fields_passed_over if owner == name}
    named = [
        p for p in dict.fromkeys((*options.annotator_fields, *options.fields)) if p not in unwanted
    ]
    readable = {path: field for path, field in readable.items() if path not in unwanted}
    for path in (*named, *options.free_text):
        if path not in readable:
            what = f"holds {fields[path].kind} labels" if path in fields else "is no label field"
            raise InputError(f"'{path}' {what}; we can read: {', '.join(readable) or 'none'}")
    if named:
        return tuple(readable[path] for path in named), []
    dataset = collection._root_dataset
    # A pose's many keypoints would swamp the regions, so they are read only on request.
    usable = [f for f in readable.values() if f.kind != "Keypoint" or imported(dataset, f)]
    chosen = _without_predictions(dataset, usable, options.predictions)
    if not chosen and len(collection):
        wanted = "predictions" if options.predictions else "regions or classifications"
        raise InputError(f"'{dataset.name}' has no field of {wanted}")
    notes = []
    if passed := [path for path, field in fields.items() if field not in chosen]:
        notes.append(f"These label fields were not read (see --field): {', '.join(passed)}")
    layers = [f.path for f in chosen if not f.holds_keywords and not imported(dataset, f)]
    if len(layers) > 1:
        notes.append(
            f"{', '.join(layers)} were read as parts of one labelling; "
            "--field narrows them, and --annotator-fields compares them"
        )
    return tuple(chosen), notes


def imported(dataset: Collection, field: LabelField) -> Document:
    """What an import recorded about a field; empty for any other field."""
    description: Document = (dataset.get_field(field.path).info or {}).get(IMPORTED, {})
    return description


def _walk(schema: dict[str, Any], parent: str) -> Iterator[LabelField]:
    for name, field in schema.items():
        if name.startswith(FIELD_PREFIX) or not isinstance(field, fo.EmbeddedDocumentField):
            continue
        kind = field.document_type.__name__
        if kind in _LISTS:
            yield LabelField.listing(parent + name, kind.removesuffix("s"))
        elif issubclass(field.document_type, fo.Label):
            yield LabelField(parent + name, kind)
        else:
            yield from _walk(field.get_field_schema(), f"{parent}{name}.")


def _without_predictions(
    dataset: Collection, fields: Sequence[LabelField], only_predictions: bool
) -> list[LabelField]:
    """Model output is nobody's work, so it is read only on request or for want of other fields."""
    predicted = [field for field in fields if _is_predicted(dataset, field)]
    if only_predictions:
        return predicted
    by_people = {field.holds_keywords for field in fields if field not in predicted}
    return [f for f in fields if f not in predicted or f.holds_keywords not in by_people]


def _is_predicted(dataset: Collection, field: LabelField) -> bool:
    """Whether the field has labels, and each has a confidence."""
    path = field.labels_path
    lacking = (
        {path: {"$elemMatch": {"confidence": None}}}
        if field.list_name
        else {path: {"$ne": None}, f"{path}.confidence": None}
    )
    find = dataset._sample_collection.find_one
    return not find(lacking, ["_id"]) and bool(find({f"{path}._id": {"$exists": True}}, ["_id"]))
