"""Tagging labels for a reviewer: with their decision, or because their quality is low."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import ObjectId
from fiftyone import ViewField
from pymongo import UpdateOne

from annograde.core import DROP, FINE, FIX, KINDS, Ruling, no_progress

from ._awaiting import awaiting
from ._database import Collection, Document, batches, database_errors, fetch_samples
from ._fields import LabelField, own_name, readable_fields
from ._findings import (
    ACCEPTED,
    FINDINGS,
    REVIEW_FIELDS,
    SUGGESTED,
    TAGS,
    StoredFindings,
    has_suggestion,
    place_of,
)
from ._run import scored_fields
from ._schema import check_writable
from ._shown import Selection, VisibleLabels


@dataclass(slots=True)
class Marks:
    """How many `region`s, `finding`s and `image`s got a decision, and how many could take none."""

    made: Counter[str] = field(default_factory=Counter)
    unfixable: int = 0


@dataclass(frozen=True, slots=True)
class _Chosen:
    """What was picked of one image: labels by field, and whether the image itself."""

    labels: Mapping[str, Iterable[Any]]
    image: bool = False


@database_errors()
def decide_on_view(view: Collection, ruling: Ruling | None) -> Marks:
    """Give a ruling, or with None take it back, on each patch or image of a view.

    On an image, `fine` and `fix` are for the undecided findings that the view shows.
    """
    dataset = view._root_dataset
    if view._is_patches:
        path = view._label_fields[0]
        picked: dict[ObjectId, list[ObjectId]] = {}
        for image, label in zip(*view.values(["_sample_id", "_id"]), strict=True):
            picked.setdefault(image, []).append(label)
        return _decide(dataset, {i: _Chosen({path: ids}) for i, ids in picked.items()}, ruling)
    if ruling == DROP:
        return _decide(dataset, {i: _Chosen({}, image=True) for i in view.values("_id")}, ruling)
    shown = Selection(view).shown([f for p, f in _holders(dataset).items() if view.has_field(p)])
    if ruling is None:
        return _decide(dataset, {i: _Chosen(ids, image=True) for i, ids in shown.items()}, ruling)
    chosen, wanted = {}, {"_id": {"$in": list(shown)}}
    for sample in dataset._sample_collection.find(wanted, {"found": awaiting(dataset)}):
        ids = [
            found["_id"] for found in sample["found"] if _is_visible(found, shown[sample["_id"]])
        ]
        chosen[sample["_id"]] = _Chosen({FINDINGS.path: ids})
    return _decide(dataset, chosen, ruling)


@database_errors()
def decide_on_labels(
    dataset: Collection, labels: Iterable[tuple[str, str, str]], ruling: Ruling | None
) -> Marks:
    """As `decide_on_view`, on labels given by their image's id, their field and their own id."""
    picked: dict[ObjectId, dict[str, list[ObjectId]]] = {}
    for image, path, label in labels:
        picked.setdefault(ObjectId(image), {}).setdefault(path, []).append(ObjectId(label))
    return _decide(dataset, {image: _Chosen(ids) for image, ids in picked.items()}, ruling)


def tag_below(view: Collection, threshold: float, tag: str) -> tuple[int, int]:
    """Tag the shown regions of lower quality; give their number, and that of their images."""
    quality = ViewField(own_name("quality"))
    # A comparison alone would also match the labels that have no score.
    low = quality.exists() & (quality < threshold) & ~ViewField("tags").contains(ACCEPTED)
    count, images = 0, set()
    for scored in scored_fields(view._root_dataset).values():
        if view.has_field(scored.path):
            matching = view.filter_labels(scored.path, low)
            count += matching.count(matching._get_label_field_root(scored.path)[0])
            images.update(matching.values("_sample_id" if view._is_patches else "_id"))
            matching.tag_labels(tag, scored.path)
    _recount(view._root_dataset, list(images))
    return count, len(images)


def _holders(dataset: Collection) -> dict[str, LabelField]:
    """The fields whose labels can take a decision, by path."""
    drawn = (f.scored_as for f in readable_fields(dataset).values() if not f.holds_keywords)
    return {f.path: f for f in (*drawn, *REVIEW_FIELDS) if dataset.has_field(f.path)}


def _is_visible(found: Document, visible: VisibleLabels) -> bool:
    """Whether a view shows a finding, and the label that it is about."""
    pairs = ((FINDINGS.path, found["_id"]), (found.get("field"), found.get("region_id")))
    return all(path not in visible or ObjectId(key) in visible[path] for path, key in pairs)


def _decide(
    dataset: Collection, chosen: Mapping[ObjectId, _Chosen], ruling: Ruling | None
) -> Marks:
    holders, marks = _holders(dataset), Marks()
    sources = {f.scored_as.path: path for path, f in readable_fields(dataset).items()}
    for ids in batches(list(chosen), "Marking", no_progress):
        tagged = [
            (sample["_id"], *each)
            for sample in fetch_samples(dataset, ids, holders)
            for each in _Marker(sample, holders, sources, marks).tags(chosen[sample["_id"]], ruling)
        ]
        check_writable(dataset, {holder.path for _, holder, _, _ in tagged if holder})
        if tagged:
            dataset._sample_collection.bulk_write([_retagging(*each) for each in tagged])
    _recount(dataset, list(chosen))
    return marks


