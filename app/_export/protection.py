"""Refusing an export that would cost the user their source, or a good earlier export."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from annograde._outputs.guard import identity
from annograde.connectors import folded
from annograde.core import Dataset, InputError, LocalImage, Problem, counted

from .folder import ExportFolder
from .plan import Plan
from .task import REJECTS

_FEW_UNREADABLE = 0.1
"""The share of an earlier export's images that may be gone before we suspect a missing drive."""


def protect_source(folder: ExportFolder, dataset: Dataset, named: Sequence[Path]) -> None:
    """Refuse to replace a file that the dataset rests on, or to export into the midst of them.

    `named` are the files and folders that the user gave. An export's folder is passed over when
    those are searched, unless it is one of them: its content is then read as more annotations.
    """
    if not folder.path.exists():
        return
    place_of = _places_within(folder.path)
    ours = set(map(folded, folder.files))
    held = {path: place for path in _files_read(dataset) if (place := place_of(path))}
    if replaced := next((path for path, place in held.items() if folded(place) in ours), None):
        raise InputError(f"{folder.path}: holds the source, {replaced}; name another folder")
    searched = {path for path in named if path.is_dir()}
    if not named and len(dataset.files) > 1:
        searched = {path.parent for path in dataset.files}
    if held.keys().isdisjoint(dataset.files):
        searched |= {path.parent for path in dataset.files}
    real = folder.path.resolve()
    if held and not {identity(p) for p in (real, *real.parents)}.isdisjoint(
        map(identity, searched)
    ):
        raise InputError(
            f"{folder.path}: holds the source, which the export would be mixed with; "
            "name a folder of its own"
        )


def protect_earlier(folder: ExportFolder, dataset: Dataset, plan: Plan) -> None:
    """Refuse to replace an export with nothing, or while much of its source cannot be read."""
    causes = {
        verdict.image.record.name: Problem(verdict.image.record.name, failure)
        for verdict in plan.verdicts
        if (failure := verdict.image.failure)
    }
    if dataset.problems:
        unread = folder.images - {record.name for record in dataset.images}
        causes |= dict.fromkeys(unread, dataset.problems[0])
    lost = [cause for name, cause in causes.items() if name in folder.images]
    empty = not plan.chosen.samples
    if lost and (empty or len(lost) > max(1, _FEW_UNREADABLE * len(folder.images))):
        why = f"{counted(len(lost), 'image')} of it cannot be read from the source now ({lost[0]})"
    elif folder.images and empty and plan.format != REJECTS:
        why = "no image is left to write"
    else:
        return
    raise InputError(f"{folder.path}: the earlier export is kept, as {why}")


def _files_read(dataset: Dataset) -> Iterator[Path]:
    yield from dataset.files
    for record in dataset.images:
        if isinstance(record.file, LocalImage) and isinstance(record.file.content, Path):
            yield record.file.content


def _places_within(folder: Path) -> Callable[[Path], str | None]:
    """A function that gives a file's path inside the folder, through any links, if it is there."""
    wanted = identity(folder)

    @cache
    def steps_to(parent: Path) -> Path | None:
        real = parent.resolve()
        top = next((p for p in (real, *real.parents) if identity(p) == wanted), None)
        return top and real.relative_to(top)

    def place_of(path: Path) -> str | None:
        real = path.resolve() if path.is_symlink() else path
        steps = steps_to(real.parent)
        return None if steps is None else (steps / real.name).as_posix()

    return place_of
