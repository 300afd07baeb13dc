"""Reaching a dataset's documents. FiftyOne's label objects are ten times slower to read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import fiftyone as fo
from fiftyone.core.config import FiftyOneConfigError
from pymongo.errors import PyMongoError

from annograde.core import InputError, Progress, ServerError

Collection = Any
"""A FiftyOne dataset or view."""
Document = dict[str, Any]
"""A sample or a label, as MongoDB holds it."""

_BATCH = 250


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn a missing or failing database into `ServerError`."""
    try:
        yield
    except FiftyOneConfigError as error:
        raise ServerError(
            "FiftyOne has no MongoDB of its own here: start one, and set FIFTYONE_DATABASE_URI"
        ) from error
    except (PyMongoError, ConnectionError) as error:
        cause = str(error).partition(" (configured timeouts")[0]
        raise ServerError(f"FiftyOne's database failed: {cause}") from error


def load_collection(address: str) -> Collection:
    """The dataset `NAME`, or its saved view `NAME?view=VIEW`, as in the App's address."""
    name, _, wanted = address.partition("?view=")
    if not fo.dataset_exists(name):
        known = ", ".join(fo.list_datasets()[:20]) or "none"
        raise InputError(f"FiftyOne has no dataset '{name}'; it has: {known}")
    dataset = fo.load_dataset(name, reload=True)
    if not wanted:
        return dataset
    views = dataset.list_saved_views(info=True)
    for view in views:
        if wanted in (view["name"], fo.core.utils.to_slug(view["name"])):
            return dataset.load_saved_view(view["name"])
    known = ", ".join(view["name"] for view in views) or "none"
    raise InputError(f"the dataset '{name}' has no saved view '{wanted}'; it has: {known}")


def batches[Item](
    items: Sequence[Item], stage: str, progress: Progress
) -> Iterator[Sequence[Item]]:
    """Slices that are few enough to be quick, and small enough to hold with their masks."""
    for start in range(0, len(items), _BATCH):
        progress(stage, start, len(items))
        yield items[start : start + _BATCH]
    progress(stage, len(items), len(items))


def fetch_samples(dataset: Collection, ids: Sequence[Any], paths: Iterable[str]) -> list[Document]:
    """These fields of the samples that still exist, in the order of `ids`."""
    cursor = dataset._sample_collection.find({"_id": {"$in": ids}}, list(paths), batch_size=_BATCH)
    found = {sample["_id"]: sample for sample in cursor}
    return [found[sample_id] for sample_id in ids if sample_id in found]


def value_at(document: Any, path: str) -> Any:
    """The value under a dotted path, or None."""
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document
