"""Writing COCO, with every pixel of every region."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from annograde.connectors.common.poses import Pose
from annograde.connectors.common.samples import NAMELESS_CLASS, Output, Sample, TrainingSet
from annograde.connectors.files._geometry import drawn_parts, frame_runs, overhangs, ring_area
from annograde.connectors.files._values import as_text, as_whole
from annograde.core import (
    Area,
    Bounds,
    Box,
    Ellipse,
    Mask,
    Point,
    Polygon,
    Region,
    Size,
    Vertices,
    covered_pixels,
    encode_runs,
)

from .reader import CocoOrigin, coco_id
from .shapes import FILLED_BOX, Entry

_DECIMALS = 4
_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


def split_folder(split: str | None) -> str:
    """What precedes the paths of a split's files."""
    return f"{split}/" if split else ""


def image_path(sample: Sample) -> str:
    return f"{split_folder(sample.split)}images/{sample.file_name}"


def write(chosen: TrainingSet) -> Output:
    """One `annotations.json` for each split."""
    by_split: dict[str | None, list[Sample]] = defaultdict(list)
    for sample in chosen.samples:
        by_split[sample.split].append(sample)
    header = _header(chosen)
    kinds = {region.shape.kind for sample in chosen.samples for region in sample.regions}
    outlined = not kinds <= {"box", "point", "line"}
    for split, samples in (by_split or {None: []}).items():
        image_ids = _ids([as_whole(coco_id(sample.image.record)) for sample in samples])
        listed = list(zip(image_ids, samples, strict=True))
        document = {
            "images": _array(_images(listed, chosen.changes)),
            "annotations": _array(_annotations(listed, chosen, outlined)),
        }
        yield f"{split_folder(split)}annotations.json", orjson.dumps(document | header)


def _images(listed: Sequence[tuple[int, Sample]], changes: Counter[str]) -> Iterator[bytes]:
    for image_id, sample in listed:
        width, height = sample.size
        own = {"id": image_id, "file_name": sample.file_name, "width": width, "height": height}
        # A COCO source's fields are its licence and addresses. Other sources' may be private.
        yield _encoded(own, sample.image.record.fields if _origin(sample) else {}, changes)


def _annotations(
    listed: Sequence[tuple[int, Sample]], chosen: TrainingSet, outlined: bool
) -> Iterator[bytes]:
    ids = iter(_ids([as_whole(region.id) for _, sample in listed for region in sample.regions]))
    for image_id, sample in listed:
        for region in sample.regions:
            geometry = _geometry(region, sample.size, chosen.changes)
            entry = {
                "id": next(ids),
                "image_id": image_id,
                "category_id": chosen.classes[region.label or NAMELESS_CLASS],
                **(
                    geometry
                    if geometry["segmentation"] or not outlined
                    else _filled(geometry, chosen.changes)
                ),
                **_keypoints(region, sample.size),
                "iscrowd": int(region.crowd),
            }
            yield _encoded(entry, region.attributes, chosen.changes)


def _origin(sample: Sample) -> CocoOrigin | None:
    origin = sample.image.record.origin
    return origin if isinstance(origin, CocoOrigin) else None


def _header(chosen: TrainingSet) -> Entry:
    """The categories, with the credit and the descriptions that a COCO source gave."""
    headers = {id(o.header): o.header for o in map(_origin, chosen.samples) if o}.values()
    source = next(iter(headers), {})
    declared = {
        (as_whole(entry.get("id")), as_text(entry.get("name"))): entry
        for header in reversed(headers)
        for entry in header["categories"]
    }
    categories = [
        _encoded({"id": number, "name": label}, declared.get((number, label), {}), chosen.changes)
        for label, number in chosen.classes.items()
    ]
    info = source.get("info")
    licenses = source.get("licenses")
    return {
        "categories": _array(categories),
        "info": orjson.Fragment(
            _encoded({}, info if isinstance(info, dict) else {}, chosen.changes)
        ),
        "licenses": _array(
            _encoded({}, entry, chosen.changes)
            for entry in (licenses if isinstance(licenses, list) else ())
            if isinstance(entry, dict)
        ),
    }


