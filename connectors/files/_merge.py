"""Joining several files into one dataset."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from annograde.connectors.common.image_files import EmbeddedImage
from annograde.connectors.common.names import path_steps, without_upload_prefix
from annograde.connectors.common.splits import split_named
from annograde.core import (
    Annotation,
    Dataset,
    ImageRecord,
    InputError,
    Keyword,
    LocalImage,
    Mask,
    Polygon,
    Shape,
    Size,
    same_proportions,
    shape_digest,
)

FILES_ARE = ("versions", "annotators")
"""What `--files-are` takes."""

_FEWEST_REPEATS = 3


@dataclass(frozen=True, slots=True)
class Part:
    """What was read from one file, or from one folder of files that hold an image each."""

    path: Path
    dataset: Dataset


Sighting = tuple[int, ImageRecord]
"""A record, and the position of the part that it comes from."""
_Content = Callable[[Path], object]


def merge(parts: Sequence[Part], files_are: str | None) -> Dataset:
    """One dataset, with each image once.

    Where files cover the same images and do not tell annotators apart, each is one annotator;
    or, if `files_are` versions, the last is taken. Raises `InputError` if they look like versions,
    and `files_are` says nothing.
    """
    if len(parts) == 1:
        return parts[0].dataset
    groups = _same_images(parts)
    names = {} if files_are == "versions" else _annotator_names(parts, groups)
    if names and not files_are:
        _refuse_versions(parts, groups, names)
    files = _short_names(parts)
    records = tuple(_joined(group, names, files) for group in groups)
    whole = stacked(parts)
    notes = list(whole.notes)
    if names:
        notes.append(f"each file is one annotator: {', '.join(dict.fromkeys(names.values()))}")
    given = sum(len(record.annotations) for record in whole.images)
    if repeats := given - sum(len(record.annotations) for record in records):
        notes.append(f"{repeats} annotation(s) occur again in a later file, which was preferred")
    return replace(whole, images=records, notes=tuple(notes))


def stacked(parts: Sequence[Part]) -> Dataset:
    """The parts' records one after another, with their classes and vocabularies joined."""
    datasets = [part.dataset for part in parts]
    return Dataset(
        tuple(record for dataset in datasets for record in dataset.images),
        _classes(parts),
        _vocabularies(parts),
        tuple(problem for dataset in datasets for problem in dataset.problems),
        tuple(dict.fromkeys(note for dataset in datasets for note in dataset.notes)),
        tuple(dict.fromkeys(path for dataset in datasets for path in dataset.files)),
    )


def name_key(record: ImageRecord) -> object:
    """What two records of one image share. A picture in a renamed file goes by its content."""
    steps = path_steps(record.name)
    if isinstance(record.file, EmbeddedImage) and record.file.path.stem != Path(record.name).stem:
        return record.file.checksum
    return steps[1:] if steps[:1] == ("images",) else steps


@dataclass(slots=True)
class _Group:
    """The sightings of one image, and the first split, size and file that any of them gives."""

    sightings: list[Sighting] = field(default_factory=list)
    split: str | None = None
    size: Size | None = None
    path: Path | None = None

    def takes(self, record: ImageRecord, path: Path | None, content: _Content) -> bool:
        if record.split and self.split not in (None, record.split):
            return False
        if self.size and record.size and not same_proportions(self.size, record.size):
            return False
        return not (path and self.path) or path == self.path or content(path) == content(self.path)

    def add(self, position: int, record: ImageRecord, path: Path | None) -> None:
        self.sightings.append((position, record))
        self.split, self.size = self.split or record.split, self.size or record.size
        self.path = self.path or path


def _same_images(parts: Sequence[Part]) -> list[list[Sighting]]:
    """Group the records that show one image. Records of one part never share a group.

    Two records that have their files match by these, and others by their names.
    """
    seen = [(at, r, _local(r)) for at, part in enumerate(parts) for r in part.dataset.images]
    content = cache(_content)
    file_keys = _file_keys([(position, path) for position, _, path in seen if path], content)
    groups: list[_Group] = []
    by_key: dict[object, list[_Group]] = defaultdict(list)
    for position, record, path in seen:
        name = name_key(record)
        own: list[object] = [("unfiled", name)]
        sought = [*own, ("filed", name)]
        if path:
            own, sought = [file_keys[path], ("filed", name)], [file_keys[path], ("unfiled", name)]
        others = (
            g for key in sought for g in by_key.get(key, ()) if g.sightings[-1][0] != position
        )
        group = next((other for other in others if other.takes(record, path, content)), None)
        if group is None:
            groups.append(group := _Group())
            for key in own:
                by_key[key].append(group)
        group.add(position, record, path)
    return [group.sightings for group in groups]


def _file_keys(files: Sequence[tuple[int, Path]], content: _Content) -> dict[Path, object]:
    """What copies share. A file is read only if another part has one of its name and size."""
    namesakes = defaultdict(list)
    for position, path in files:
        namesakes[without_upload_prefix(path.name), path.stat().st_size].append((position, path))
    keys: dict[Path, object] = {}
    for key, members in namesakes.items():
        positions, paths = map(set, zip(*members, strict=True))
        doubtful = len(positions) > 1 and len(paths) > 1
        keys |= {path: (key, content(path) if doubtful else path) for path in paths}
    return keys


