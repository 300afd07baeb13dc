"""Reading COCO, and the one-file-per-image variant of Segment Anything."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from annograde.connectors.common.readers import FileReader, UnknownFormatError
from annograde.connectors.files._values import (
    ANNOTATOR_KEYS,
    as_confidence,
    as_dict,
    as_flag,
    as_size,
    as_text,
    as_whole,
    other_keys,
)
from annograde.core import (
    UNNAMED_ANNOTATOR,
    Annotation,
    Dataset,
    ImageRecord,
    InputError,
    Mask,
    Problem,
    ReadOptions,
    Region,
    Size,
    bulk_dataclass,
    counted,
)

from .entries import REGION_KEYS, by_image
from .shapes import Entry, angles_are_degrees, coco_shape, pose_of

_NAME_KEYS = ("file_name", "filename", "path", "coco_url", "url")
_IMAGE_KEYS = frozenset({"id", "image_id", "file_name", "width", "height"})
_Listing = tuple[Entry, list[Region | Entry]]
"""An entry of `images`, and those of its annotations."""

_OTHER_KINDS = {
    "caption": "holds captions, not regions",
    "segments_info": "is panoptic COCO, whose masks lie in PNG files; give the instances file",
}


@bulk_dataclass
class CocoOrigin:
    """What a COCO export carries over: the image's id, and the file's header."""

    image_id: str
    header: Entry


def coco_id(record: ImageRecord) -> str | None:
    """The id of a record's image in the COCO file that it comes from, if it does."""
    return (record.origin.image_id or None) if isinstance(record.origin, CocoOrigin) else None


def is_coco(document: Any) -> bool:
    """Whether a JSON document is laid out as COCO."""
    if not isinstance(document, dict):
        return False
    if "images" in document:
        return "annotations" in document or "categories" in document
    return isinstance(document.get("image"), dict) and "annotations" in document


def _other_kind(document: Entry) -> str | None:
    """Why a file that is laid out as COCO holds nothing to read, if so."""
    entries = document.get("annotations")
    if not (isinstance(entries, list) and entries and isinstance(entries[0], dict)):
        return None
    if "bbox" in entries[0] or "segmentation" in entries[0]:
        return None
    return next((why for key, why in _OTHER_KINDS.items() if key in entries[0]), None)


