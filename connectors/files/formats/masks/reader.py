"""Reading folders of masks, in which a pixel's value or colour is its class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annograde.connectors.common.folders import Folder, walk
from annograde.connectors.common.masks import (
    Values,
    connected,
    mask_values,
    opened_mask,
    segments,
    without_grey_channels,
)
from annograde.connectors.common.readers import TreeReader, UnknownFormatError
from annograde.connectors.common.splits import split_in
from annograde.connectors.files._values import IGNORE
from annograde.core import (
    Annotation,
    Dataset,
    ImageRecord,
    InputError,
    ItemError,
    Mask,
    Problem,
    ReadOptions,
    Region,
    Size,
    counted,
)

from .layout import Entry, Sorted, entries_of, is_image_folder, is_mask_folder, masks_in, sort_files
from .legend import LEGENDS, Legend, read_legend

_WHITE = 255
_VOC_VOID = 0xE0E0C0
_HIGHEST_USUAL_CLASS = 32
_MOST_LEVEL_SHARE = 0.25


class _Painted(NamedTuple):
    """A mask's areas, each with its value. `softened` says that grey edges were rounded."""

    size: Size
    areas: list[tuple[int, Mask]]
    coloured: bool
    softened: bool


def read_masks(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """A region for each connected area of a class or, given instances, for each object."""
    root = (paths[0] if paths[0].is_dir() else paths[0].parent).absolute()
    tree = list(walk(root, options.passed_over))
    legend_file = paths[0] if paths[0].is_file() else _legend_near(root, tree)
    entries = list(entries_of(_files(root, tree, options)))
    masks = [entry for entry in entries if entry.mask]
    paired = sum(entry.record.file is not None for entry in masks)
    vouched = options.source_format or (
        len(entries) == len(masks) and (legend_file or _named(root))
    )
    if not masks or not (vouched or 2 * paired > len(masks)):
        raise UnknownFormatError(f"{paths[0]}: holds no masks that are named as its images are")
    legend = read_legend(legend_file) if legend_file else Legend()
    painted, problems = {}, []
    for at, entry in enumerate(entries):
        try:
            if entry.mask:
                painted[at] = _painted(entry.mask, entry.instances, legend)
        except ItemError as error:
            problems.append(Problem(str(entry.mask), str(error)))
    if not painted:
        raise InputError(str(problems[0]))
    names = _names(legend, list(painted.values()))
    records = tuple(
        _record(entry, painted[at], names) if at in painted else entry.record
        for at, entry in enumerate(entries)
    )
    read = (legend_file, *(path for entry in masks for path in (entry.mask, entry.instances)))
    notes = (*legend.notes, *_notes(legend, names, list(painted.values())))
    return Dataset(records, legend.classes, {}, tuple(problems), notes, tuple(filter(None, read)))


def _named(root: Path) -> bool:
    """Whether a folder is `masks/`, or a split's folder in it."""
    return is_mask_folder((root.parent if split_in(root.name) else root).name)


def _files(root: Path, tree: Sequence[Folder], options: ReadOptions) -> Sorted:
    """A folder of masks alone has its images in `--images`, or in a neighbour named for them."""
    files = sort_files(tree)
    if not files.masks and (options.images or options.source_format or _named(root)):
        files = sort_files(tree, as_masks=True)
    if options.images:
        places = [options.images.absolute()]
    elif _named(root) and not files.images:
        above = (
            root.parents[1]
            if split_in(root.name) and not is_mask_folder(root.name)
            else root.parent
        )
        places = [place for place in sorted(above.glob("*/")) if is_image_folder(place.name)]
    else:
        return files
    images = [image for place in places for image in sort_files(walk(place)).images]
    splits = {None, *(mask.split for mask in files.masks)}
    return files._replace(images=[i for i in images if i.split in splits or splits == {None}])


def _legend_near(root: Path, tree: Sequence[Folder]) -> Path | None:
    inside = (path / name for name in LEGENDS for path, _, names in tree if name in names)
    above = (place / name for place in root.parents[:2] for name in LEGENDS if _named(root))
    return next(inside, None) or next(filter(Path.is_file, above), None)


def _painted(mask: Path, instances: Path | None, legend: Legend) -> _Painted:
    with opened_mask(mask) as picture:
        lossy, channels = picture.format == "JPEG", picture.mode in ("RGB", "RGBA")
        coloured = channels or (picture.mode == "P" and bool(legend.colours))
    values = mask_values(mask, as_colours=coloured).astype(np.int32)
    if coloured and not legend.colours:
        grey = without_grey_channels(values)
        values, coloured = grey, grey is values and bool(values.any())
    if lossy and (coloured or len(legend.classes) > 1):
        raise ItemError("JPEG blurs a mask's classes into each other; save the masks as PNG")
    softened = lossy or (not coloured and len(legend.classes) < 2 and _has_grey_edges(values))
    if softened:
        values = np.where(values > _WHITE // 2, _WHITE, 0)
    names = legend.colours if coloured else legend.values
    # From here on, 0 is the background, whichever value the legend gives it.
    background = [value for value, name in names.items() if not name] + ([] if 0 in names else [0])
    shifted = np.where(np.isin(values, background), 0, values + 1)
    areas = segments(shifted, _objects(shifted, instances) if instances else connected(shifted))
    size = values.shape[1], values.shape[0]
    return _Painted(size, [(value - 1, area) for value, area in areas], coloured, softened)


def _has_grey_edges(values: Values) -> bool:
    """Whether greys only lead from black to white, as resizing leaves them, and fill no area."""
    inner = values[:-1, :-1]
    grey = (inner > 0) & (inner < _WHITE)
    if values.max() != _WHITE or not (inner[grey] > _HIGHEST_USUAL_CLASS).any():
        return False
    level = (inner == values[1:, :-1]) & (inner == values[:-1, 1:])
    return bool(level[grey].mean() < _MOST_LEVEL_SHARE)


def _objects(values: Values, instances: Path) -> Values:
    """A number from 1 for each class and object. Pixels of no object go by their connected area."""
    objects = mask_values(instances).astype(np.int64)
    if objects.shape != values.shape:
        raise ItemError(f"it differs in size from {instances}")
    objects = np.where(objects > 0, objects, -connected(np.where(objects > 0, 0, values)))
    numbered = np.zeros(values.shape, np.int64)
    inside = values != 0
    numbered[inside] = np.unique(objects[inside] << 32 | values[inside], return_inverse=True)[1] + 1
    return numbered


def _names(legend: Legend, painted: Sequence[_Painted]) -> dict[tuple[bool, int], str | None]:
    """Each value's label. White alone is the one class; beside others, it is to be ignored."""
    used = {(mask.coloured, value) for mask in painted for value, _ in mask.areas}
    names: dict[tuple[bool, int], str | None] = {}
    for coloured, value in used:
        if listed := (legend.colours if coloured else legend.values).get(value):
            names[coloured, value] = listed
        elif len(used) == 1 and len(legend.classes) < 2:
            names[coloured, value] = next(iter(legend.classes), None)
        elif (coloured, value) in ((False, _WHITE), (True, _VOC_VOID)):
            names[coloured, value] = IGNORE
        else:
            names[coloured, value] = f"#{value:06x}" if coloured else str(value)
    return names


def _record(entry: Entry, mask: _Painted, names: dict[tuple[bool, int], str | None]) -> ImageRecord:
    labelled = ((names[mask.coloured, value], area) for value, area in mask.areas)
    regions = tuple(
        Region(str(number), area, label, crowd=label == IGNORE)
        for number, (label, area) in enumerate(labelled, 1)
    )
    return replace(entry.record, annotations=(Annotation(regions=regions),), size=mask.size)


def _notes(
    legend: Legend, names: dict[tuple[bool, int], str | None], painted: Sequence[_Painted]
) -> Iterator[str]:
    if unlisted := sorted(filter(None, set(names.values()) - {IGNORE, *legend.classes})):
        yield f"the masks' values that no list names are classes: {', '.join(unlisted[:10])}"
    if softened := sum(mask.softened for mask in painted):
        yield f"the grey edges of {counted(softened, 'mask')} were rounded to black or white"


def _is_legend(path: Path) -> bool:
    """Whether a file is a legend that lies among masks."""
    return (
        path.name in LEGENDS
        and path.name != "classes.txt"
        and bool(masks_in(list(walk(path.parent))))
    )


READER = TreeReader("masks", read_masks, _is_legend, masks_in)
