"""Reading folders of masks, in which a pixel's value or colour is its class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from annograde.connectors.common.folders import Folder, walk
from annograde.connectors.common.own_folders import lexical
from annograde.connectors.common.readers import TreeReader, UnknownFormatError
from annograde.connectors.files._values import IGNORE
from annograde.core import (
    Annotation,
    Dataset,
    ImageRecord,
    InputError,
    ItemError,
    Problem,
    ReadOptions,
    Region,
    counted,
)

from .layout import Entry, entries_in, holds_only_masks, paired_masks
from .legend import LEGENDS, Legend, read_legend
from .painting import WHITE, Painted, highest_class, read_painted

_VOC_VOID = 0xE0E0C0


def read_masks(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """A region for each connected area of a class or, given instances, for each object."""
    root = lexical(paths[0] if paths[0].is_dir() else paths[0].parent)
    tree = list(walk(root, options.passed_over))
    legend_file = paths[0] if paths[0].is_file() else _legend_near(root, tree)
    entries = entries_in(root, tree, options)
    masks = [entry.mask for entry in entries if entry.mask]
    folders = {root} if holds_only_masks(root) else {mask.parent for mask in masks}
    alone = len(entries) == len(masks) and all(map(holds_only_masks, folders))
    if not masks or not (
        options.source_format or alone or 2 * sum(e.paired for e in entries) > len(masks)
    ):
        raise UnknownFormatError(f"{paths[0]}: holds no masks that are named as its images are")
    legend = read_legend(legend_file) if legend_file else Legend()
    if legend.unnumbered:
        legend = legend.numbered(max(map(highest_class, masks)))
    painted, problems = {}, []
    for at, entry in enumerate(entries):
        try:
            if entry.mask:
                painted[at] = read_painted(entry.mask, entry.instances, legend)
        except ItemError as error:
            problems.append(Problem(str(entry.mask), str(error)))
    if not painted:
        raise InputError(str(problems[0]))
    names = _names(legend, list(painted.values()))
    records = tuple(
        _record(entry, painted[at], names) if at in painted else entry.record
        for at, entry in enumerate(entries)
    )
    read = (legend_file, *masks, *(entry.instances for entry in entries))
    notes = (*legend.notes, *_notes(legend, names, list(painted.values())))
    return Dataset(records, legend.classes, {}, tuple(problems), notes, tuple(filter(None, read)))


def _legend_near(root: Path, tree: Sequence[Folder]) -> Path | None:
    inside = (path / name for name in LEGENDS for path, _, names in tree if name in names)
    above = (
        place / name for place in root.parents[:2] for name in LEGENDS if holds_only_masks(root)
    )
    return next(inside, None) or next(filter(Path.is_file, above), None)


def _names(legend: Legend, painted: Sequence[Painted]) -> dict[tuple[bool, int], str | None]:
    """Each value's label. White alone is the one class; beside others, it is to be ignored."""
    used = {(mask.coloured, value) for mask in painted for value, _ in mask.areas}
    names: dict[tuple[bool, int], str | None] = {}
    for coloured, value in used:
        if listed := (legend.colours if coloured else legend.values).get(value):
            names[coloured, value] = listed
        elif len(used) == 1 and len(legend.classes) < 2:
            names[coloured, value] = next(iter(legend.classes), None)
        elif (coloured, value) in ((False, WHITE), (True, _VOC_VOID)):
            names[coloured, value] = IGNORE
        else:
            names[coloured, value] = f"#{value:06x}" if coloured else str(value)
    return names


def _record(entry: Entry, mask: Painted, names: dict[tuple[bool, int], str | None]) -> ImageRecord:
    labelled = ((names[mask.coloured, value], area) for value, area in mask.areas)
    regions = tuple(
        Region(str(number), area, label, crowd=label == IGNORE)
        for number, (label, area) in enumerate(labelled, 1)
    )
    return replace(entry.record, annotations=(Annotation(regions=regions),), size=mask.size)


def _notes(
    legend: Legend, names: dict[tuple[bool, int], str | None], painted: Sequence[Painted]
) -> Iterator[str]:
    if unlisted := sorted(filter(None, set(names.values()) - {IGNORE, *legend.classes})):
        yield f"the masks' values that no list names are classes: {', '.join(unlisted[:10])}"
    if softened := sum(mask.softened for mask in painted):
        yield f"the grey edges of {counted(softened, 'mask')} were rounded to black or white"


def _is_legend(path: Path) -> bool:
    """Whether a file is a legend that lies among masks."""
    return path.name in LEGENDS and bool(paired_masks(list(walk(path.parent))))


READER = TreeReader("masks", read_masks, _is_legend, paired_masks)
