"""Files and folders as a source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from annograde.connectors.common.locate import ImageFinder
from annograde.connectors.common.splits import split_of
from annograde.core import (
    Dataset,
    InputError,
    Progress,
    ReadOptions,
    collector_paused,
    no_progress,
)

from ._merge import Part, merge, name_key, stacked
from ._reading import ReadFile, read_paths
from ._recognise import format_named


class FileSource:
    """Annotation files and folders, in any mix of the formats that we read."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        self._paths = list({Path(path).absolute(): Path(path) for path in paths}.values())
        self._options = replace(options, source_format=format_named(options.source_format))

    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read and merge every file. No image is decoded."""
        images = self._options.images
        if images and not images.is_dir():
            raise InputError(f"--images: {images} is not a folder")
        with collector_paused():
            files = read_paths(self._paths, self._options, progress)
            return merge(list(self._parts(files)))

    def _parts(self, files: Sequence[ReadFile]) -> Iterator[Part]:
        """The files with their images and splits. Files of one image each are joined by folder."""
        finder = ImageFinder(self._options.images)
        layers: dict[tuple[Path, int], list[Part]] = defaultdict(list)
        seen: Counter[object] = Counter()
        for file in files:
            path, dataset = file.path, file.dataset
            if file.format == "yolo" or (file.format == "csv" and not self._options.images):
                yield Part(path, dataset)
            elif file.per_image and len(dataset.images) == 1:
                record = dataset.images[0]
                if file.format == "labelme":
                    record = finder.beside(record, path)
                # A second file on one image is a second annotator's.
                seen[key := (path.parent, name_key(record))] += 1
                layers[path.parent, seen[key]].append(
                    Part(path, replace(dataset, images=(record,)))
                )
            else:
                yield Part(path, _located(dataset, path, split_of(path), finder))
        for (folder, _), members in layers.items():
            first = members[0].path
            dataset = _located(stacked(members), first, split_of(folder / "-"), finder)
            yield Part(first if (folder, 2) in layers else folder, dataset)


def _located(dataset: Dataset, path: Path, split: str | None, finder: ImageFinder) -> Dataset:
    records = [replace(r, split=split) for r in dataset.images] if split else dataset.images
    return replace(dataset, images=finder.attach(records, path))
