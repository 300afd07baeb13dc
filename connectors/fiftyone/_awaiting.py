"""What awaits a reviewer, as expressions that the database works out from the tags as they are."""

from collections.abc import Sequence

from fiftyone import ViewField

from annograde.core import DROP, FINE, FLAGGED_GRADES, RULINGS, Ruling

from ._database import Collection, Document
from ._fields import LabelField, own_name, readable_fields
from ._findings import FINDINGS, MISSING, TAGS, place_of

_ON_LABELS = [TAGS[FINE], TAGS[DROP]]


def is_undecided(labels: str = "") -> ViewField:
    return ViewField(f"{labels}tags").if_null([]).intersection(_ON_LABELS).length() == 0


def is_flagged() -> ViewField:
    """Whether a label is graded low, and neither accepted nor dropped."""
    return ViewField(own_name("grade")).is_in(list(FLAGGED_GRADES)) & is_undecided()


def awaits(
    dataset: Collection, rulings: Sequence[Ruling] = RULINGS, /, **wanted: object
) -> Document:
    """Whether the finding `$$this` has none of these rulings, and has the attributes `wanted`."""
    tags = [TAGS[ruling] for ruling in rulings]
    holders = {path: f.scored_as for path, f in readable_fields(dataset).items()}
    holders = {p: f for p, f in holders.items() if not f.holds_keywords} | {MISSING.path: MISSING}
    on_labels = [tag for tag in _ON_LABELS if tag in tags]
    decided = {"$concatArrays": [_tagged(path, f, on_labels) for path, f in holders.items()]}
    places = [{"$concat": ["$$this.field", "/", "$$this.region_id"]}, "$$this.twin"]
    off_regions = {"$eq": [{"$ifNull": ["$$this.field", MISSING.path]}, MISSING.path]}
    # To accept an image says nothing of its regions, but to drop it does.
    on_image = {"$cond": [off_regions, on_labels, [t for t in on_labels if t != TAGS[FINE]]]}
    settled = [_share("$$this.tags", tags), _share("$tags", on_image), _share(decided, places)]
    alike = [
        {"$eq": [{"$ifNull": [f"$$this.{name}", None]}, {"$literal": value}]}
        for name, value in wanted.items()
    ]
    return {"$and": [*alike, {"$not": [{"$or": settled}]}]}


def awaiting(
    dataset: Collection, rulings: Sequence[Ruling] = RULINGS, /, **wanted: object
) -> Document:
    """A sample's findings for which `awaits` holds."""
    return {"$filter": {"input": labels_of(FINDINGS), "cond": awaits(dataset, rulings, **wanted)}}


def labels_of(field: LabelField) -> Document:
    """A sample's labels in a field, as a list."""
    labels = f"${field.labels_path}"
    return {"$ifNull": [labels, []]} if field.list_name else {"$cond": [labels, [labels], []]}


def _tagged(path: str, field: LabelField, tags: list[str]) -> Document:
    """The places of a field's labels that have any of these tags."""
    tagged = {"input": labels_of(field), "as": "one", "cond": _share("$$one.tags", tags)}
    place = {"$concat": [place_of(path, ""), {"$toString": "$$one._id"}]}
    return {"$map": {"input": {"$filter": tagged}, "as": "one", "in": place}}


def _share(these: object, those: object) -> Document:
    return {"$gt": [{"$size": {"$setIntersection": [{"$ifNull": [these, []]}, those]}}, 0]}
