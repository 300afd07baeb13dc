"""Files and folders as a source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from annograde.connectors.common.locate import ImageFinder
from annograde.connectors.common.names import image_stem, path_steps
from annograde.connectors.common.readers import FileReader, Reader
from annograde.connectors.common.spelling import with_composed_labels, with_well_formed_names
from annograde.connectors.common.splits import split_named, split_of
from annograde.connectors.common.text import read_text
from annograde.core import (
    Dataset,
    InputError,
    Progress,
    ReadOptions,
    collector_paused,
    no_progress,
)

from ._merge import FILES_ARE, Part, merge, name_key, stacked
from ._reading import read_paths
from ._recognise import ReadFile, Recogniser


class FileSource:
    """Annotation files and folders, in any mix of the formats that `readers` know."""

    def __init__(
        self, paths: Sequence[Path], options: ReadOptions, readers: Sequence[Reader]
    ) -> None:
        if options.files_are not in (None, *FILES_ARE):
            raise InputError(f"--files-are: give {' or '.join(FILES_ARE)}")
        named = {path.absolute(): path for path in paths}.values()
        # A pattern such as `tags/*.csv` names the gold file too.
        unwanted = {path.resolve() for path in options.passed_over}
        self._paths = [p for p in named if not unwanted or p.resolve() not in unwanted] or [*named]
        self._recogniser = Recogniser(readers, options)
        self._options = options

    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read and merge every file. No photograph is decoded."""
        images = self._options.images
        if images and not images.is_dir():
            raise InputError(f"--images: {images} is not a folder")
        with collector_paused():
            files = read_paths(self._paths, self._recogniser, progress)
            merged = merge(list(self._parts(files)), self._options.files_are)
            return with_composed_labels(with_well_formed_names(replace(merged, name=self._name())))

    def _name(self) -> str:
        first, *others = (path.absolute().name for path in self._paths)
        return f"{first} and {len(others):,} more" if others else first

    def _parts(self, files: Sequence[ReadFile]) -> Iterator[Part]:
        """The files with their images and splits. Files of one image each are joined by folder."""
        finder = ImageFinder(self._options.images, list(filter(Path.is_dir, self._paths)))
        layers: dict[tuple[FileReader, Path, int], list[Part]] = defaultdict(list)
        seen: Counter[object] = Counter()
        for file in files:
            reader, path, dataset = file.reader, file.path, file.dataset
            if not isinstance(reader, FileReader):
                yield Part(path, dataset)
            elif file.per_image and len(dataset.images) == 1:
                record = (
                    finder.beside(dataset.images[0], path) if reader.beside else dataset.images[0]
                )
                # A second file on one image is a second annotator's.
                seen[key := (path.parent, name_key(record))] += 1
                part = Part(path, replace(dataset, images=(record,)))
                layers[reader, path.parent, seen[key]].append(part)
            else:
                dataset = _in_split(dataset, split_of(path))
                sought = self._options.with_images or len(files) > 1
                yield Part(path, _located(dataset, path, finder) if sought else dataset)
        for (reader, folder, _), members in layers.items():
            first = members[0].path
            dataset = _located(_in_split(stacked(members), split_of(folder / "-")), first, finder)
            dataset = _with_listed_splits(dataset, members, reader.split_lists(folder))
            yield Part(first if (reader, folder, 2) in layers else folder, dataset)


def _in_split(dataset: Dataset, split: str | None) -> Dataset:
    records = (r if r.split else replace(r, split=split) for r in dataset.images)
    return replace(dataset, images=tuple(records)) if split else dataset


def _located(dataset: Dataset, path: Path, finder: ImageFinder) -> Dataset:
    return replace(dataset, images=finder.attach(dataset.images, path))


def _with_listed_splits(
    dataset: Dataset, members: Sequence[Part], lists: Sequence[Path]
) -> Dataset:
    """Each image in the split whose list has the stem of its annotation file."""
    splits = {
        image_stem(steps[-1]): split_named(listing.stem)
        for listing in lists
        for line in read_text(listing).content.splitlines()
        if (steps := path_steps(line.strip()))
    }
    if not splits:
        return dataset
    records = (
        replace(record, split=splits.get(member.path.stem, record.split))
        for record, member in zip(dataset.images, members, strict=True)
    )
    return replace(dataset, images=tuple(records), files=(*dataset.files, *lists))
