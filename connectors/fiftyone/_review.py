"""What reviewers get beside the fields: saved views, a sidebar group, and a record of the run."""

from collections.abc import Iterator, Sequence
from typing import Literal

import fiftyone as fo
from fiftyone import ViewField
from pymongo.errors import DuplicateKeyError

from annograde.core import FLAGGED_GRADES, Push, ReadOptions

from ._database import Collection, Document
from ._fields import LabelField, label_fields, own_name
from ._read import ACCEPTED
from ._schema import FORMAT, own_paths
from ._write import SUGGESTED

_NAME = "annograde"
_SIGNATURE = "Made by annograde, and refreshed by each run."
_REMEMBERED = ("fields", "annotator_fields", "annotator_attribute", "free_text", "predictions")


def is_flagged(labels: str = "") -> ViewField:
    """Whether a label awaits review. Tagging it `accepted` changes this at once."""
    graded_low = ViewField(labels + own_name("grade")).is_in(list(FLAGGED_GRADES))
    return graded_low & ~ViewField(f"{labels}tags").if_null([]).contains(ACCEPTED)


def scored_fields(dataset: Collection) -> dict[str, LabelField]:
    """For each field that has been graded, the field that holds its grades."""
    return {
        path: field.scored_as
        for path, field in label_fields(dataset).items()
        if dataset.has_field(f"{field.scored_as.labels_path}.{own_name('grade')}")
    }


def last_reading(dataset: Collection, kind: Literal["scoring", "agreement"]) -> Document:
    """The read options of the last push of this kind (or of scores), less deleted fields."""
    run, fields = _last_run(dataset), label_fields(dataset)
    reading = run[kind] if kind in run else run.get("scoring", {})
    return {
        name: [path for path in value if path in fields] if isinstance(value, list) else value
        for name, value in reading.items()
    }


def register_run(dataset: Collection, options: ReadOptions, push: Push) -> None:
    """Record the run where FiftyOne lists them."""
    before = _last_run(dataset)
    readings = {kind: before[kind] for kind in ("scoring", "agreement") if kind in before}
    readings["scoring" if push.region_fields else "agreement"] = {
        name: value for name in _REMEMBERED if (value := getattr(options, name))
    }
    config = dataset.init_run(
        method=_NAME,
        format=FORMAT,
        **readings,
        had_sidebar=before.get("had_sidebar", dataset.app_config.sidebar_groups is not None),
    )
    dataset.register_run(_NAME, config, overwrite=True)


def group_in_sidebar(dataset: Collection) -> None:
    """Gather our figures under the labels. Those that the user has placed elsewhere stay there."""
    ours = [
        path
        for path in own_paths(dataset)
        if path.endswith(tuple(f".{own_name(n)}" for n in ("quality", "grade", "reason")))
        or ("." not in path and not isinstance(dataset.get_field(path), fo.EmbeddedDocumentField))
    ]
    groups = dataset.app_config.sidebar_groups
    placed = {p for group in groups or () if group.name != "primitives" for p in group.paths}
    if new := sorted((path for path in ours if path not in placed), key=lambda path: "." in path):
        dataset.app_config._add_paths_to_sidebar_group(new, _NAME, "labels", dataset)
        dataset.save()


def refresh_views(collection: Collection) -> list[str]:
    """Refresh this collection and its dataset's review views; give notes on any not made.

    Patches are a copy, and go stale. Reloading deletes the old copy, which the collection may
    share with a saved view.
    """
    if collection._is_generated:
        collection.reload()
    dataset, notes = collection._root_dataset, []
    ours, wanted = _own_views(dataset), list(_review_views(dataset))
    for name in {*ours} - {f"{_NAME}: {title}" for title, _, _ in wanted}:
        dataset.delete_saved_view(name)  # Its field has been renamed or deleted.
    for title, view, field in wanted:
        name = f"{_NAME}: {title}"
        try:
            if name in ours and field:
                saved = dataset.load_saved_view(name)
                if saved._dataset.name != collection._dataset.name:
                    saved.reload()
            else:
                shown = _worst_patches(view, field) if field else view
                dataset.save_view(name, shown, description=_SIGNATURE, overwrite=name in ours)
        except DuplicateKeyError:
            notes.append(f"No view of the {title}: FiftyOne's patches need unique label ids.")
        except ValueError as error:
            notes.append(f"No view of the {title}: {error}")
    return notes


def remove_review(dataset: Collection, paths: Sequence[str]) -> None:
    """Delete these fields, with the views, the sidebar group and the run."""
    for name in _own_views(dataset):
        dataset.delete_saved_view(name)
    if paths:
        dataset.delete_sample_fields(paths)
    if stored := dataset.app_config.sidebar_groups:
        groups = [group for group in stored if group.name != _NAME or group.paths]
        usual = {g.name: set(g.paths) for g in fo.DatasetAppConfig.default_sidebar_groups(dataset)}
        untouched = all({*g.paths} <= usual.get(g.name, set()) for g in groups)
        made_by_us = untouched and not _last_run(dataset).get(
            "had_sidebar", len(groups) == len(stored)
        )
        dataset.app_config.sidebar_groups = None if made_by_us else groups
        dataset.save()
    if dataset.has_run(_NAME):
        dataset.delete_run(_NAME)


def all_images(dataset: Collection) -> Collection:
    """The dataset's images, from every slice."""
    grouped = dataset.media_type == "group"
    return dataset.select_group_slices(media_type="image") if grouped else dataset.view()


def _last_run(dataset: Collection) -> Document:
    return dataset.get_run_info(_NAME).config.serialize() if dataset.has_run(_NAME) else {}


def _own_views(dataset: Collection) -> list[str]:
    return [
        view["name"]
        for view in dataset.list_saved_views(info=True)
        if view["description"] == _SIGNATURE and view["name"].startswith(f"{_NAME}: ")
    ]


def _review_views(dataset: Collection) -> Iterator[tuple[str, Collection, LabelField | None]]:
    """Each view's title and images, and the field to cut into patches, if any."""
    images, scored = all_images(dataset), scored_fields(dataset)
    for path, field in scored.items():
        if field.list_name:
            yield f"worst regions in {path}", images, field
    if scored and dataset.has_field(own_name("quality_min")):
        waiting = [
            ViewField(field.labels_path).filter(is_flagged()).length() > 0
            if field.list_name
            else is_flagged(f"{field.path}.")
            for field in scored.values()
        ]
        flagged = images.match({own_name("flagged"): {"$gt": 0}}).match(ViewField.any(waiting))
        yield "flagged images", flagged.sort_by(own_name("quality_min")), None
    if dataset.has_field(agreement := own_name("agreement")):
        yield "most disputed images", images.exists(agreement).sort_by(agreement), None


def _worst_patches(images: Collection, field: LabelField) -> Collection:
    """Filtered before, so that few patches are copied, and after, so that accepted ones go."""
    flagged = images.filter_labels(field.path, is_flagged())
    patches = flagged.to_patches(field.path, other_fields=[SUGGESTED.path])
    its_own = ViewField("region_id") == ViewField(f"${field.path}._id").to_string()
    return (
        patches.match(is_flagged(f"{field.path}."))
        .filter_labels(SUGGESTED.path, its_own, only_matches=False)
        .sort_by(f"{field.path}.{own_name('quality')}")
    )
