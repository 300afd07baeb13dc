"""Making a new dataset of records, with every annotator's work."""

import keyword
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import fiftyone as fo
from bson import ObjectId
from PIL import Image
from pymongo import UpdateOne

from annograde.core import (
    FIELD_PREFIX,
    RELATIVE_FRAME,
    Dataset,
    ImageRecord,
    InputError,
    Invalid,
    ItemError,
    LocalImage,
    Problem,
    Progress,
    Region,
    Scalar,
    Size,
    keyword_text,
    load_image,
    read_header,
)

from ._database import Collection, Document, batches, database_errors
from ._fields import IMPORTED
from ._findings import ACCEPTED
from ._geometry import label_of, new_label
from ._read import ANNOTATOR_ATTRIBUTES, LINK, SECONDS, VIEWERS

_FORMAT = 1
_ANNOTATOR = ANNOTATOR_ATTRIBUTES[0]
_REGION_FIELDS = {"Detection": "detections", "Polyline": "polylines", "Keypoint": "keypoints"}
_LABEL_NAMES = {*fo.Detection._fields, *fo.Polyline._fields, *fo.Keypoint._fields, "rotation"}
_SCALAR_TYPES = {bool: fo.BooleanField, int: fo.IntField, float: fo.FloatField}
_DOWNLOADS = 8


@dataclass(frozen=True, slots=True)
class Created:
    """A new dataset, the view of its samples whose image arrived, and why the others' did not."""

    dataset: Collection
    usable: Collection
    problems: tuple[Problem, ...]


@dataclass(frozen=True, slots=True)
class _Placed:
    """A record whose image has been given a lasting path."""

    record: ImageRecord
    path: Path
    failure: str | None = None


@database_errors()
def check_new_name(name: str) -> None:
    """Refuse a name that is taken or that FiftyOne would not accept."""
    try:
        fo.core.dataset._validate_dataset_name(name)
    except ValueError as error:
        raise InputError(f"no dataset can be named '{name}': {error}") from error


@database_errors()
def create_dataset(name: str, data: Dataset, progress: Progress) -> Created:
    """Make a persistent dataset, whole or not at all. Downloaded images get a lasting copy."""
    problems, failed = [], []
    with _new_dataset(name) as (dataset, folder), ThreadPoolExecutor(_DOWNLOADS) as threads:
        writer = _SampleWriter(dataset, data)
        jobs = list(zip(data.images, _copy_paths(data.images, folder), strict=True))
        for batch in batches(jobs, "Importing", progress):
            placed = list(threads.map(lambda job: _place(*job), batch))
            for sample_id, image in zip(writer.add(placed), placed, strict=True):
                if image.failure:
                    problems.append(Problem(image.record.name, image.failure))
                    failed.append(sample_id)
        if failed and len(failed) == len(jobs):
            raise InputError(f"no dataset was made, as no image could be had: {problems[0]}")
        writer.finish()
    return Created(dataset, dataset.exclude(failed) if failed else dataset, tuple(problems))


@contextmanager
def _new_dataset(name: str) -> Iterator[tuple[Collection, Path]]:
    check_new_name(name)
    dataset = fo.Dataset(name)
    dataset.media_type = "image"
    folder = Path(fo.config.default_dataset_dir, f"{dataset.slug}-{dataset._doc.id}")
    try:
        yield dataset, folder
        dataset.persistent = True
    except BaseException:
        dataset.delete()
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _copy_paths(records: Iterable[ImageRecord], folder: Path) -> Iterator[Path]:
    """Where each image's copy would go: under its own name, and never outside the folder."""
    taken = set()
    for number, record in enumerate(records, 1):
        name = PurePosixPath(record.name.replace("\\", "/")).name.strip(".")[-200:] or "image"
        yield folder / f"{number}.d" / name if name.lower() in taken else folder / name
        taken.add(name.lower())


def _place(record: ImageRecord, copy: Path) -> _Placed:
    try:
        content = record.fetch()
        size = read_header(content, annotated_size=record.size).size
        fitted = record.fitted(size)
        # The App follows the EXIF turn, even where the annotator's tool did not.
        upright = size == read_header(content).size
        if upright and isinstance(record.file, LocalImage) and isinstance(content, Path):
            return _Placed(fitted, content.resolve())
        copy.parent.mkdir(parents=True, exist_ok=True)
        if upright:
            copy.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
        else:
            copy = copy.with_name(f"{copy.name}.png")
            Image.fromarray(load_image(content, annotated_size=record.size)).save(copy)
        return _Placed(fitted, copy)
    except ItemError as error:
        return _Placed(record, copy, str(error))
    except OSError as error:
        raise InputError(f"{copy}: cannot be written: {error.strerror or error}") from error


