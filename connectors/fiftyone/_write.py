"""Writing results into samples while other people may be editing them.

Each batch is read again just before it is written. Results are matched to the labels as they are
then, and each update applies only if its sample is still as we read it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import ObjectId
from pymongo import UpdateOne
from pymongo.errors import BulkWriteError

from annograde.core import (
    FIELD_PREFIX,
    RELATIVE_FRAME,
    ImageResult,
    Problem,
    Progress,
    Push,
    RegionResult,
    Size,
    WriteReport,
    counted,
    keyword_text,
)

from ._database import Collection, Document, batches, fetch_samples
from ._fields import LabelField, LabelKey, label_fields, own_name
from ._findings import REVIEW_FIELDS, Written, stored_anew
from ._geometry import label_of, new_label, stable_id

_ATTEMPTS = 5
_KEYWORD_FIGURES = ("agreement", "invalid_share")


@dataclass(slots=True)
class _Update:
    """What to change in one sample, and what must hold for that to be safe."""

    guard: Document
    values: Document
    labels_changed: bool = False

    def put(self, holder: Document, place: str, values: Document) -> None:
        """Note the values that differ from those in `holder`, a document at the path `place`."""
        self.values.update(
            (place + name, value) for name, value in values.items() if holder.get(name) != value
        )

    def operation(self, now: datetime) -> UpdateOne:
        change = {"$set": {path: v for path, v in self.values.items() if v is not None}}
        change["$set"]["last_modified_at"] = now
        if len(change["$set"]) <= len(self.values):
            change["$unset"] = {path: True for path, v in self.values.items() if v is None}
        return UpdateOne(self.guard, change)


class ResultWriter:
    """Writes one push, changing only the values that differ."""

    def __init__(self, dataset: Collection, fields: Sequence[LabelField], push: Push) -> None:
        self._dataset, self._fields, self._push = dataset, fields, push
        self._unread = label_fields(dataset).keys() - {chosen.path for chosen in fields}
        self._names = [(name, FIELD_PREFIX + name) for name in push.region_fields]
        self._questions = list(dict.fromkeys(q for image in push.images for q in image.consensus))
        self._paths = {
            *("filepath", "last_modified_at"),
            *(ours.path for ours in REVIEW_FIELDS),
            *(f.path for chosen in fields for f in (chosen, chosen.scored_as)),
            *map(own_name, push.image_fields),
            *(consensus_field(question).path for question in self._questions),
        }
        self._written: set[Any] = set()
        self._changed: set[Any] = set()
        self._problems: list[Problem] = []

    def write(self, progress: Progress) -> WriteReport:
        for batch in batches(self._push.images, "Writing", progress):
            waiting = {image.record.origin.id: image for image in batch}
            for _ in range(_ATTEMPTS):
                if waiting:
                    waiting = self._attempt(waiting)
            self._problems += (
                Problem(image.record.name, "the sample kept changing, so it was not written")
                for image in waiting.values()
            )
            self._written -= waiting.keys()
        fo.Sample._reload_docs(
            self._dataset._sample_collection_name, sample_ids=[str(i) for i in self._written]
        )
        notes = (
            f"{counted(len(self._changed), 'image')} changed during the run, "
            "and will be scored in full by the next one.",
        )
        return WriteReport(
            len(self._written),
            len(self._push.images) - len(self._written) - len(self._problems),
            tuple(self._problems),
            notes if self._changed else (),
        )

    def _attempt(self, images: dict[Any, ImageResult]) -> dict[Any, ImageResult]:
        """Write what differs, and return the images that must be looked at again."""
        samples = fetch_samples(self._dataset, list(images), self._paths)
        updates = {s["_id"]: self._update(s, images[s["_id"]]) for s in samples}
        self._changed.update(i for i, update in updates.items() if update.labels_changed)
        due = [i for i, update in updates.items() if update.values]
        if not due:
            return {}
        now = datetime.now(UTC)
        try:
            operations = [updates[i].operation(now) for i in due]
            done = self._dataset._sample_collection.bulk_write(operations, ordered=False)
            matched, refusals = done.matched_count, []
        except BulkWriteError as error:
            matched, refusals = error.details["nMatched"], error.details["writeErrors"]
        refused = {due[refusal["index"]]: refusal["errmsg"] for refusal in refusals}
        self._problems += (Problem(images[i].record.name, why) for i, why in refused.items())
        tried = {i: images[i] for i in due if i not in refused}
        self._written.update(tried)
        return tried if matched < len(tried) else {}

    def _update(self, sample: Document, image: ImageResult) -> _Update:
        update = _Update({name: sample.get(name) for name in ("_id", "last_modified_at")}, {})
        results: dict[LabelKey, list[RegionResult]] = defaultdict(list)
        for result in image.regions:
            results[result.region.origin].append(result)
        size = image.record.frame or RELATIVE_FRAME
        keys, written = [], []
        for chosen in self._fields:
            labels = list(chosen.keyed(sample))
            keys += [key for key, _, _ in labels]
            if chosen.holds_keywords or not self._names:
                continue
            if chosen.kind == "Segmentation":
                found = [result for key, _, _ in labels for result in results[key]]
                written += self._put_segments(update, sample, chosen.scored_as, found, size)
            elif labels:
                ids = [label["_id"] for _, _, label in labels if "_id" in label]
                same = {"$eq": [f"${chosen.labels_path}._id", ids if chosen.list_name else ids[0]]}
                update.guard.setdefault("$expr", {"$and": []})["$and"].append(same)
                for key, place, label in labels:
                    found = self._put_scores(update, label, f"{place}.", results[key][:1])
                    twin = image.record.origin.twins.get(key)
                    written += (Written(result, label, twin) for result in found)
        update.labels_changed = hash(frozenset(keys)) != image.record.origin.labels
        update.put(sample, "", self._image_values(image, update.labels_changed))
        if "quality" in self._push.region_fields:
            changed = update.labels_changed
            stored = stored_anew(sample, image, written, self._unread, labels_changed=changed)
            update.put(sample, "", stored)
        return update

    def _put_scores(
        self, update: _Update, label: Document, place: str, found: list[RegionResult]
    ) -> list[RegionResult]:
        """A label that was not measured as it now is loses its scores. A hidden one gains none."""
        if found and found[0].region.hidden and not any(n in label for _, n in self._names):
            return []
        update.put(label, place, self._scores(found[0] if found else None))
        return found

    def _scores(self, result: RegionResult | None) -> Document:
        values = {**result.scores, "grade": result.grade, "reason": result.reason} if result else {}
        return {stored: values.get(name) for name, stored in self._names}

    def _put_segments(
        self,
        update: _Update,
        sample: Document,
        derived: LabelField,
        results: list[RegionResult],
        size: Size,
    ) -> list[Written]:
        """A region that has not changed keeps its label, with any tags that reviewers gave it."""
        stored = {label.get("_id"): label for _, label in derived.labels(sample)}
        labels, written = [], []
        for result in results:
            region, label_id = result.region, ObjectId(result.region.id)
            if label_id in stored or not region.hidden:
                label = stored.get(label_id) or new_label(
                    label_id, region.label, label_of(region.shape, size)
                )
                scored = label | self._scores(result)
                labels.append({name: value for name, value in scored.items() if value is not None})
                written.append(Written(result, label))
        update.put(sample, "", {derived.path: derived.holding(labels) if labels else None})
        return written

    def _image_values(self, image: ImageResult, labels_changed: bool) -> Document:
        """Figures that rest on labels since changed are removed; on hidden ones, left alone."""
        partial = image.record.origin.keywords_hidden
        values: Document = {
            own_name(name): image.fields.get(name)
            for name in self._push.image_fields
            if not (partial and name in _KEYWORD_FIGURES)
        }
        if not partial:
            values.update(self._consensus(image))
        return dict.fromkeys(values) if labels_changed else values

    def _consensus(self, image: ImageResult) -> Iterator[tuple[str, Document | None]]:
        for question in self._questions:
            keywords = image.consensus.get(question)
            labels = [
                new_label(
                    stable_id(image.record.origin.id, question, keyword),
                    keyword_text(keyword),
                    {"_cls": "Classification", "confidence": confidence},
                )
                for keyword, confidence in (keywords or {}).items()
            ]
            field = consensus_field(question)
            yield field.path, None if keywords is None else field.holding(labels)


def consensus_field(question: str) -> LabelField:
    return LabelField.listing(own_name("consensus", question), "Classification")