_Tagging = tuple[LabelField | None, ObjectId | None, Ruling | None]
"""A label's field and id, or neither for the image, and the ruling that it is to have."""


class _Marker:
    """Works out which of one sample's labels get which tag.

    `fine` and `drop` go on the region, where they outlast our fields. `fix` goes on its findings,
    since it is for the suggestions that the reviewer saw.
    """

    def __init__(
        self,
        sample: Document,
        holders: Mapping[str, LabelField],
        sources: Mapping[str, str],
        marks: Marks,
    ) -> None:
        self._stored, self._marks = StoredFindings(sample), marks
        self._holders, self._sources = holders, sources
        self._fields = {sources.get(path, path): holder for path, holder in holders.items()}

    def tags(self, chosen: _Chosen, ruling: Ruling | None) -> Iterator[_Tagging]:
        if chosen.image:
            self._marks.made["image"] += 1
            yield None, None, ruling
        for (path, label_id), findings in self._subjects(chosen).items():
            if ruling == FIX:
                findings = [found for found in findings if self._can_fix(found)]
                if not findings:
                    self._marks.unfixable += 1
                    continue
            holder = self._fields.get(path)
            drawn = holder is not None and holder not in REVIEW_FIELDS
            if not chosen.image:
                self._marks.made["region" if drawn else "finding"] += 1
            on_label = holder != FINDINGS and ruling in (FINE, DROP)
            if holder and holder != FINDINGS:
                yield holder, ObjectId(label_id), ruling if on_label else None
            yield from ((FINDINGS, f["_id"], None if on_label else ruling) for f in findings)

    def _subjects(self, chosen: _Chosen) -> dict[tuple[str, str], list[Document]]:
        """What the picked labels are about, by field and id, with the findings on each."""
        about: dict[str, tuple[str, str]] = {}
        findings: dict[tuple[str, str], list[Document]] = {}
        for found in self._stored.findings:
            subject = found.get("field", FINDINGS.path), found.get("region_id", str(found["_id"]))
            findings.setdefault(subject, []).append(found)
            about[place_of(FINDINGS.path, found["_id"])] = about[found.get("twin", "")] = subject
        for outline in self._stored.outlines.values():
            subject = outline.get("field", ""), outline.get("region_id", "")
            about[place_of(SUGGESTED.path, outline["_id"])] = subject
        subjects = (
            about.get(place_of(path, label), (self._sources.get(path, path), str(label)))
            for path, labels in chosen.labels.items()
            if path in self._holders
            for label in labels
        )
        return {subject: findings.get(subject, []) for subject in subjects}

    def _can_fix(self, found: Document) -> bool:
        return has_suggestion(found, self._stored) or KINDS[found["kind"]].removed


def _retagging(
    sample_id: ObjectId, holder: LabelField | None, label_id: ObjectId | None, ruling: Ruling | None
) -> UpdateOne:
    """One update, so that nobody's edit can come between reading the tags and writing them."""

    def tags(of: str) -> Document:
        others = {"$not": [{"$in": ["$$tag", list(TAGS.values())]}]}
        kept = {"$filter": {"input": {"$ifNull": [of, []]}, "as": "tag", "cond": others}}
        return {"tags": {"$concatArrays": [kept, [TAGS[ruling]] if ruling else []]}}

    def retagged(label: str) -> Document:
        chosen = {"$eq": [f"{label}._id", label_id]}
        return {"$cond": [chosen, {"$mergeObjects": [label, tags(f"{label}.tags")]}, label]}

    wanted: Document = {"_id": sample_id}
    change = tags("$tags")
    if holder:
        path = holder.labels_path
        wanted[f"{path}._id"] = label_id
        each = {"$map": {"input": f"${path}", "in": retagged("$$this")}}
        change = {path: each if holder.list_name else retagged(f"${path}")}
    return UpdateOne(wanted, [{"$set": change | {"last_modified_at": datetime.now(UTC)}}])


def _recount(dataset: Collection, ids: Sequence[ObjectId]) -> None:
    """Bring `ag_flagged` up to date. What an export will fix or drop is still wrong here."""
    objects = {"$map": {"input": awaiting(dataset, [FINE]), "in": "$$this.counted_as"}}
    count = {"$size": {"$setDifference": [objects, [None]]}}
    wanted = {"_id": {"$in": ids}, FINDINGS.path: {"$ne": None}}
    dataset._sample_collection.update_many(wanted, [{"$set": {own_name("flagged"): count}}])
    fo.Sample._reload_docs(dataset._sample_collection_name, sample_ids=list(map(str, ids)))