def read_coco(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """The records of a parsed COCO file, without their image files. It uses up the annotations."""
    if why := _other_kind(document):
        raise UnknownFormatError(f"{path}: {why}")
    return _Reader(document, path, options).dataset()


class _Reader:
    def __init__(self, document: Entry, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.labelled = "annotations" in document
        self.header = {k: document[k] for k in ("info", "licenses") if document.get(k)}
        self.header["categories"] = self._entries(document, "categories")
        self.entries = self._entries(document, "annotations")
        document["annotations"] = []
        if "images" in document:
            self.listings = self._entries(document, "images")
        else:
            self.listings = [document["image"] | {"id": 1}]
            self.entries = [entry | {"image_id": 1} for entry in self.entries]
        self.annotator_key = _annotator_key(self.entries + self.listings, options)
        if options.annotator_attribute and not self.annotator_key:
            missing = options.annotator_attribute
            raise InputError(f"{path}: no image or annotation has the key '{missing}'")
        self.region_keys = REGION_KEYS | {self.annotator_key or "id"}
        self.image_keys = _IMAGE_KEYS | {self.annotator_key or "id"}
        self.labels, self.classes = _categories(self.header["categories"], self.entries)
        self.in_degrees = angles_are_degrees(self.entries)
        self.only_crowds = len(self.entries) > 1 and all(
            as_flag(entry.get("iscrowd")) and "ignore" not in entry for entry in self.entries
        )
        self.false_crowds = 0

    def dataset(self) -> Dataset:
        signed = chain(self.entries, self.listings) if self.annotator_key else ()
        names = set(map(self._annotator, signed)) - {""}
        listed = self._listings_by_id()
        drawn = by_image(self.entries, listed, self.labels, self.annotator_key)
        by_name: dict[str, list[_Listing]] = defaultdict(list)
        for image_id, named in listed.items():
            entries = drawn.pop(image_id)
            if len(named) > 1:
                self._fail(f"image {image_id}", f"the id is used by {' and '.join(named)}")
            elif "" in named:
                self._fail(f"image {image_id}", "it has no file name")
            else:
                name, listing = named.popitem()
                by_name[name].append((listing, entries))
        for image_id, entries in drawn.items():
            self._fail(f"image {image_id}", f"is not listed, but has {len(entries)} annotation(s)")
        usual = "" if len(names) > 1 else next(iter(names), UNNAMED_ANNOTATOR)
        repeats = (listings for listings in by_name.values() if len(listings) > 1)
        repeated = any(sum(bool(entries) for _, entries in listings) > 1 for listings in repeats)
        records = tuple(
            self._record(name, listings, usual, numbered=repeated and not names)
            for name, listings in by_name.items()
        )
        return Dataset(
            records, self.classes, problems=tuple(self.problems), notes=tuple(self._notes())
        )

    def _notes(self) -> Iterator[str]:
        name = self.path.name
        if self.false_crowds:
            masks = counted(self.false_crowds, "mask")
            yield f"{name}: {masks} marked iscrowd were read as objects, since CVAT marks all so"
        declared = {as_text(category.get("id")) for category in self.header["categories"]}
        if undeclared := [key for key in self.labels if key not in declared]:
            ids = ", ".join(undeclared[:10])
            yield f"{name}: category ids that are not listed became classes of their own: {ids}"
        if self.in_degrees:
            yield f"{name}: a box's fifth number was read as degrees, clockwise about its centre"

    def _entries(self, document: Entry, key: str) -> list[Entry]:
        values = document.get(key) or []
        if not isinstance(values, list):
            raise InputError(f"{self.path}: '{key}' should be a list")
        entries = [value for value in values if isinstance(value, dict)]
        if len(entries) < len(values):
            self._fail(key, f"{len(values) - len(entries)} of the entries are not objects")
        return entries

    def _listings_by_id(self) -> dict[str, dict[str, Entry]]:
        by_id: dict[str, dict[str, Entry]] = defaultdict(dict)
        for listing in self.listings:
            name = next(filter(None, map(as_text, map(listing.get, _NAME_KEYS))), "")
            by_id[as_text(listing.get("id", listing.get("image_id", name)))][name] = listing
        return by_id

    def _record(
        self, name: str, listings: list[_Listing], usual: str, *, numbered: bool
    ) -> ImageRecord:
        """One record from all listings of a file name. Each listing is one annotator's work."""
        first = listings[0][0]
        size = as_size(first.get("width"), first.get("height"))
        work: dict[str, list[Region]] = defaultdict(list)
        for number, (listing, entries) in enumerate(listings, 1):
            if as_size(listing.get("width"), listing.get("height")) != size:
                self._fail(name, "is listed more than once, with different sizes")
                return ImageRecord(name, size=size)
            owner = f"annotator {number}" if numbered else self._annotator(listing)
            for entry in entries:
                if isinstance(entry, Region):
                    work[owner or UNNAMED_ANNOTATOR].append(entry)
                else:
                    annotator = self._annotator(entry) or owner or UNNAMED_ANNOTATOR
                    work[annotator].append(self._region(entry, size))
            seen = self.labelled and listing.get("annotated") is not False
            if not entries and seen and (owner or usual):
                work.setdefault(owner or usual, [])
        extras = other_keys(first, self.image_keys)
        return ImageRecord(
            name,
            tuple([Annotation(annotator, tuple(regions)) for annotator, regions in work.items()]),
            size=size,
            fields={k: v for k, v in extras.items() if isinstance(v, (str, int, float))},
            origin=CocoOrigin(as_text(first.get("id", first.get("image_id"))), self.header),
        )

    def _region(self, entry: Entry, size: Size | None) -> Region:
        shape = coco_shape(entry, size, in_degrees=self.in_degrees)
        crowd = as_flag(entry.get("iscrowd"))
        if crowd and isinstance(shape, Mask) and (self.only_crowds or _is_cvat_object(entry)):
            crowd = False
            self.false_crowds += 1
        return Region(
            as_text(entry["id"]),
            shape,
            self.labels.get(as_text(entry.get("category_id"))),
            crowd=crowd,
            attributes=other_keys(entry, self.region_keys),
            origin=pose_of(entry, size),
            confidence=as_confidence(entry["score"]) if "score" in entry else None,
        )

    def _annotator(self, entry: Entry) -> str:
        if not (key := self.annotator_key):
            return ""
        return as_text(entry[key] if key in entry else as_dict(entry.get("attributes")).get(key))

    def _fail(self, where: str, what: str) -> None:
        self.problems.append(Problem(f"{self.path}, {where}", what))


def _is_cvat_object(entry: Entry) -> bool:
    """CVAT gives every shape `occluded`. Its users mark a true crowd with an attribute."""
    attributes = as_dict(entry.get("attributes"))
    marked = any(as_flag(attributes.get(key)) for key in ("is_crowd", "iscrowd"))
    return "occluded" in attributes and not marked


def _annotator_key(entries: list[Entry], options: ReadOptions) -> str | None:
    present = set().union(*entries)
    if "attributes" in present:
        present = present.union(*(as_dict(entry.get("attributes")) for entry in entries))
    wanted = [options.annotator_attribute] if options.annotator_attribute else ANNOTATOR_KEYS
    return next((key for key in wanted if key in present), None)


def _categories(
    declared: list[Entry], entries: list[Entry]
) -> tuple[dict[str, str], dict[str, int]]:
    """Each category id's label, and each label's class id.

    Undeclared ids stand for themselves. Of categories that share a name, as Roboflow's unused
    parent often does, the most used keeps it and the others get their id appended.
    """
    uses = Counter(map(as_text, [entry.get("category_id") for entry in entries]))
    labels = {as_text(c.get("id")): as_text(c.get("name")) for c in declared}
    labels = {key: labels.get(key) or key for key in [*labels, *sorted(uses)] if key}
    taken = set()
    for key in sorted(labels, key=lambda key: -uses[key]):
        if labels[key] in taken:
            labels[key] += f" ({key})"
        taken.add(labels[key])
    ids = {label: as_whole(key) for key, label in labels.items()}
    return labels, {label: number for label, number in ids.items() if number is not None}


READER = FileReader(
    "coco",
    "COCO",
    "json",
    lambda document, path: is_coco(document),
    read_coco,
    per_image=lambda document, path: "images" not in document,
)
