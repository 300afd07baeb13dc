"""A FiftyOne dataset or view as a source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from annograde.connectors.common.spelling import with_composed_labels
from annograde.core import (
    UNNAMED_ANNOTATOR,
    Dataset,
    ImageRecord,
    InputError,
    Keyword,
    Progress,
    Push,
    ReadOptions,
    WriteReport,
    collector_paused,
    no_progress,
)

from ._database import Collection, batches, database_errors, fetch_samples, load_collection
from ._fields import LabelField, choose_fields, imported
from ._read import SampleReader
from ._run import group_in_sidebar, register_run, remove_run
from ._schema import check_writable, declare, index, own_paths
from ._shown import Selection, VisibleLabels
from ._views import own_views, refresh_views
from ._write import ResultWriter


class FiftyOneSource:
    """A dataset, named or given, or any view of one. Results go to the dataset itself."""

    def __init__(self, source: str | Collection, options: ReadOptions) -> None:
        with database_errors():
            self._collection = load_collection(source) if isinstance(source, str) else source
        self._dataset = self._collection._root_dataset
        self._options = options
        self._fields: Sequence[LabelField] = ()
        self._whole = False

    @database_errors()
    @collector_paused()
    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read every image that the view shows. Regions that it hides are marked `hidden`."""
        selection = Selection(self._collection)
        selection.check()
        self._fields, notes = choose_fields(selection.whole_samples, self._options)
        reader = SampleReader(selection, self._fields, self._options)
        shown = selection.shown(self._fields)
        images = self._records(reader, shown, progress)
        self._whole = len(images) >= selection.images_in_all()
        annotators = {work.annotator for image in images for work in image.annotations}
        if (attribute := self._options.annotator_attribute) and annotators == {UNNAMED_ANNOTATOR}:
            raise InputError(f"no label of '{self._dataset.name}' has the attribute '{attribute}'")
        vocabularies = {
            reader.question(field): keywords
            for field in self._fields
            if field.holds_keywords and (keywords := self._vocabulary(field))
        }
        surroundings = cache(partial(self._surroundings, reader, images))
        dataset = Dataset(
            images,
            self._classes(),
            vocabularies,
            notes=(*notes, *reader.notes()),
            name=self._dataset.name,
            surroundings=None if self._whole else surroundings,
        )
        return with_composed_labels(dataset)

    @database_errors()
    @collector_paused()
    def push(self, results: Push, progress: Progress = no_progress) -> WriteReport:
        """Write results, and bring the indexes, the sidebar and the saved views up to date."""
        dataset = self._up_to_date()
        declare(dataset, self._fields, results)
        register_run(dataset, self._options, results, whole=self._whole)
        report = ResultWriter(dataset, self._fields, results).write(progress)
        index(dataset)
        group_in_sidebar(dataset)
        notes = refresh_views(self._collection)
        return replace(report, notes=(*report.notes, *notes))

    @database_errors()
    def clean(self, progress: Progress = no_progress) -> WriteReport:
        """Remove our fields, indexes, views, sidebar group and run from the whole dataset."""
        dataset = self._up_to_date()
        paths = own_paths(dataset)
        check_writable(dataset, paths)
        count = dataset._sample_collection.count_documents
        total = count({})
        written = count({"$or": [{path: {"$exists": True}} for path in paths]}) if paths else 0
        progress("Cleaning", 0, total)
        for name in own_views(dataset):
            dataset.delete_saved_view(name)
        remove_run(dataset, paths)
        progress("Cleaning", total, total)
        return WriteReport(written, total - written)

    def _records(
        self, reader: SampleReader, shown: Mapping[Any, VisibleLabels], progress: Progress
    ) -> tuple[ImageRecord, ...]:
        return tuple(
            reader.record(sample, shown[sample["_id"]])
            for ids in batches(list(shown), "Reading", progress)
            for sample in fetch_samples(self._dataset, ids, reader.paths)
        )

    @database_errors()
    @collector_paused()
    def _surroundings(
        self, reader: SampleReader, images: Sequence[ImageRecord], progress: Progress
    ) -> list[ImageRecord | int]:
        found: dict[Any, ImageRecord | int] = {r.origin.id: at for at, r in enumerate(images)}
        ids = Selection(self._collection).surroundings(found) if images else []
        others = self._records(reader, {i: {} for i in ids if i not in found}, progress)
        found |= {r.origin.id: r for r in with_composed_labels(Dataset(others)).images}
        return [found.pop(i) for i in ids if i in found] + list(found.values())

    def _up_to_date(self) -> Collection:
        """The dataset with other processes' changes. Reloading alone would lose the caller's."""
        self._dataset.save()
        self._dataset.reload()
        return self._dataset

    def _vocabulary(self, field: LabelField) -> tuple[Keyword, ...]:
        declared = imported(self._dataset, field).get("vocabulary")
        return tuple(map(tuple, declared or zip(self._dataset.classes.get(field.path, ()))))

    def _classes(self) -> dict[str, int]:
        """Class ids from the whole dataset, so that no view shifts them.

        COCO's own ids come first, where FiftyOne's importer has kept them.
        """
        dataset = self._dataset
        categories = dataset.info.get("categories")
        classes = {
            category["name"]: category["id"]
            for category in (categories if isinstance(categories, list) else ())
            if isinstance(category, dict) and {"name", "id"} <= category.keys()
        }
        fields = [field for field in self._fields if not field.holds_keywords]
        declared = [] if classes else [n for f in fields for n in self._declared_classes(f)]
        used = {
            n for f in fields for n in dataset._sample_collection.distinct(f"{f.labels_path}.label")
        }
        names = [
            n for n in dict.fromkeys([*declared, *sorted(filter(None, used))]) if n not in classes
        ]
        return classes | {
            name: i for i, name in enumerate(names, max(classes.values(), default=0) + 1)
        }

    def _declared_classes(self, field: LabelField) -> list[str]:
        if field.kind != "Segmentation":
            return list(self._dataset.get_classes(field.path) or ())
        targets = self._dataset.get_mask_targets(field.path) or {}
        return [name for value, name in targets.items() if value not in (0, "#000000")]
