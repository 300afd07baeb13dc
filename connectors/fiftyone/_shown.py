"""Which images and labels a view shows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from annograde.core import InputError

from ._database import Collection
from ._fields import LabelField, own_name

VisibleLabels = dict[str, dict[Any, str | None]]
"""By field, the id and class of each label shown. A field that is not listed is not filtered."""

_SCORED = own_name("flagged")
_LEAST_AROUND, _MOST_AROUND = 500, 5_000


@dataclass(frozen=True, slots=True)
class Selection:
    """A dataset or view as plain images of its root dataset."""

    collection: Collection

    @property
    def dataset(self) -> Collection:
        return self.collection._root_dataset

    @property
    def whole_samples(self) -> Collection:
        """The collection whose fields count. Patches hold only one of their images' fields."""
        view = self.collection
        return view._source_collection if view._is_patches else view

    def check(self) -> None:
        """Refuse anything but still images."""
        media = self.dataset.media_type
        found = set(self.dataset.group_media_types.values()) if media == "group" else {media}
        if found - {None} and "image" not in found:
            raise InputError(
                f"'{self.dataset.name}' holds {' and '.join(sorted(found))} samples, "
                "and only still images can be scored"
            )

    def shown(self, fields: Sequence[LabelField]) -> dict[Any, VisibleLabels]:
        """What is shown of each image, by sample id and in the view's order."""
        patches = self.collection._is_patches
        schema = self.collection.get_field_schema()
        derived = [f.scored_as for f in fields if patches or f.scored_as.path in schema]
        watched = {*fields, *derived} if self.collection.view()._all_stages else set()
        paths = [
            f"{path}.{name}"
            for field in watched
            for path in {field.path, field.labels_path}
            for name in ("_id", "_cls", *(() if patches else ("label",)))  # Patches go stale.
        ]
        projection = {"$project": dict.fromkeys(["_sample_id", *paths], True)}
        images: dict[Any, VisibleLabels] = {}
        for view in self._image_views():
            for sample in view._aggregate(post_pipeline=[projection]):
                sample_id = sample["_sample_id" if patches else "_id"]
                visible = images[sample_id] = images.get(sample_id, {}) if patches else {}
                for field in watched:
                    visible.setdefault(field.path, {}).update(
                        (label.get("_id"), label.get("label")) for _, label in field.labels(sample)
                    )
        return images

    def images_in_all(self) -> int:
        count: int = self.dataset._sample_collection.count_documents({"_media_type": "image"})
        return count

    def surroundings(self, shown: Container[Any]) -> list[Any]:
        """The ids of the `shown` images and of those to judge them by, in the dataset's order.

        Images that have been scored are in the cache, and cost little. Others must be scored first.
        `_rand` is stored with each sample, so the same ones are taken each time.
        """
        find = self.dataset._sample_collection.find
        samples = list(find({"_media_type": "image"}, ["_rand", _SCORED], sort=[("_id", 1)]))
        others = [sample for sample in samples if sample["_id"] not in shown]
        others.sort(key=lambda sample: (sample.get(_SCORED) is None, sample.get("_rand", 0)))
        scored = sum(sample.get(_SCORED) is not None for sample in others)
        count = max(min(scored, _MOST_AROUND), _LEAST_AROUND)
        unused = {sample["_id"] for sample in others[count:]}
        return [sample["_id"] for sample in samples if sample["_id"] not in unused]

    def _image_views(self) -> list[Collection]:
        view = self.collection
        if view._is_dynamic_groups:
            view = view.flatten()
        if view.media_type == "mixed":
            return [view.match({"_media_type": "image"})]
        if view.media_type in ("image", None):
            return [view]
        media = view.group_media_types if view.media_type == "group" else {}
        if "image" not in media.values():
            raise InputError("this view shows no image slice, and only still images can be scored")
        # Flattening forgets a view's label filters, which apply to its active slice.
        filtered = view.view()._stages and media.get(view.group_slice) == "image"
        return [view.select_group_slices(media_type="image"), *([view] if filtered else [])]
