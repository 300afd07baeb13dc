"""Reading COCO, and the one-file-per-image variant of Segment Anything."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from annograde.connectors.files._values import as_flag, as_size, as_text, as_whole, other_keys
from annograde.core import (
    MAX_PIXELS,
    UNNAMED_ANNOTATOR,
    Annotation,
    Bounds,
    Box,
    Dataset,
    ImageRecord,
    InputError,
    ItemError,
    Line,
    Mask,
    Point,
    Polygon,
    Problem,
    ReadOptions,
    Region,
    Shape,
    Size,
    as_vertices,
    encode_runs,
    read_shape,
    same_proportions,
)

Entry = dict[str, Any]

_ANNOTATOR_KEYS = ("annotator", "annotator_id", "rater_id", "worker_id")
_NAME_KEYS = ("file_name", "filename", "path", "coco_url", "url")
_IMAGE_KEYS = frozenset({"id", "image_id", "file_name", "width", "height"})
_REGION_KEYS = frozenset(
    {"id", "image_id", "category_id", "segmentation", "bbox", "area", "iscrowd"}
)
_OTHER_KINDS = {
    "caption": "holds captions, not regions",
    "segments_info": "is panoptic COCO, whose masks lie in PNG files; give the instances file",
}


@dataclass(frozen=True, slots=True)
class CocoOrigin:
    """What a COCO export carries over: the image's id and declared size, and the file's header."""

    image_id: int | None
    size: Size | None
    header: Entry


def is_coco(document: Any) -> bool:
    """Whether a JSON document is laid out as COCO."""
    if not isinstance(document, dict):
        return False
    if "images" in document:
        return "annotations" in document or "categories" in document
    return isinstance(document.get("image"), dict) and "annotations" in document


def other_kind(document: Entry) -> str | None:
    """Why a file that is laid out as COCO holds nothing to read, if so."""
    entries = document.get("annotations")
    if not (isinstance(entries, list) and entries and isinstance(entries[0], dict)):
        return None
    if "bbox" in entries[0] or "segmentation" in entries[0]:
        return None
    return next((why for key, why in _OTHER_KINDS.items() if key in entries[0]), None)


def read_coco(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """The records of a parsed COCO file, without their image files."""
    if not is_coco(document):
        raise InputError(f"{path}: is not COCO: it lacks 'images' and 'annotations'")
    if why := other_kind(document):
        raise InputError(f"{path}: {why}")
    return _Reader(document, path, options).dataset()


class _Reader:
    def __init__(self, document: Entry, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.labelled = "annotations" in document
        self.header = {k: document[k] for k in ("info", "licenses") if document.get(k)}
        self.header["categories"] = self._entries(document, "categories")
        self.entries = self._entries(document, "annotations")
        if "images" in document:
            self.listings = self._entries(document, "images")
        else:
            self.listings = [document["image"] | {"id": 1}]
            self.entries = [entry | {"image_id": 1} for entry in self.entries]
        self.annotator_key = _annotator_key(self.entries + self.listings, options)
        if options.annotator_attribute and not self.annotator_key:
            missing = options.annotator_attribute
            raise InputError(f"{path}: no image or annotation has the key '{missing}'")
        self.region_keys = _REGION_KEYS | {self.annotator_key or "id"}
        self.image_keys = _IMAGE_KEYS | {self.annotator_key or "id"}
        self.labels, self.classes = _categories(self.header["categories"], self.entries)

    def dataset(self) -> Dataset:
        by_image: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        for position, entry in enumerate(self.entries, 1):
            by_image[as_text(entry.get("image_id"))].append((position, entry))
        by_name: dict[str, list[tuple[Entry, list[tuple[int, Entry]]]]] = defaultdict(list)
        for image_id, named in self._listings_by_id().items():
            entries = by_image.pop(image_id, [])
            if len(named) > 1:
                self._fail(f"image {image_id}", f"the id is used by {' and '.join(named)}")
            elif "" in named:
                self._fail(f"image {image_id}", "it has no file name")
            else:
                name, listing = named.popitem()
                by_name[name].append((listing, entries))
        for image_id, entries in by_image.items():
            self._fail(f"image {image_id}", f"is not listed, but has {len(entries)} annotation(s)")
        signed = self.entries + self.listings if self.annotator_key else ()
        names = set(map(self._annotator, signed)) - {""}
        usual = "" if len(names) > 1 else next(iter(names), UNNAMED_ANNOTATOR)
        repeated = any(sum(bool(e) for _, e in listings) > 1 for listings in by_name.values())
        records = tuple(
            self._record(name, listings, usual, numbered=repeated and not names)
            for name, listings in by_name.items()
        )
        return Dataset(records, self.classes, problems=tuple(self.problems))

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
            name = next(filter(None, (as_text(listing.get(key)) for key in _NAME_KEYS)), "")
            by_id[as_text(listing.get("id", listing.get("image_id", name)))][name] = listing
        return by_id

    def _record(
        self,
        name: str,
        listings: list[tuple[Entry, list[tuple[int, Entry]]]],
        usual: str,
        *,
        numbered: bool,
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
            for position, entry in entries:
                annotator = self._annotator(entry) or owner or UNNAMED_ANNOTATOR
                work[annotator].append(self._region(entry, position, size))
            seen = self.labelled and listing.get("annotated") is not False
            if not entries and seen and (owner or usual):
                work.setdefault(owner or usual, [])
        extras = other_keys(first, self.image_keys)
        return ImageRecord(
            name,
            tuple(Annotation(annotator, tuple(regions)) for annotator, regions in work.items()),
            size=size,
            fields={k: v for k, v in extras.items() if isinstance(v, str | int | float)},
            origin=CocoOrigin(as_whole(first.get("id")), size, self.header),
        )

    def _region(self, entry: Entry, position: int, size: Size | None) -> Region:
        return Region(
            as_text(entry.get("id", position)),
            read_shape(partial(_shape, entry, size)),
            self.labels.get(as_text(entry.get("category_id"))),
            crowd=as_flag(entry.get("iscrowd")),
            attributes=other_keys(entry, self.region_keys),
        )

    def _annotator(self, entry: Entry) -> str:
        key = self.annotator_key
        return as_text(entry[key] if key in entry else _attributes(entry).get(key)) if key else ""

    def _fail(self, where: str, what: str) -> None:
        self.problems.append(Problem(f"{self.path}, {where}", what))


def _attributes(entry: Entry) -> Entry:
    """Where CVAT and Datumaro put custom keys."""
    nested = entry.get("attributes")
    return nested if isinstance(nested, dict) else {}


def _annotator_key(entries: list[Entry], options: ReadOptions) -> str | None:
    present = set().union(*entries)
    if "attributes" in present:
        present = present.union(*map(_attributes, entries))
    wanted = [options.annotator_attribute] if options.annotator_attribute else _ANNOTATOR_KEYS
    return next((key for key in wanted if key in present), None)


def _categories(
    declared: list[Entry], entries: list[Entry]
) -> tuple[dict[str, str], dict[str, int]]:
    """Each category id's label, and each label's class id.

    Undeclared ids stand for themselves. Of categories that share a name, as Roboflow's unused
    parent often does, the most used keeps it and the others get their id appended.
    """
    uses = Counter(as_text(entry.get("category_id")) for entry in entries)
    labels = {as_text(c.get("id")): as_text(c.get("name")) for c in declared}
    labels = {key: labels.get(key) or key for key in [*labels, *sorted(uses)] if key}
    taken = set()
    for key in sorted(labels, key=lambda key: -uses[key]):
        if labels[key] in taken:
            labels[key] += f" ({key})"
        taken.add(labels[key])
    ids = {label: as_whole(key) for key, label in labels.items()}
    return labels, {label: number for label, number in ids.items() if number is not None}


def _shape(entry: Entry, size: Size | None) -> Shape:
    """The mask, else the polygon, else the box, else the keypoints."""
    outline = entry.get("segmentation")
    if isinstance(outline, list) and len(outline) == 1 and isinstance(outline[0], dict):
        outline = outline[0]
    if isinstance(outline, dict) and outline.get("counts"):
        return _mask(outline, size)
    if isinstance(outline, list) and any(outline):
        flat = not isinstance(outline[0], list)
        pairs = not flat and len(outline) > 2 and all(len(ring) == 2 for ring in outline)
        rings = [outline] if flat or pairs else outline
        return Polygon(tuple([(as_vertices(ring),) for ring in rings if ring]))
    box = list(map(float, entry.get("bbox") or ()))
    if entry.get("keypoints") and max(box[2:], default=0) <= 1:
        triples = np.reshape(np.asarray(entry["keypoints"], dtype=float), (-1, 3))
        points = as_vertices(triples[triples[:, 2] > 0, :2])
        return Point(*points[0].tolist()) if len(points) == 1 else Line(points)
    if not box:
        raise ItemError("it has neither a segmentation nor a box")
    if len(box) != 4:
        raise ItemError(f"the box has {len(box)} numbers instead of 4")
    rotation = _attributes(entry).get("rotation")
    return _turned_about_centre(Box(*box), float(rotation)) if rotation else Box(*box)


def _turned_about_centre(box: Box, degrees: float) -> Box:
    """CVAT writes a rotated box upright, with its angle as an attribute."""
    turned = Box(box.x, box.y, box.width, box.height, degrees)
    x, y = (box.outline.mean(axis=0) - turned.outline.mean(axis=0)).tolist()
    return Box(box.x + x, box.y + y, box.width, box.height, degrees)


def _mask(encoded: Entry, size: Size | None) -> Mask:
    rows, columns = encoded["size"]
    grid = as_size(columns, rows)
    if grid is None:
        raise ItemError("the mask has no width or height")
    if size and not same_proportions(grid, size):
        raise ItemError(f"the mask is {grid[0]}x{grid[1]}, but its image {size[0]}x{size[1]}")
    counts = encoded["counts"]
    if not isinstance(counts, str):
        runs = np.array(counts, dtype=np.int64, ndmin=1)
        if runs.ndim > 1 or runs.min() < 0 or runs.max() > MAX_PIXELS:
            raise ItemError("the mask's run lengths do not add up to its size")
        text = encode_runs(runs)
    elif counts.startswith("b'"):
        # The script that wrote the file called str() on bytes.
        text = counts[2:-1].replace("\\\\", "\\").encode()
    else:
        text = counts.encode()
    return Mask(text, grid, Bounds(0, 0, *(size or grid)))
