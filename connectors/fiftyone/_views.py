"""The saved views in which findings are reviewed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fiftyone import ViewField
from pymongo.errors import DuplicateKeyError

from annograde.core import KINDS

from ._awaiting import awaiting, awaits, is_flagged, is_undecided
from ._database import Collection, Document
from ._fields import LabelField, own_name
from ._findings import FINDINGS, MISSING, SUGGESTED
from ._run import dataset_findings, scored_fields

_PREFIX = "annograde: "
_SIGNATURE = "Made by annograde, and refreshed by each run."
_CONFIDENCE = f"{FINDINGS.labels_path}.confidence"
_FLAGGED = {own_name("flagged"): {"$gte": 0}}
"""The filter with which every view of findings starts, and by which `is_for_review` knows one."""


@dataclass(frozen=True, slots=True)
class _Patches:
    """The labels in `holder` with a finding, of this `kind` if any, on the field `path`."""

    path: str
    holder: LabelField
    kind: str | None = None

    def view(self, dataset: Collection) -> Collection:
        """Filtered before, so that few patches are copied, and after, so that decided ones go."""
        images, path = _scored_images(dataset), self.holder.path
        if self.kind:
            images = images.match({f"{FINDINGS.labels_path}.kind": self.kind})
        if self.holder != MISSING:
            images = images.filter_labels(path, is_flagged())
        beside = [ours.path for ours in (FINDINGS, SUGGESTED) if dataset.has_field(ours.path)]
        patches = images.to_patches(path, other_fields=beside).mongo(self.still_awaiting(dataset))
        patches = patches.match(is_undecided(f"{path}."))
        its_own = ViewField("region_id") == ViewField(f"${path}._id").to_string()
        for ours in beside:
            patches = patches.filter_labels(
                ours, its_own & (ViewField("field") == self.path), only_matches=False
            )
        if self.kind:
            return patches.sort_by(_CONFIDENCE, reverse=True, create_index=False)
        return patches.sort_by(f"{path}.{own_name('quality')}")

    def still_awaiting(self, dataset: Collection) -> list[Document]:
        """Patches are a copy, so each asks its image. One that stores no findings has no say."""
        wanted = {"field": self.path} | ({"kind": self.kind} if self.kind else {})
        answer = [
            {"$match": {FINDINGS.path: {"$ne": None}}},
            {"$project": {"found": awaiting(dataset, **wanted)}},
        ]
        source = {"from": dataset._sample_collection_name, "pipeline": answer, "as": "_image"}
        own = {"$toString": "$_id"}
        listed = {"$ifNull": [{"$first": "$_image.found.region_id"}, [own]]}
        return [
            {"$lookup": {**source, "localField": "_sample_id", "foreignField": "_id"}},
            {"$match": {"$expr": {"$in": [own, listed]}}},
            {"$unset": "_image"},
        ]


def all_images(dataset: Collection) -> Collection:
    """The dataset's images, from every slice."""
    grouped = dataset.media_type == "group"
    return dataset.select_group_slices(media_type="image") if grouped else dataset.view()


def view_of_kind(dataset: Collection, kind: str, path: str | None) -> Collection:
    """Where findings of a kind on the field `path` are reviewed: as patches, if they can be."""
    wanted = _of_kind(dataset, kind, path)
    if not isinstance(wanted, _Patches):
        return wanted
    name = _PREFIX + _title(kind, path)
    return dataset.load_saved_view(name) if name in own_views(dataset) else wanted.view(dataset)


def view_of_images(dataset: Collection, ids: Sequence[str]) -> Collection:
    """The images that a finding on the dataset speaks for."""
    return _scored_images(dataset).select(ids)


def is_for_review(dataset: Collection, name: str | None, stages: Sequence[Document]) -> bool:
    """Whether a view, saved under `name` or made of these stages, is one of ours."""
    starts = any(dict(stage["kwargs"]).get("filter") == _FLAGGED for stage in stages[:2])
    return starts or name in own_views(dataset)


def own_views(dataset: Collection) -> list[str]:
    return [
        view["name"]
        for view in dataset.list_saved_views(info=True)
        if view["description"] == _SIGNATURE and view["name"].startswith(_PREFIX)
    ]