def _content(path: Path) -> object:
    """A file that cannot be read is like no other."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return path


def _local(record: ImageRecord) -> Path | None:
    content = record.file.content if isinstance(record.file, LocalImage) else None
    return content if isinstance(content, Path) and content.is_file() else None


def _annotator_names(parts: Sequence[Part], groups: list[list[Sighting]]) -> dict[int, str]:
    """New names for the parts whose only annotator meets a namesake on some image."""
    clashing = set()
    for group in groups:
        names = [work.annotator for _, record in group for work in record.annotations]
        if len(set(names)) < len(names):
            clashing |= {name for name, uses in Counter(names).items() if uses > 1}
    paths = {}
    for position, part in enumerate(parts):
        own = {work.annotator for record in part.dataset.images for work in record.annotations}
        if len(own) == 1 and own <= clashing:
            path = part.path.absolute()
            paths[position] = (*path.parent.parts, path.name if path.is_dir() else path.stem)
    if len(paths) < 2:
        return {}
    common = set.intersection(*map(set, paths.values()))
    names_by_part = {
        position: "/".join(s for s in steps if s not in common and not split_named(s)) or steps[-1]
        for position, steps in paths.items()
    }
    for group in groups:
        chosen = [names_by_part[position] for position, _ in group if position in paths]
        if len(set(chosen)) < len(chosen):
            return {position: str(parts[position].path) for position in paths}
    return names_by_part


def _short_names(parts: Sequence[Part]) -> list[str]:
    """Each part's file or folder, with its own folder in front where names repeat."""
    paths = [part.path.absolute() for part in parts]
    uses = Counter(path.name for path in paths)
    return ["/".join(path.parts[-1 if uses[path.name] == 1 else -2 :]) for path in paths]


def _refuse_versions(
    parts: Sequence[Part], groups: list[list[Sighting]], names: dict[int, str]
) -> None:
    """Two people hardly ever draw the very same shape, so files that mostly do are one work."""
    repeats: Counter[tuple[int, int]] = Counter()
    drawn: dict[int, dict[int, int]] = defaultdict(dict)
    for at, group in enumerate(groups):
        base = _base([record for _, record in group])
        first_in: dict[object, int] = {}
        for position, record in group if len(group) > 1 else ():
            if position in names:
                shapes = {_outline(r.shape) for a in _in_frame_of(base, record) for r in a.regions}
                shapes.discard(None)
                drawn[position][at] = len(shapes)
                repeats.update((first_in.setdefault(shape, position), position) for shape in shapes)
    for (earlier, later), count in repeats.most_common():
        if earlier == later or count < _FEWEST_REPEATS:
            continue
        both = sum(min(shapes, drawn[earlier].get(at, 0)) for at, shapes in drawn[later].items())
        if 2 * count > both:
            raise InputError(
                f"{parts[later].path} repeats {count:,} of {both:,} shapes of "
                f"{parts[earlier].path} exactly, so they look like versions of one work. Give only "
                "the newest, or name it last with --files-are versions; if they are different "
                "people's, say --files-are annotators"
            )


def _outline(shape: Shape) -> object:
    """What a shape keeps when it is saved again, also in a format that rounds it otherwise."""
    if shape.kind == "invalid":
        return None
    if isinstance(shape, Mask):
        return shape_digest(shape)
    corners = shape.vertex_count if isinstance(shape, Polygon) else 0
    return corners, *(round(side, 1) for side in shape.bounds)


def _base(records: list[ImageRecord]) -> ImageRecord:
    """The record whose frame the others of its image are brought into."""
    drawn = [record for record in records if any(record.regions())]
    return next((r for r in drawn if r.size and not r.relative), (drawn or records)[0])


def _joined(group: list[Sighting], names: dict[int, str], files: list[str]) -> ImageRecord:
    records = [record for _, record in group]
    base = _base(records)
    work: dict[str, Annotation] = {}
    for position, record in group:
        for annotation in _in_frame_of(base, record):
            name = names.get(position, annotation.annotator)
            work[name] = replace(annotation, annotator=name, file=files[position])
    if len(records) == 1:
        return replace(base, annotations=tuple(work.values()))
    return replace(
        base,
        annotations=tuple(work.values()),
        file=next((r.file for r in [*filter(_local, records), *records] if r.file), None),
        split=next((r.split for r in records if r.split), None),
        link=next((r.link for r in records if r.link), None),
        fields={key: value for r in reversed(records) for key, value in r.fields.items()},
    )


def _in_frame_of(base: ImageRecord, record: ImageRecord) -> tuple[Annotation, ...]:
    """A record's annotations, in the coordinates that `base` uses."""
    frame = base.frame
    if not any(record.regions()) or (record.relative, record.size) == (base.relative, base.size):
        return record.annotations
    if frame is None or (base.relative and not record.relative):
        raise InputError(
            f"{record.name}: one file is in pixels, but does not give the image's size"
        )
    return record.fitted(frame).annotations


def _classes(parts: Sequence[Part]) -> dict[str, int]:
    """The first file's class ids. Later files add their own, or a free one where they clash."""
    classes: dict[str, int] = {}
    taken: set[int] = set()
    for part in parts:
        for label, number in part.dataset.classes.items():
            if label not in classes:
                classes[label] = max(taken) + 1 if number in taken else number
                taken.add(classes[label])
    return classes


def _vocabularies(parts: Sequence[Part]) -> dict[str, tuple[Keyword, ...]]:
    found: dict[str, dict[Keyword, None]] = defaultdict(dict)
    for part in parts:
        for question, keywords in part.dataset.vocabularies.items():
            found[question] |= dict.fromkeys(keywords)
    return {question: tuple(keywords) for question, keywords in found.items()}
