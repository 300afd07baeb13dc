"""Reading a model's output, and giving each image of a dataset its share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from annograde.connectors._open import SourceLike, open_source, source_paths, with_field
from annograde.connectors.common.frames import in_frame
from annograde.connectors.common.names import match_images
from annograde.core import (
    Dataset,
    ImageRecord,
    InputError,
    Invalid,
    ItemError,
    Problem,
    Progress,
    ReadOptions,
    Region,
    collector_paused,
    counted,
    no_progress,
)

from .classes import in_classes_of
from .coco_results import read_coco_results


@dataclass(frozen=True, slots=True)
class Detections:
    """`regions` has an entry for each image of the dataset: None where the output omits it.

    They have the dataset's labels, and lie in the frame of its record.
    """

    regions: tuple[tuple[Region, ...] | None, ...]
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    files: tuple[Path, ...] = ()


def read_detections(
    source: SourceLike, dataset: Dataset, progress: Progress = no_progress
) -> Detections:
    """Read COCO results, or any source's predictions; `fiftyone:NAME:FIELD` names one field.

    Raises `InputError` if none of their images, or none of their classes, is the dataset's.
    """
    try:
        with collector_paused():
            output = _pulled(source, dataset, progress)
            problems = list(output.problems)
            found, notes = _by_image(output.images, dataset.images, problems)
            regions = in_classes_of(dataset, found, notes)
    except InputError as error:
        raise InputError(f"--detections: {error}") from error
    return Detections(
        regions,
        tuple(f"--detections: {note}" for note in (*output.notes, *notes)),
        tuple(problems),
        output.files,
    )


def _pulled(source: SourceLike, dataset: Dataset, progress: Progress) -> Dataset:
    paths = source_paths(source)
    if len(paths) == 1 and (results := read_coco_results(paths[0], dataset)):
        return results
    source, fields = with_field(source)
    output = open_source(source, ReadOptions(predictions=True, fields=fields)).pull(progress)
    layers = sorted({r.layer for record in output.images for _, r in record.regions() if r.layer})
    if len(layers) > 1:
        raise InputError(f"{' and '.join(layers)} hold predictions; give fiftyone:NAME:FIELD")
    # What FiftyOne says of its other fields, the labels among them, is no news.
    return replace(output, notes=()) if layers else output


def _by_image(
    output: Sequence[ImageRecord], records: Sequence[ImageRecord], problems: list[Problem]
) -> tuple[list[tuple[Region, ...] | None], list[str]]:
    given = [record for record in output if record.annotations]
    if not any(record.annotations[-1].regions for record in given):
        raise InputError("holds no predicted boxes or outlines")
    matches = match_images(records, given)
    if not matches:
        example = f", such as '{records[0].name}'" if records else ""
        raise InputError(f"no image, such as '{given[0].name}', is one of the dataset's{example}")
    found: list[tuple[Region, ...] | None] = [None] * len(records)
    for at, other in matches.items():
        try:
            regions = in_frame(given[other].annotations[-1], given[other], records[at])
            found[at] = _usable(regions, records[at].name, problems)
        except ItemError as error:
            problems.append(Problem(f"--detections, {records[at].name}", str(error)))
    notes = []
    if strays := sorted(set(range(len(given))) - set(matches.values())):
        images, first = counted(len(strays), "image"), given[strays[0]].name
        notes.append(f"passed over {images} that the dataset lacks, such as '{first}'")
    if lacking := len(records) - len(matches):
        notes.append(f"there are none for {lacking:,} of {counted(len(records), 'image')}")
    if several := sum(len(record.annotations) > 1 for record in given):
        notes.append(f"of several models' output on {counted(several, 'image')}, the last counts")
    return found, notes


def _usable(regions: Sequence[Region], image: str, problems: list[Problem]) -> tuple[Region, ...]:
    """Those that outline an object, and lie somewhere."""
    kept = []
    for region in regions:
        try:
            if isinstance(region.shape, Invalid):
                raise ItemError(region.shape.why)
            if region.scorable and region.shape.bounds.width * region.shape.bounds.height:
                kept.append(region)
        except ItemError as error:
            problems.append(Problem(f"--detections, {image}, region {region.id}", str(error)))
    return tuple(kept)