class _SampleWriter:
    """Declares a dataset's fields, and fills them a batch at a time."""

    def __init__(self, dataset: Collection, data: Dataset) -> None:
        self._dataset = dataset
        self._taken = {*dataset.get_field_schema(), *dir(fo.Sample), "frames", "rater_list"}
        self._taken |= {*_REGION_FIELDS.values(), VIEWERS, SECONDS, LINK}
        self._used: set[str] = set()
        dataset.add_sample_field(VIEWERS, fo.ListField, subfield=fo.StringField)
        dataset.add_sample_field(SECONDS, fo.ListField)  # A list of floats could hold no None.
        dataset.add_sample_field(LINK, fo.StringField)
        for kind, path in _REGION_FIELDS.items():
            self._add_labels(path, getattr(fo, f"{kind}s"), {})
        sets = (s for image in data.images for work in image.annotations for s in work.keyword_sets)
        self._questions = {}
        for question, method in {s.question: s.method for s in sets}.items():
            path = self._questions[question] = self._free_name(question)
            vocabulary = [list(keyword) for keyword in data.vocabularies.get(question, ())]
            self._add_labels(path, fo.Classifications, {"method": method, "vocabulary": vocabulary})
        self._scalars = dict(self._add_scalars(data.images))
        dataset.default_classes = list(data.classes)
        dataset.info["categories"] = [{"id": i, "name": name} for name, i in data.classes.items()]
        dataset.save()

    def add(self, images: list[_Placed]) -> list[str]:
        """Labels are written as plain documents, which is many times faster than as objects."""
        samples = [fo.Sample(str(i.path), tags=_tags(i.record), media_type="image") for i in images]
        ids: list[str] = self._dataset.add_samples(samples, progress=False)
        self._dataset._sample_collection.bulk_write(
            [
                UpdateOne({"_id": ObjectId(sample_id)}, {"$set": self._values(image.record)})
                for sample_id, image in zip(ids, images, strict=True)
            ]
        )
        return ids

    def finish(self) -> None:
        """Drop the region fields that nothing went into, unless no other label field is left."""
        unused = [path for path in _REGION_FIELDS.values() if path not in self._used]
        nothing = not self._used and not self._questions
        if unused := unused[nothing:]:
            self._dataset.delete_sample_fields(unused)

    def _values(self, record: ImageRecord) -> Document:
        work = record.annotations
        values: Document = {LINK: record.link}
        values |= {
            path: kind(record.fields[n])
            for n, (path, kind) in self._scalars.items()
            if n in record.fields
        }
        if not work:
            return values
        values |= {VIEWERS: [w.annotator for w in work], SECONDS: [w.seconds for w in work]}
        values |= {p: {"_cls": f"{kind}s", p: []} for kind, p in _REGION_FIELDS.items()}
        size = record.frame
        for annotation, region in record.regions():
            label = _region_label(region, size) | {_ANNOTATOR: annotation.annotator}
            path = _REGION_FIELDS[label["_cls"]]
            values[path][path].append(label)
            self._used.add(path)
        for annotation in work:
            for answer in annotation.keyword_sets:
                empty = {"_cls": "Classifications", "classifications": []}
                values.setdefault(self._questions[answer.question], empty)["classifications"] += (
                    new_label(ObjectId(), keyword_text(keyword), {"_cls": "Classification"})
                    | {_ANNOTATOR: annotation.annotator}
                    | ({"path": list(keyword)} if len(keyword) > 1 else {})
                    for keyword in sorted(answer.keywords)
                )
        return values

    def _add_labels(self, path: str, label_type: Any, about: Document) -> None:
        info = {IMPORTED: {"format": _FORMAT, **about}}
        add = self._dataset.add_sample_field
        add(path, fo.EmbeddedDocumentField, embedded_doc_type=label_type, info=info)
        labels = f"{path}.{label_type._LABEL_LIST_FIELD}"
        add(f"{labels}.{_ANNOTATOR}", fo.StringField)
        if label_type is not fo.Classifications:
            add(f"{labels}.region_id", fo.StringField)

    def _add_scalars(self, records: Iterable[ImageRecord]) -> Iterator[tuple[str, Any]]:
        """Declare a field for each item of task data; text, where its values differ in type."""
        types: dict[str, set[type]] = {}
        for record in records:
            for name, value in record.fields.items():
                types.setdefault(name, set()).add(_stored_type(value))
        for name, found in types.items():
            kind = float if found == {int, float} else found.pop() if len(found) == 1 else str
            path = self._free_name(name)
            self._dataset.add_sample_field(path, _SCALAR_TYPES.get(kind, fo.StringField))
            yield name, (path, kind)

    def _free_name(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted).strip("_")
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith(FIELD_PREFIX):
            name = f"field_{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _tags(record: ImageRecord) -> list[str]:
    return [*([record.split] if record.split else []), *([ACCEPTED] if record.accepted else [])]


def _region_label(region: Region, size: Size | None) -> Document:
    if size is None:
        region = replace(region, shape=Invalid("the size of the image was not known on import"))
    try:
        geometry = label_of(region.shape, size or RELATIVE_FRAME)
    except ItemError as error:
        geometry = label_of(Invalid(str(error)), RELATIVE_FRAME)
    label = _plain_attributes(region.attributes) | new_label(ObjectId(), region.label, geometry)
    label |= {"region_id": region.id, "tags": [ACCEPTED] if region.accepted else []}
    return label | ({"iscrowd": 1} if region.crowd else {})


def _plain_attributes(attributes: Mapping[str, Any]) -> Document:
    return {
        name: _stored_type(value)(value)
        for name, value in attributes.items()
        if isinstance(value, Scalar)
        and re.fullmatch(r"[^\W_]\w*", name)
        and name not in _LABEL_NAMES
    }


def _stored_type(value: Scalar) -> type:
    """MongoDB's integers have 64 bits."""
    return str if isinstance(value, int) and value.bit_length() > 63 else type(value)