def _ids(wanted: Sequence[int | None]) -> Iterable[int]:
    """The source's ids, if they are all distinct and above 0, which COCO's scoring needs."""
    usable = [number for number in wanted if number and number > 0]
    return usable if len(set(usable)) == len(wanted) else range(1, len(wanted) + 1)


def _encoded(own: Entry, extras: Mapping[str, Any], changes: Counter[str]) -> bytes:
    """An entry as JSON. Our keys come first, and win."""
    try:
        return orjson.dumps({**own, **extras, **own}, str, _OPTIONS)
    except orjson.JSONEncodeError:
        changes["extra keys left out, since JSON cannot hold them"] += 1
        return orjson.dumps(own, option=_OPTIONS)


def _array(entries: Iterable[bytes]) -> orjson.Fragment:
    """Entries joined as they come: each of orjson's results holds on to kilobytes."""
    text = io.BytesIO()
    text.write(b"[")
    for position, entry in enumerate(entries):
        text.write(b"," + entry if position else entry)
    text.write(b"]")
    return orjson.Fragment(text.getvalue())


def _geometry(region: Region, size: Size, changes: Counter[str]) -> Entry:
    shape = region.shape
    if not isinstance(shape, Area):
        left, top, right, bottom = shape.bounds
        return _entry([], Bounds(left - 0.5, top - 0.5, right + 0.5, bottom + 0.5), size)
    if overhangs(shape, size):
        changes["boxes cut at the image's edge"] += 1
    return _area_entry(shape, size, changes)


def _area_entry(shape: Area, size: Size, changes: Counter[str]) -> Entry:
    if isinstance(shape, Box) and shape.upright:
        return _entry([], shape.bounds, size)
    if isinstance(shape, Box | Ellipse):
        changes[f"{'ellipses' if shape.kind == 'ellipse' else 'rotated boxes'} as polygons"] += 1
        return _polygon_entry([shape.outline], shape.bounds, size)
    if isinstance(shape, Polygon) and all(len(part) == 1 for part in shape.parts):
        return _polygon_entry([part[0] for part in drawn_parts(shape)], shape.bounds, size)
    whole = Bounds(0, 0, *size)
    if not (isinstance(shape, Mask) and shape.grid == size and shape.extent == whole):
        shape = Mask(encode_runs(frame_runs(*covered_pixels(shape, size), size)), size, whole)
    encoded = {"size": size[::-1], "counts": shape.counts.decode()}
    return _entry(encoded, shape.bounds, size, int(shape.runs[1::2].sum()))


def _polygon_entry(rings: list[Vertices], bounds: Bounds, size: Size) -> Entry:
    outline = [ring.round(_DECIMALS).ravel() for ring in rings]
    return _entry(outline, bounds, size, sum(abs(ring_area(ring)) for ring in rings))


def _entry(segmentation: Any, bounds: Bounds, size: Size, area: float | None = None) -> Entry:
    left, top, _, _ = inside = bounds.clipped(size)
    return {
        "segmentation": segmentation,
        "bbox": [round(value, _DECIMALS) for value in (left, top, inside.width, inside.height)],
        "area": round(inside.width * inside.height if area is None else area, _DECIMALS),
    }


def _filled(entry: Entry, changes: Counter[str]) -> Entry:
    """Where others have outlines, pycocotools wants one for every object."""
    changes["boxes given their four corners as a segmentation"] += 1
    corners = Box(*entry["bbox"]).outline.round(_DECIMALS).ravel()
    return entry | {"segmentation": [corners], FILLED_BOX: 1}


def _keypoints(region: Region, size: Size) -> Entry:
    """A pose whole, in the pixels of the image file; a point alone as one keypoint."""
    if isinstance(pose := region.origin, Pose):
        triples = pose.triples * (*np.divide(size, pose.frame or size), 1)
    elif isinstance(region.shape, Point):
        triples = np.array([[region.shape.x, region.shape.y, 2.0]])
    else:
        return {}
    numbers = [round(number, _DECIMALS) for number in triples.ravel().tolist()]
    return {
        "keypoints": [int(n) if n.is_integer() and abs(n) < 2**53 else n for n in numbers],
        "num_keypoints": int((triples[:, 2] > 0).sum()),
    }
