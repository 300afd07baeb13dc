"""Telling what kind of source the user named."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from annograde.core import InputError, LiveSource, ReadOptions, Source

_FIFTYONE = "fiftyone:"


@runtime_checkable
class SampleCollection(Protocol):
    """A FiftyOne dataset or view, recognised without importing FiftyOne."""

    def get_field_schema(self) -> Any: ...


Location = str | os.PathLike[str]
SourceLike = Location | Sequence[Location] | SampleCollection | Source
"""Files or folders, a Label Studio project address, `fiftyone:NAME`, or a FiftyOne view."""


def open_source(source: SourceLike, options: ReadOptions) -> Source:
    """The connector for a source. Only the connector that is needed gets imported."""
    if isinstance(source, Source):
        return source
    if isinstance(source, SampleCollection):
        from .fiftyone import FiftyOneSource

        return FiftyOneSource(source, options)
    names = _names(source)
    if not names:
        raise InputError("no source was given")
    if not any(map(_is_live, names)):
        from ._readers import READERS
        from .files import FileSource

        return FileSource(source_paths(source), options, READERS)
    if len(names) > 1:
        raise InputError("a Label Studio project or FiftyOne dataset must be the only source")
    if names[0].lower().startswith(_FIFTYONE):
        from .fiftyone import FiftyOneSource

        return FiftyOneSource(names[0][len(_FIFTYONE) :], options)
    from .label_studio import LabelStudioProject

    return LabelStudioProject(names[0], options)


def writable(source: Source) -> LiveSource:
    """The source itself, if results can be pushed to it."""
    if not isinstance(source, LiveSource):
        raise InputError(
            "results are pushed only to a Label Studio project or a FiftyOne dataset, not to files"
        )
    return source


def source_paths(source: SourceLike) -> list[Path]:
    """The files and folders among what the user named."""
    if isinstance(source, Source | SampleCollection):
        return []
    return [Path(name).expanduser() for name in _names(source) if not _is_live(name)]


def with_field(source: SourceLike) -> tuple[SourceLike, tuple[str, ...]]:
    """`fiftyone:NAME:FIELD` as its dataset and its field. Any other source has no field."""
    if isinstance(source, str) and source.lower().startswith(_FIFTYONE) and source.count(":") > 1:
        dataset, field = source.rsplit(":", 1)
        return dataset, (field,)
    return source, ()


def passing_over(options: ReadOptions, *others: SourceLike | None) -> ReadOptions:
    """Options under which these files and FiftyOne fields are no part of a source."""
    sources = [with_field(other) for other in others if other is not None]
    paths = (path for source, _ in sources for path in source_paths(source))
    fields = ((str(source)[len(_FIFTYONE) :], name) for source, names in sources for name in names)
    return replace(
        options,
        passed_over=(*options.passed_over, *paths),
        fields_passed_over=(*options.fields_passed_over, *fields),
    )


def _names(source: Location | Sequence[Location]) -> list[str]:
    locations = [source] if isinstance(source, str | os.PathLike) else source
    return [os.fspath(location) for location in locations]


def _is_live(name: str) -> bool:
    return bool(re.match(rf"https?://|{_FIFTYONE}", name, re.IGNORECASE))
