"""Reading YOLO: Ultralytics' `data.yaml`, Darknet's `obj.data`, or folders and `classes.txt`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from annograde.connectors.common.documents import problem_of
from annograde.connectors.common.image_files import UnclearImage
from annograde.connectors.common.names import suffix_of
from annograde.connectors.common.readers import TreeReader, UnknownFormatError
from annograde.connectors.common.text import read_text
from annograde.core import (
    IMAGE_SUFFIXES,
    Annotation,
    Dataset,
    ImageFile,
    ImageRecord,
    InputError,
    ItemError,
    LocalImage,
    Problem,
    ReadOptions,
    counted,
    read_header,
)

from .columns import AmbiguousLinesError, Columns, Task, decide
from .description import DESCRIPTION_SUFFIXES, Description, is_class_list
from .layout import Pair, is_among_images
from .lines import (
    LabelLine,
    are_rotated_boxes,
    looks_like_labels,
    parse_lines,
    region_of,
    with_rotated_boxes,
)
from .pairing import find_pairs

_MOST_CLASSES = 100_000


@dataclass(slots=True)
class _LabelFiles:
    """The lines of each label file. `evident` once one looks like labels, `other` once one not."""

    lines: dict[Path | None, list[LabelLine]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    encoding: tuple[str, ...] = ()
    evident: bool = False
    other: bool = False

    def add(self, label: Path, *, has_image: bool) -> None:
        """Passes over a text file that has no image and holds no labels, such as a README."""
        try:
            decoded = read_text(label)
        except InputError as error:
            if has_image or "labels" in label.parts:
                self.problems.append(problem_of(label, error))
            return
        text = decoded.content
        like_labels = (self.evident and has_image) or looks_like_labels(text)
        if has_image or like_labels or (not text.strip() and "labels" in label.parts[-3:]):
            self.lines[label] = lines = list(parse_lines(text))
            self.encoding = self.encoding or decoded.notes
            self.evident |= like_labels
            self.other |= bool(lines) and not like_labels


def read_yolo(paths: Sequence[Path], options: ReadOptions, task: Task | None = None) -> Dataset:
    """Read a dataset from its description, its list of classes, a folder or label files."""
    described, pairs = find_pairs(paths, options)
    labels = _label_files(pairs, described, paths[0], asked=bool(options.source_format))
    lines = [line for own in labels.lines.values() for line in own]
    task = task or described.task
    try:
        numbers = [line.numbers for line in lines]
        columns = decide(numbers, task, described.pose, predicted=options.predictions)
    except AmbiguousLinesError as error:
        raise InputError(f"{paths[0]}: {error}") from error
    used = {line.position for line in lines if line.position is not None}
    named = described.names_for(used)
    names = {number: str(number) for number in used} | named
    notes = [*described.notes, *labels.encoding, *_column_notes(columns, lines)]
    if named and (unnamed := len(names) - len(named)):
        notes.append(f"{counted(unnamed, 'class number')} had no name, and stand for themselves")
    background = _background(pairs, labels)
    if background:
        notes.append(
            f"{counted(len(background), 'image')} without a label file: read as background"
        )
    records = []
    for pair in pairs:
        if pair.label in labels.lines:
            regions = tuple(
                region_of(line, columns, names) for line in labels.lines.pop(pair.label)
            )
            records.append(_record(pair, (Annotation(regions=regions),)))
        elif pair.images:
            records.append(_record(pair, (Annotation(),) if pair.images[0] in background else ()))
    if task == "obb" or (not task and are_rotated_boxes(records)):
        records = list(map(_oriented, records))
    files = (*filter(Path.is_file, paths), *described.files, *(p.label for p in pairs if p.label))
    return Dataset(tuple(records), _classes(names), {}, tuple(labels.problems), tuple(notes), files)


def is_yolo_file(path: Path) -> bool:
    """Whether a file is a description, a list of classes or of images, or holds labels."""
    suffix = path.suffix.lower()
    if suffix in (*DESCRIPTION_SUFFIXES, ".names", ".labels"):
        return True
    if suffix not in (".txt", ""):
        return False
    text = read_text(path).content.lstrip()
    first = text.partition("\n")[0].strip()
    one_column = not any(separator in first for separator in ",;\t")
    is_list = one_column and (is_class_list(path) or suffix_of(first) in IMAGE_SUFFIXES)
    return is_list or not text or looks_like_labels(text)


def _label_files(
    pairs: Sequence[Pair], described: Description, path: Path, *, asked: bool
) -> _LabelFiles:
    """Text beside images is not taken for labels, unless some is, or the dataset says so."""
    labels = _LabelFiles()
    for pair in pairs:
        if pair.label:
            labels.add(pair.label, has_image=bool(pair.images))
    vouched = (
        asked or path.is_file() or bool(described.places and path.resolve() in described.bases)
    )
    if labels.evident or (labels.lines and (vouched or not labels.other)):
        return labels
    if labels.problems:
        raise InputError(str(labels.problems[0]))
    refusal = InputError if vouched else UnknownFormatError
    raise refusal(f"{path}: no label file of YOLO was found")


def _background(pairs: Sequence[Pair], labels: _LabelFiles) -> set[Path]:
    """The images without a label file that a trainer would be given. It finds no objects in them.

    A split that has no labels at all, as test sets often do, is unlabelled instead.
    """
    labelled = [pair for pair in pairs if pair.label in labels.lines]
    splits = {pair.split for pair in labelled}
    folders = {pair.images[0].parent for pair in labelled if pair.images}
    return {
        pair.images[0]
        for pair in pairs
        if not pair.label
        and pair.split in splits
        and (pair.declared or pair.images[0].parent in folders or is_among_images(pair.images[0]))
    }


def _column_notes(columns: Columns, lines: Sequence[LabelLine]) -> Iterator[str]:
    count, width = columns.pose
    if count:
        yield f"each line is a box and {counted(count, 'keypoint')}, which only a COCO export keeps"
    if columns.confidence:
        yield "the number after each shape was read as a model's confidence"
    read = 4 + count * width + columns.confidence
    if columns.after_outline > columns.confidence or any(
        len(line.numbers) > read and (columns.box_first or len(line.numbers) == 5) for line in lines
    ):
        yield "passed over the further numbers after a shape, such as a track's id"


def _record(pair: Pair, annotations: tuple[Annotation, ...]) -> ImageRecord:
    file: ImageFile | None = LocalImage(pair.images[0]) if pair.images else None
    if len(pair.images) > 1:
        file = UnclearImage(f"its labels could be for {' or '.join(map(str, pair.images))}")
    name = pair.name + (pair.images[0].suffix if pair.images else "")
    return ImageRecord(name, annotations, file, relative=True, split=pair.split)


def _oriented(record: ImageRecord) -> ImageRecord:
    """Without the image's size, the corners stay a polygon."""
    try:
        return with_rotated_boxes(record, read_header(record.fetch()).size)
    except ItemError:
        return record


def _classes(names: dict[int, str]) -> dict[str, int]:
    """Every number up to the highest, so that an export keeps each where it is."""
    highest = max(names, default=-1)
    numbers = range(highest + 1) if highest < _MOST_CLASSES else sorted(names)
    return {names.get(number, str(number)): number for number in numbers}


_FORCED: dict[str, Task] = {"yolo-box": "box", "yolo-seg": "segment", "yolo-obb": "obb"}
READERS = (
    TreeReader("yolo", read_yolo, is_yolo_file),
    *(TreeReader(n, partial(read_yolo, task=t), automatic=False) for n, t in _FORCED.items()),
)
