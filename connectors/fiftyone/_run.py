"""What a run leaves beside its fields: a record of itself, and a group in the sidebar."""

from collections.abc import Sequence
from typing import Literal

import fiftyone as fo

from annograde.core import Finding, Push, ReadOptions

from ._database import Collection, Document
from ._fields import LabelField, label_fields, own_name
from ._schema import FORMAT, own_paths

_NAME = "annograde"
_REMEMBERED = ("fields", "annotator_fields", "annotator_attribute", "free_text", "predictions")
_MOST_FINDINGS = 100
_MOST_EXAMPLES = 500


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


def last_run_time(dataset: Collection) -> str:
    """Changes with each push, and is empty if there has been none."""
    return str(dataset.get_run_info(_NAME).timestamp) if dataset.has_run(_NAME) else ""


def dataset_findings(dataset: Collection) -> list[Document]:
    """What the last run on the whole dataset flagged of it, each with the ids of some `images`."""
    return list(_last_run(dataset).get("findings", ()))


def register_run(dataset: Collection, options: ReadOptions, push: Push, *, whole: bool) -> None:
    """Record the run where FiftyOne lists them."""
    before = _last_run(dataset)
    record = {key: before[key] for key in ("scoring", "agreement", "findings") if key in before}
    record["scoring" if push.region_fields else "agreement"] = {
        name: value for name in _REMEMBERED if (value := getattr(options, name))
    }
    if whole and "quality" in push.region_fields:
        flagged = [finding for finding in push.findings if finding.flagged][:_MOST_FINDINGS]
        record["findings"] = [_described(finding, push) for finding in flagged]
    config = dataset.init_run(
        method=_NAME,
        format=FORMAT,
        **record,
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


def remove_run(dataset: Collection, paths: Sequence[str]) -> None:
    """Delete these fields, with the sidebar group and the run."""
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


def _last_run(dataset: Collection) -> Document:
    return dataset.get_run_info(_NAME).config.serialize() if dataset.has_run(_NAME) else {}


def _described(finding: Finding, push: Push) -> Document:
    positions = list(dict.fromkeys(image for image, _ in finding.covers))[:_MOST_EXAMPLES]
    return {
        "kind": finding.kind,
        "about": finding.label or finding.annotator,
        "detail": finding.detail,
        "images": [str(push.images[at].record.origin.id) for at in positions],
    }
