"""Files and folders as a source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from annograde.core import Dataset, Progress, ReadOptions, no_progress

from ._coco import read_coco
from ._locate import ImageFinder
from ._merge import Part, merge
from ._splits import split_of
from ._text import read_json


class FileSource:
    """Annotation files and folders, in any mix of the formats that we read."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        self._paths = [Path(path) for path in paths]
        self._options = options

    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read and merge every file. No image is opened."""
        finder = ImageFinder(self._options.images)
        parts = []
        for path in self._paths:
            dataset = read_coco(read_json(path), path, self._options)
            records = [replace(record, split=split_of(path)) for record in dataset.images]
            parts.append(Part(path, replace(dataset, images=finder.attach(records, path))))
        return merge(parts)
