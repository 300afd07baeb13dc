"""Counting and selecting regions by their stored scores, inside the database."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fiftyone import ViewExpression, ViewField

from annograde.core import UNNAMED_ANNOTATOR

from ._database import Collection, Document
from ._fields import label_fields, own_name
from ._read import ACCEPTED, ANNOTATOR_ATTRIBUTES
from ._review import all_images, is_flagged, last_reading, scored_fields

BINS = 20
"""Bars in the histogram of quality."""

_QUALITY = own_name("quality")


class RegionGroup(NamedTuple):
    """How many graded regions share these traits, and the sum of their qualities."""

    bin: int | None
    grade: str
    reason: str | None
    annotator: str
    flagged: bool
    regions: int
    quality_sum: float


def region_groups(dataset: Collection) -> Iterator[RegionGroup]:
    """The graded regions of the whole dataset, in groups."""
    for path, field in scored_fields(dataset).items():
        traits = {name: value.to_mongo() for name, value in _traits(dataset, path).items()}
        sums = {"regions": {"$sum": 1}, "quality_sum": {"$sum": f"${_QUALITY}"}}
        groups = dataset._sample_collection.aggregate(
            [
                {"$project": {"label": f"${field.labels_path}"}},
                {"$unwind": "$label"},
                {"$match": {f"label.{own_name('grade')}": {"$ne": None}}},
                {"$replaceWith": "$label"},
                {"$group": {"_id": traits, **sums}},
            ]
        )
        for group in groups:
            yield RegionGroup(**group.pop("_id"), **group)


def regions_with(dataset: Collection, **wanted: object) -> Collection:
    """The view of the regions that `region_groups` counts under these traits, worst image first."""
    view, left = all_images(dataset), []
    for path, field in scored_fields(dataset).items():
        traits = _traits(dataset, path)
        # MongoDB would take plain text that starts with a dollar sign for the name of a field.
        alike = [traits[name] == ViewExpression.literal(value) for name, value in wanted.items()]
        graded = traits["grade"].exists()
        view = view.filter_labels(
            field.path, ViewExpression.all([graded, *alike]), only_matches=False
        )
        left.append({f"{field.labels_path}._id": {"$exists": True}})
    return _in_order(view.match({"$or": left}), "quality_min")


def tag_below(view: Collection, threshold: float, tag: str) -> tuple[int, list[str]]:
    """Tag the shown regions of lower quality; give their number, and the ids of their images."""
    quality = ViewField(_QUALITY)
    # A comparison alone would also match the labels that have no score.
    low = quality.exists() & (quality < threshold) & ~ViewField("tags").contains(ACCEPTED)
    count, images = 0, set()
    for field in scored_fields(view._root_dataset).values():
        if view.has_field(field.path):
            matching = view.filter_labels(field.path, low)
            count += matching.count(matching._get_label_field_root(field.path)[0])
            images.update(matching.values("sample_id" if view._is_patches else "id"))
            matching.tag_labels(tag, field.path)
    return count, sorted(images)


def images_with_keyword(dataset: Collection, fields: Sequence[str], keyword: str) -> Collection:
    """The view of the images to which anyone gave a keyword, most disputed first.

    The keyword may be a label, the start of a path in a hierarchy, or one of a typed list.
    """
    pattern = rf"(^|[,;\n])\s*{re.escape(keyword)}\s*($|[,;\n]| > )"
    found = label_fields(dataset)
    labels = [f"{found[path].labels_path}.label" for path in fields]
    given = {"$or": [{label: {"$regex": pattern, "$options": "i"}} for label in labels]}
    return _in_order(all_images(dataset).match(given), "agreement")


def images_by(dataset: Collection, annotator: str) -> Collection:
    """The view of the images to which an annotator gave keywords, most disputed first."""
    reading, given = last_reading(dataset, "agreement"), []
    for path, field in label_fields(dataset).items():
        if field.holds_keywords:
            labels = ViewField(field.labels_path)
            labels = labels if field.list_name else labels.exists().if_else([labels], [])
            theirs = _annotator(reading, path) == ViewExpression.literal(annotator)
            given.append(labels.filter(theirs).length() > 0)
    return _in_order(all_images(dataset).match(ViewExpression.any(given)), "agreement")


def _traits(dataset: Collection, path: str) -> dict[str, ViewExpression]:
    """`RegionGroup`'s traits, as expressions on a label of the field `path`."""
    quality = ViewField(_QUALITY)
    return {
        "bin": quality.exists().if_else((quality * BINS).floor().min(BINS - 1).to_int(), None),
        "grade": ViewField(own_name("grade")),
        "reason": ViewField(own_name("reason")).if_null(None),
        "annotator": _annotator(last_reading(dataset, "scoring"), path),
        "flagged": is_flagged(),
    }


def _annotator(reading: Document, path: str) -> ViewExpression:
    if path in reading.get("annotator_fields", ()):
        return ViewExpression.literal(path)
    named = reading.get("annotator_attribute")
    places = [
        ViewField(place)
        for name in ((named,) if named else ANNOTATOR_ATTRIBUTES)
        for place in (name, f"attributes.{name}.value")
    ]
    return ViewExpression({"$ifNull": [*places, UNNAMED_ANNOTATOR]}).to_string().strip()


def _in_order(view: Collection, name: str) -> Collection:
    path = own_name(name)
    return view.sort_by(path) if view.has_field(path) else view
