"""The seam between the pipeline and the outside world."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ._errors import Problem
from ._findings import Finding
from ._progress import Progress, no_progress
from ._records import Dataset
from ._results import ImageResult


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How to read a source. `docs/commands.md` explains each option.

    `passed_over` are files and folders that hold no annotations of this run, even where they lie
    in a source's folder: its gold, its word lists and its outputs. `fields_passed_over` are such
    fields, each after the name of its FiftyOne dataset. Unless `with_images`, image files are
    sought only to tell whether two annotation files show the same image.
    """

    source_format: str | None = None
    images: Path | None = None
    free_text: tuple[str, ...] = ()
    predictions: bool = False
    accept_choice: str | None = None
    fields: tuple[str, ...] = ()
    annotator_fields: tuple[str, ...] = ()
    annotator_attribute: str | None = None
    image_column: str | None = None
    annotator_column: str | None = None
    keyword_column: str | None = None
    files_are: str | None = None
    passed_over: tuple[Path, ...] = ()
    fields_passed_over: tuple[tuple[str, str], ...] = ()
    with_images: bool = True

    @classmethod
    def of(cls, **options: Any) -> ReadOptions:
        """From a caller's keyword arguments: a path may be a string, and a list a single name."""
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & {"free_text", "fields", "annotator_fields"}:
            given[name] = (given[name],) if isinstance(given[name], str) else tuple(given[name])
        if "images" in given:
            given["images"] = Path(given["images"]).expanduser()
        return cls(**given)


@dataclass(frozen=True, slots=True)
class Push:
    """Results to write, with the names (less the prefix) that this run speaks for.

    A named field with no value is removed. Other pushed fields are left, so that pushing
    agreement does not erase scores. `region_fields` may include `grade` and `reason`.
    `findings` are those that have no image.
    """

    images: Sequence[ImageResult]
    image_fields: tuple[str, ...]
    region_fields: tuple[str, ...] = ()
    findings: Sequence[Finding] = ()


@dataclass(frozen=True, slots=True)
class WriteReport:
    """How many images a push or a clean-up changed, and how many needed no change."""

    written: int = 0
    unchanged: int = 0
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()


@runtime_checkable
class Source(Protocol):
    """Anything that annotations can be pulled from."""

    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read every record. No image is decoded or downloaded."""


@runtime_checkable
class LiveSource(Source, Protocol):
    """A source that results can be written back to."""

    def push(self, results: Push, progress: Progress = no_progress) -> WriteReport:
        """Write results for records that this object pulled. What was drawn never changes."""

    def clean(self, progress: Progress = no_progress) -> WriteReport:
        """Remove all that any push wrote, and nothing else."""