def refresh_views(collection: Collection) -> list[str]:
    """Refresh this collection and its dataset's review views; give notes on any not made.

    Patches are a copy, and go stale. Reloading deletes the old copy, which the collection may
    share with a saved view, but keeps its name, by which an open App knows it.
    """
    if collection._is_generated:
        collection.reload()
    dataset, notes = collection._root_dataset, []
    ours, wanted = own_views(dataset), dict(_review_views(dataset))
    for name in {*ours} - {_PREFIX + title for title in wanted}:
        dataset.delete_saved_view(name)
    for title, view in wanted.items():
        name = _PREFIX + title
        try:
            if isinstance(view, _Patches) and name in ours:
                saved = dataset.load_saved_view(name)
                if getattr(saved._stages[0], "pipeline", None) == view.still_awaiting(dataset):
                    if saved._dataset.name != collection._dataset.name:
                        saved.reload()
                    continue
            shown = view.view(dataset) if isinstance(view, _Patches) else view
            dataset.save_view(name, shown, description=_SIGNATURE, overwrite=name in ours)
        except DuplicateKeyError:
            notes.append(f"No view '{title}': FiftyOne's patches need unique label ids.")
        except ValueError as error:
            notes.append(f"No view '{title}': {error}")
    return notes


def _review_views(dataset: Collection) -> Iterator[tuple[str, Collection | _Patches]]:
    """Each view under its title."""
    images, scored = all_images(dataset), scored_fields(dataset)
    for path, field in scored.items():
        if field.list_name:
            yield f"worst regions in {path}", _Patches(path, field)
    if dataset.has_field(own_name("flagged")):
        unstored = {"$not": [f"${FINDINGS.path}"]}
        waiting = {"$expr": {"$or": [unstored, {"$size": awaiting(dataset)}]}}
        flagged = _scored_images(dataset).match({own_name("flagged"): {"$gt": 0}, **waiting})
        yield "flagged images", sorted_by(flagged, "quality_min")
    if dataset.has_field(agreement := own_name("agreement")):
        yield "most disputed images", images.exists(agreement).sort_by(agreement)
    for stored in _stored_kinds(dataset):
        yield _title(*stored), _of_kind(dataset, *stored)
    covered: dict[str, list[str]] = {}
    for found in dataset_findings(dataset):
        covered.setdefault(found["kind"], []).extend(found["images"])
    yield from (
        (_title(k, None), view_of_images(dataset, ids)) for k, ids in covered.items() if ids
    )


def sorted_by(view: Collection, name: str) -> Collection:
    """In order of one of our figures, if the dataset has it."""
    path = own_name(name)
    return view.sort_by(path) if view.has_field(path) else view


def _stored_kinds(dataset: Collection) -> list[tuple[str, str | None]]:
    """Each kind of finding that is stored, with each field that has some."""
    found = f"${FINDINGS.labels_path}"
    groups = dataset._sample_collection.aggregate(
        [
            {"$project": {FINDINGS.labels_path: True}},
            {"$unwind": found},
            {"$group": {"_id": {"kind": f"{found}.kind", "field": f"{found}.field"}}},
        ]
    )
    known = {None, MISSING.path, *scored_fields(dataset)}
    pairs = {(group["_id"].get("kind"), group["_id"].get("field")) for group in groups}
    return [(k, path) for k in KINDS for path in sorted(known, key=str) if (k, path) in pairs]


def _title(kind: str, path: str | None) -> str:
    words = kind.replace("_", " ")
    if path == MISSING.path:
        return f"{words} objects"
    return f"{words} in {path}" if path else words


def _of_kind(dataset: Collection, kind: str, path: str | None) -> Collection | _Patches:
    holder = MISSING if path == MISSING.path else scored_fields(dataset).get(path or "")
    if path and holder and holder.list_name:
        return _Patches(path, holder, kind)
    wanted = awaits(dataset, kind=kind, field=path)
    images = _scored_images(dataset).filter_labels(FINDINGS.path, wanted)
    return images.sort_by(_CONFIDENCE, reverse=True, create_index=False)


def _scored_images(dataset: Collection) -> Collection:
    return all_images(dataset).match(_FLAGGED)
