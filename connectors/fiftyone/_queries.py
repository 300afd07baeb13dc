"""Counting and selecting regions and findings by what is stored of them, inside the database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fiftyone import ViewExpression, ViewField

from annograde.core import RULINGS, UNNAMED_ANNOTATOR, Ruling

from ._awaiting import awaiting, is_flagged, labels_of
from ._database import Collection, Document
from ._fields import own_name, readable_fields
from ._findings import FINDINGS, MISSING, SUGGESTED
from ._read import ANNOTATOR_ATTRIBUTES
from ._run import last_reading, scored_fields
from ._views import all_images, sorted_by

BINS = 20
"""Bars in the histogram of quality."""

_QUALITY = own_name("quality")
_GRADED = {own_name("grade"): {"$ne": None}}


def region_groups(dataset: Collection, *traits: str) -> Iterator[Document]:
    """The graded regions of the whole dataset, in groups that share some of `_traits`.

    Each has its traits, its number of `regions`, and the `total` and `squares` of their quality.
    """
    sums = {
        "regions": {"$sum": 1},
        "total": {"$sum": f"${_QUALITY}"},
        "squares": {"$sum": {"$pow": [f"${_QUALITY}", 2]}},
    }
    for path, field in scored_fields(dataset).items():
        known = _traits(dataset, path)
        by = {name: known[name].to_mongo() for name in traits}
        stages: list[Document] = [{"$match": _GRADED}, {"$group": {"_id": by, **sums}}]
        for group in _over_labels(dataset, labels_of(field), stages):
            yield group.pop("_id") | group


def images_by_annotator(dataset: Collection) -> dict[str, int]:
    """How many images have a graded region of each annotator."""
    names = [
        ViewExpression(labels_of(field))
        .filter(ViewField(own_name("grade")).exists())
        .map(_traits(dataset, path)["annotator"])
        .to_mongo()
        for path, field in scored_fields(dataset).items()
    ]
    counts = dataset._sample_collection.aggregate(
        [
            {"$project": {"name": {"$setUnion": names}}},
            {"$unwind": "$name"},
            {"$sortByCount": "$name"},
        ]
    )
    return {count["_id"]: count["count"] for count in counts}


def finding_counts(
    dataset: Collection, *attributes: str, without: Sequence[Ruling] = RULINGS
) -> Counter[tuple[Any, ...]]:
    """How many findings are `without` these rulings, by the values of some attributes."""
    by = [{"$ifNull": [f"${name}", None]} for name in attributes]
    count = {"$group": {"_id": by, "n": {"$sum": 1}}}
    groups = _over_labels(dataset, awaiting(dataset, without), [count])
    return Counter({tuple(group["_id"]): group["n"] for group in groups})


def regions_with(dataset: Collection, **wanted: object) -> Collection:
    """The view of the regions that `region_groups` counts under these traits, worst image first.

    It shows their findings and suggestions, and no others.
    """
    view, scored = all_images(dataset), scored_fields(dataset)
    left, owned = [], []
    for path, field in scored.items():
        traits = _traits(dataset, path)
        # MongoDB would take plain text that starts with a dollar sign for the name of a field.
        alike = [traits[name] == ViewExpression.literal(value) for name, value in wanted.items()]
        graded = traits["grade"].exists()
        view = view.filter_labels(
            field.path, ViewExpression.all([graded, *alike]), only_matches=False
        )
        left.append({f"{field.labels_path}._id": {"$exists": True}})
        ids = {"$map": {"input": labels_of(field), "as": "one", "in": {"$toString": "$$one._id"}}}
        owned.append(
            {"$and": [{"$eq": ["$$this.field", path]}, {"$in": ["$$this.region_id", ids]}]}
        )
    unscored = [f for p, f in readable_fields(dataset).items() if p not in scored and f.list_name]
    for other in (FINDINGS, SUGGESTED, MISSING, *(f for f in unscored if not f.holds_keywords)):
        if dataset.has_field(other.path):
            view = view.filter_labels(other.path, {"$or": owned}, only_matches=False)
    return sorted_by(view.match({"$or": left}), "quality_min")


def disputed_first(dataset: Collection, ids: Sequence[Any]) -> Collection:
    """The view of these images, in order of agreement."""
    return sorted_by(all_images(dataset).select(list(map(str, ids))), "agreement")


def _over_labels(dataset: Collection, labels: Document, stages: list[Document]) -> list[Document]:
    """Run these stages on the labels that an expression gives of each sample."""
    each = [{"$project": {"label": labels}}, {"$unwind": "$label"}, {"$replaceWith": "$label"}]
    return list(dataset._sample_collection.aggregate([*each, *stages]))


def _traits(dataset: Collection, path: str) -> dict[str, ViewExpression]:
    """Expressions on a label of the field `path`. A `size` is rounded down to a power of 4."""
    quality, size = ViewField(_QUALITY), ViewField(own_name("size"))
    is_box = (ViewField("_cls") == "Detection") & ~ViewField("mask").if_null(
        ViewField("mask_path")
    ).exists()
    return {
        "bin": quality.exists().if_else((quality * BINS).floor().min(BINS - 1).to_int(), None),
        "grade": ViewField(own_name("grade")),
        "reason": ViewField(own_name("reason")).if_null(None),
        "annotator": _annotator(last_reading(dataset, "scoring"), path),
        "flagged": is_flagged(),
        "label": ViewField("label").if_null(None),
        "outline": ~is_box,
        "size": (size > 0).if_else(ViewExpression({"$pow": [4, size.log(4).floor()]}), None),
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
