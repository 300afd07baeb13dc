"""Reading the files that the user named, and choosing what to read in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from annograde.connectors.common.documents import problem_of
from annograde.connectors.common.folders import Folder, walk
from annograde.connectors.common.names import suffix_of
from annograde.connectors.common.own_results import is_own_result
from annograde.connectors.common.readers import Syntax, TreeReader, UnknownFormatError
from annograde.core import InputError, Progress, counted

from ._recognise import SYNTAXES, ReadFile, Recogniser

Failures = dict[Path, InputError]

# Beside COCO's `instances_*` lie files that describe the same objects again.
_COCO_COMPANIONS = ("person_keypoints_", "stuff_", "panoptic_", "image_info_", "labels_")
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|requirements|citation)\b.*txt|notes\.json", re.IGNORECASE
)
_NAMES_SHOWN = 3


def read_paths(paths: Sequence[Path], recogniser: Recogniser, progress: Progress) -> list[ReadFile]:
    """Read what the user named. A bad file is refused, unless each holds only one image."""
    files: list[ReadFile] = []
    failures: Failures = {}
    trees: dict[tuple[TreeReader, Path], tuple[int, list[Path]]] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_dir():
            files += _read_folder(path, recogniser, progress)
            continue
        try:
            if reader := recogniser.tree_of(path):
                # Text files of one folder are one dataset, but each description is its own.
                key = reader, path.parent if path.suffix.lower() == ".txt" else path
                trees.setdefault(key, (len(files) + len(trees), []))[1].append(path)
            else:
                files.append(recogniser.read_file(path))
        except InputError as error:
            failures[path] = error
    for (reader, _), (position, members) in trees.items():
        files.insert(position, recogniser.read_tree(reader, members))
    if failures and not (files and all(file.per_image for file in files)):
        raise next(iter(failures.values()))
    return [_with_remarks(files[0], failures, _encoding_notes(files)), *files[1:]]


def _read_folder(folder: Path, recogniser: Recogniser, progress: Progress) -> list[ReadFile]:
    """Read the first kind of file that holds annotations, in the order of the readers."""
    tree = list(walk(folder, recogniser.options.passed_over))
    by_syntax = _candidates(tree)
    refusals: Failures = {}
    stages = (r if isinstance(r, TreeReader) else r.syntax for r in recogniser.readers)
    for stage in dict.fromkeys(stages):
        failures: Failures = {}
        if isinstance(stage, TreeReader):
            files = _read_tree(stage, folder, recogniser, refusals)
        else:
            paths = _less_companions(by_syntax[stage])
            files, failures = _read_all(paths, stage, recogniser, progress)
        if len(formats := sorted({file.reader.name for file in files})) > 1:
            raise InputError(f"{folder}: holds {' and '.join(formats)}; choose one with --from")
        if files:
            read = {*failures, *(path for file in files for path in file.dataset.files)}
            marked = (r.marks(tree) for r in recogniser.readers if isinstance(r, TreeReader))
            notes = _unread_notes(folder, [*by_syntax.values(), *marked], read)
            return [_with_remarks(files[0], failures, notes), *files[1:]]
        refusals |= failures
    raise _refusal(folder, refusals)


def _candidates(tree: Sequence[Folder]) -> dict[Syntax, list[Path]]:
    by_syntax: dict[Syntax, list[Path]] = defaultdict(list)
    for parent, steps, names in tree:
        for name in () if "ImageSets" in steps else names:
            syntax = SYNTAXES.get(suffix_of(name))
            if not syntax or _PAPERWORK.fullmatch(name):
                continue
            if syntax in ("text", "xml") or not is_own_result(parent / name):
                by_syntax[syntax].append(parent / name)
    return by_syntax


def _less_companions(paths: list[Path]) -> list[Path]:
    if not any(path.name.startswith("instances_") for path in paths):
        return paths
    return [path for path in paths if not path.name.startswith(_COCO_COMPANIONS)]


def _read_tree(
    reader: TreeReader, folder: Path, recogniser: Recogniser, refusals: Failures
) -> list[ReadFile]:
    """Mere folders of images do not stand in for annotation files that could not be read."""
    try:
        file = recogniser.read_tree(reader, [folder])
    except UnknownFormatError:
        if recogniser.options.source_format:
            raise
        return []
    except InputError as error:
        refusals.setdefault(folder, error)
        return []
    damaged = any(not isinstance(error, UnknownFormatError) for error in refusals.values())
    documents = sum(SYNTAXES.get(path.suffix.lower()) in ("json", "xml") for path in refusals)
    return [file] if file.dataset.files or not (damaged or documents > 1) else []


def _read_all(
    paths: Sequence[Path], syntax: Syntax, recogniser: Recogniser, progress: Progress
) -> tuple[list[ReadFile], Failures]:
    files, failures = [], {}
    for done, path in enumerate(paths, 1):
        try:
            files.append(recogniser.read_file(path, syntax))
        except InputError as error:
            failures[path] = error
        progress("Reading", done, len(paths))
    return files, failures


def _refusal(folder: Path, refusals: Failures) -> InputError:
    """A damaged file tells more than one of another kind, and that more than stray text."""
    for path, error in sorted(refusals.items(), key=lambda r: isinstance(r[1], UnknownFormatError)):
        if not isinstance(error, UnknownFormatError) or path.suffix.lower() != ".txt":
            return error
    strays = (
        f", only text of no known format: {_some([p.name for p in refusals])}" if refusals else ""
    )
    return InputError(f"{folder}: holds no annotation files{strays}")


def _unread_notes(folder: Path, kinds: Sequence[Sequence[Path]], read: set[Path]) -> list[str]:
    """A line for each kind. Readers of trees spell paths in full, with or without links."""
    known, start = set(map(str, read)), len(folder.parts)
    spellings = {str(folder), str(folder.absolute()), str(folder.resolve())}
    notes = []
    for paths in kinds:
        names = (str(Path(*path.parts[start:])) for path in paths if str(path) not in known)
        if unread := [n for n in names if all(f"{s}{os.sep}{n}" not in known for s in spellings)]:
            notes.append(f"passed over {counted(len(unread), 'other file')}: {_some(unread)}")
    return notes


def _encoding_notes(files: Sequence[ReadFile]) -> list[str]:
    notes = [note for file in files for note in file.encoding]
    more = f" ({counted(len(notes) - 1, 'more file')} not in UTF-8)" if len(notes) > 1 else ""
    return [note + more for note in notes[:1]]


def _with_remarks(file: ReadFile, failures: Failures, notes: list[str]) -> ReadFile:
    """A damaged file among many is a problem, and one of another kind only worth a note."""
    unknown = [path for path, error in failures.items() if isinstance(error, UnknownFormatError)]
    if unknown:
        first, *others = unknown
        note = f"passed over {first.name}: {problem_of(first, failures[first]).what}"
        more = f"; also {counted(len(others), 'other file')}: {_some([p.name for p in others])}"
        notes = [*notes, note + more if others else note]
    damaged = {p: e for p, e in failures.items() if not isinstance(e, UnknownFormatError)}
    dataset = replace(
        file.dataset,
        problems=(*map(problem_of, damaged, damaged.values(), strict=True), *file.dataset.problems),
        notes=(*file.dataset.notes, *notes),
        files=(*file.dataset.files, *failures),
    )
    return replace(file, dataset=dataset)


def _some(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
