"""From samples to records."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import fiftyone as fo

from annograde.core import (
    DROP,
    FIELD_PREFIX,
    FINE,
    UNNAMED_ANNOTATOR,
    Annotation,
    Decision,
    ImageRecord,
    Invalid,
    ItemError,
    Keyword,
    KeywordSet,
    LocalImage,
    Method,
    ReadOptions,
    Region,
    Scalar,
    Shape,
    counted,
    keyword_text,
    shape_digest,
)

from ._database import Collection, Document, value_at
from ._fields import DRAWN, LabelField, LabelKey, imported
from ._findings import REVIEW_FIELDS, StoredFindings, is_current, is_tagged, place_of
from ._geometry import shapes_of, stable_id
from ._masks import segments
from ._shown import Selection, VisibleLabels
from ._twins import twins

ANNOTATOR_ATTRIBUTES = ("annotator", "annotator_id", "rater_id", "worker_id")
"""Where a label names who made it, unless the user says otherwise."""
VIEWERS, SECONDS, LINK = "annotators", "annotator_seconds", "task_url"
"""Sample fields: who saw the image, how long each took, and the address of its task."""

_SHARED_QUESTION = "label"
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_SCALAR_FIELDS = (fo.StringField, fo.IntField, fo.FloatField, fo.BooleanField)
_NOT_ATTRIBUTES = {"_id", "_cls", "tags", "attributes", "iscrowd", *DRAWN}


@dataclass(frozen=True, slots=True)
class SampleOrigin:
    """A sample's id, a hash of its labels' keys, and whether the view hid any of its keywords.

    `twins` gives, for an outline, the place of the box that was read with it.
    """

    id: Any
    labels: int
    keywords_hidden: bool
    twins: Mapping[LabelKey, str]


class SampleReader:
    """Makes a record of each sample, from the fields that `paths` lists."""

    def __init__(
        self, selection: Selection, fields: Sequence[LabelField], options: ReadOptions
    ) -> None:
        dataset, collection = selection.dataset, selection.whole_samples
        self._fields, self._options = fields, options
        self._in_patches = selection.collection._is_patches
        self._imported = {field.path for field in fields if imported(dataset, field)}
        self._twinned: Counter[str | None] = Counter()
        self._outdated = 0
        named = options.annotator_attribute
        self._attributes = (named,) if named else ANNOTATOR_ATTRIBUTES
        self._not_attributes = _NOT_ATTRIBUTES | {*self._attributes}
        self._folder = _common_folder(dataset)
        self._targets = {f: dataset.get_mask_targets(f.path) or {} for f in fields}
        self._methods: dict[str, Method] = {
            self.question(f): "free"
            if f.path in options.free_text
            else imported(dataset, f).get("method", "vocabulary")
            for f in fields
        }
        self._scalars = [
            name
            for name in collection.get_field_schema(ftype=_SCALAR_FIELDS)
            if name not in ("filepath", LINK) and not name.startswith(FIELD_PREFIX)
        ]
        self.paths = {"filepath", "tags", "rater_list", VIEWERS, SECONDS, LINK, *self._scalars}
        self.paths |= {f.path for field in fields for f in (field, field.scored_as)}
        self.paths |= {ours.path for ours in REVIEW_FIELDS}
        # MongoDB refuses to select both a document and a field inside it.
        self.paths -= {field.path.split(".")[0] for field in fields if "." in field.path}

    def question(self, field: LabelField) -> str:
        """Each field is a question, but annotators' fields all answer the same one."""
        return _SHARED_QUESTION if field.path in self._options.annotator_fields else field.path

    def notes(self) -> Iterator[str]:
        """On the samples that have been read."""
        for path, count in self._twinned.items():
            yield (
                f"In {path}, {counted(count, 'label')} only put a box around another field's "
                f"outline, which stands for both; --field {path} reads the boxes instead"
            )
        if self._outdated:
            decisions = counted(self._outdated, "decision")
            yield f"Passed over {decisions} on regions that have been edited since"

    def record(self, sample: Document, visible: VisibleLabels) -> ImageRecord:
        """Hidden regions are marked, since the others' scores rest on them. Hidden keywords go."""
        regions: dict[str, list[Region]] = defaultdict(list)
        answers: dict[str, dict[str, set[Keyword]]] = defaultdict(dict)
        silenced: set[tuple[str, str]] = set()
        keys, stored = [], StoredFindings(sample)
        for field in self._fields:
            shown = visible.get(field.path)
            for key, _, label in field.keyed(sample):
                keys.append(key)
                who = self._annotator(field, label)
                hidden = shown is not None and key[1] not in shown
                name = (shown and shown.get(key[1])) or label.get("label") or None
                if field.kind == "Segmentation":
                    found = self._segments(sample, field, key, label, visible, hidden)
                    regions[who] += (self._reviewed(*each, stored) for each in found)
                elif not field.holds_keywords:
                    drawn = self._regions(field, key, label, name, hidden)
                    regions[who] += (self._reviewed(region, label, stored) for region in drawn)
                elif hidden:
                    silenced.add((who, self.question(field)))
                elif name:
                    chosen = answers[who].setdefault(self.question(field), set())
                    chosen.add(_keyword(name, label))
        seconds = self._add_blanks(sample, regions, answers, silenced)
        boxes = dict(pair for own in regions.values() for pair in self._join_twins(own))
        annotations = tuple(
            Annotation(who, tuple(regions[who]), self._keyword_sets(answers[who]), seconds.get(who))
            for who in dict.fromkeys([*regions, *answers])
        )
        origin = SampleOrigin(sample["_id"], hash(frozenset(keys)), bool(silenced), boxes)
        return self._image(sample, annotations, origin, stored)

    def _reviewed(self, region: Region, label: Document, stored: StoredFindings) -> Region:
        """The region with the decisions on its label, and on its findings."""
        decided = stored.decided(region.layer or "", region.id)
        decisions = [stored.decision(f, region.shape) for f in decided if is_current(f, label)]
        self._outdated += len(decided) - len(decisions)
        if is_tagged(DROP, label):
            decisions = [Decision(DROP)]
        return replace(region, decisions=tuple(decisions)) if decisions else region

    def _join_twins(self, regions: list[Region]) -> list[tuple[LabelKey, str]]:
        """Take out each box that repeats an outline; give that outline's key and the box's place.

        A tag on either counts for the object. So does a filter, but a patch stands for both.
        """
        pairs, places = twins(regions, self._imported), []
        filtered = {region.layer for region in regions if not region.hidden}
        for at, other in pairs.items():
            outline, box = regions[at], regions[other]
            hidden = outline.hidden or (box.hidden and box.layer in filtered)
            regions[at] = replace(
                outline,
                accepted=outline.accepted or box.accepted,
                hidden=outline.hidden and box.hidden if self._in_patches else hidden,
                decisions=box.decisions or outline.decisions,
            )
            self._twinned[box.layer] += 1
            places.append((outline.origin, place_of(box.layer or "", box.id)))
        for at in sorted(pairs.values(), reverse=True):
            del regions[at]
        return places

    def _image(
        self,
        sample: Document,
        annotations: tuple[Annotation, ...],
        origin: SampleOrigin,
        stored: StoredFindings,
    ) -> ImageRecord:
        name = sample["filepath"].removeprefix(self._folder).replace(os.sep, "/")
        folder = self._options.images
        splits = {_SPLITS.get(tag.lower()) for tag in sample.get("tags") or ()} - {None}
        link = sample.get(LINK)
        return ImageRecord(
            name,
            annotations,
            LocalImage(folder / name.lstrip("/") if folder else Path(sample["filepath"])),
            relative=True,
            split=splits.pop() if len(splits) == 1 else None,
            link=link if isinstance(link, str) and link.startswith(("http:", "https:")) else None,
            fields={n: sample[n] for n in self._scalars if _is_scalar(sample.get(n))},
            origin=origin,
            accepted=is_tagged(FINE, sample),
            decisions=(
                *map(stored.decision, stored.decided_off_regions()),
                *([Decision(DROP)] if is_tagged(DROP, sample) else []),
            ),
        )

    def _annotator(self, field: LabelField, label: Document) -> str:
        if field.path in self._options.annotator_fields:
            return field.path
        for name in self._attributes:
            if (value := _attribute(label, name)) is not None and (who := _as_name(value)):
                return who
        return UNNAMED_ANNOTATOR

    def _add_blanks(
        self,
        sample: Document,
        regions: dict[str, list[Region]],
        answers: dict[str, dict[str, set[Keyword]]],
        silenced: set[tuple[str, str]],
    ) -> dict[str, float]:
        """Add those who saw the image and gave nothing, and return the time that each took.

        An empty list of labels was seen; a field with no value was not.
        """
        named = [*regions, *answers, *(who for who, _ in silenced)]
        listed = sample.get(VIEWERS) or sample.get("rater_list")
        viewers = [_as_name(who) for who in listed] if isinstance(listed, list) else []
        if UNNAMED_ANNOTATOR in named and UNNAMED_ANNOTATOR not in viewers:
            viewers = []  # Any of them may have made the labels that name nobody.
        for field in self._fields:
            if not field.list_name or value_at(sample, field.path) is None:
                continue
            if field.path in self._options.annotator_fields:
                people = [field.path]
            else:
                people = viewers or ([] if field.labels(sample) else named or [UNNAMED_ANNOTATOR])
            for who in people:
                if not field.holds_keywords:
                    regions.setdefault(who, [])
                elif (who, self.question(field)) not in silenced:
                    answers[who].setdefault(self.question(field), set())
        times = sample.get(SECONDS)
        return dict(zip(viewers, times, strict=False)) if isinstance(times, list) else {}

    def _keyword_sets(self, answers: dict[str, set[Keyword]]) -> tuple[KeywordSet, ...]:
        return tuple(KeywordSet(q, frozenset(a), self._methods[q]) for q, a in answers.items())

    def _regions(
        self, field: LabelField, key: LabelKey, label: Document, name: str | None, hidden: bool
    ) -> list[Region]:
        crowd = _attribute(label, "iscrowd") in (1, "1")
        score = label.get("confidence")
        confidence = float(score) if isinstance(score, int | float) and _is_scalar(score) else None
        attributes = {
            attribute: value
            for attribute, value in label.items()
            if attribute not in self._not_attributes
            and not attribute.startswith(FIELD_PREFIX)
            and _is_scalar(value)
        }
        return [
            Region(
                str(key[1]),
                shape,
                name,
                crowd=crowd,
                accepted=is_tagged(FINE, label),
                attributes=attributes,
                layer=field.path,
                hidden=hidden,
                origin=key,
                confidence=confidence,
            )
            for shape in shapes_of(label, field.kind)
        ]

    def _segments(
        self,
        sample: Document,
        field: LabelField,
        key: LabelKey,
        label: Document,
        visible: VisibleLabels,
        hidden: bool,
    ) -> Iterator[tuple[Region, Document]]:
        """A Segmentation's regions, each with the derived label that reviewers tag and filter."""
        derived = {stored.get("_id"): stored for _, stored in field.scored_as.labels(sample)}
        shown = visible.get(field.scored_as.path)
        found: list[tuple[str | None, Shape]]
        try:
            found = list(segments(label, self._targets[field]))
        except ItemError as error:
            found = [(None, Invalid(str(error)))]
        for name, shape in found:
            region_id = stable_id(sample["_id"], field.path, name, shape_digest(shape))
            own = derived.get(region_id, {})
            filtered = shown is not None and region_id in derived
            region = Region(
                str(region_id),
                shape,
                name,
                accepted=is_tagged(FINE, label, own),
                layer=field.path,
                hidden=region_id not in (shown or ()) if filtered else hidden,
                origin=key,
            )
            yield region, own


def _attribute(label: Document, name: str) -> Any:
    """An attribute, on the label itself or in its older `attributes` dictionary."""
    if (value := label.get(name)) is None and (older := label.get("attributes")):
        return (older.get(name) or {}).get("value")
    return value


def _as_name(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _is_scalar(value: Any) -> bool:
    return isinstance(value, Scalar) and not (isinstance(value, float) and not math.isfinite(value))


def _keyword(name: str, label: Document) -> Keyword:
    """An import lists a hierarchy's levels in `path`, which holds until the label is edited."""
    path = label.get("path")
    intact = isinstance(path, list) and keyword_text(tuple(map(str, path))) == name
    return tuple(label["path"]) if intact else (name,)


def _common_folder(dataset: Collection) -> str:
    """The folder that holds all of a dataset's files, so that names do not depend on the view."""
    find = dataset._sample_collection.find_one
    ends = [find({}, ["filepath"], sort=[("filepath", order)]) for order in (1, -1)]
    prefix: str = os.path.commonprefix([end["filepath"] for end in ends if end])  # noqa: RUF071
    return prefix[: prefix.rfind(os.sep) + 1]
