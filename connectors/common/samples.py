"""What every writer is given, and how it says what it had to change."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from annograde.core import Dataset, ImageResult, Region, Size

from .poses import Pose

Output = Iterator[tuple[str, bytes]]
"""Files to write: each one's path within the export, and its content."""

AREA_KINDS = frozenset({"polygon", "mask", "box", "rotated_box", "ellipse"})
ALL_KINDS = AREA_KINDS | {"point", "line"}

NAMELESS_CLASS = "object"
"""The class of all regions in a source that has no labels."""


@dataclass(frozen=True, slots=True)
class Sample:
    """An image with the regions to write, in its pixels. `file_name` is unique in the export."""

    image: ImageResult
    regions: tuple[Region, ...]
    file_name: str
    split: str | None = None

    @property
    def size(self) -> Size:
        return self.image.record.size or (0, 0)


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """`classes` maps every label of the `source` to its id. Writers count in `changes`."""

    samples: Sequence[Sample]
    classes: Mapping[str, int]
    changes: Counter[str] = field(default_factory=Counter)
    source: Dataset = field(default_factory=lambda: Dataset(()))


@dataclass(frozen=True, slots=True)
class ExportFormat:
    """One way to write a training set.

    `entries` are the names that it may create in the export's folder, and `image_path` is where a
    sample's image goes, if anywhere. It holds regions of all `kinds`, crowds only if `crowds`,
    and with `poses` also the lines that stand for a pose without a box.
    Where `by_stem`, labels are matched to images by name, which is therefore flat and unique.
    With `first_class`, classes are numbered from it without gaps, and otherwise keep their ids.
    """

    write: Callable[[TrainingSet], Output]
    entries: tuple[str, ...]
    image_path: Callable[[Sample], str | None]
    kinds: frozenset[str]
    crowds: bool = True
    by_stem: bool = False
    first_class: int | None = None
    poses: bool = False

    def holds(self, region: Region) -> bool:
        """Whether the format has a place for a region's kind of shape."""
        return region.shape.kind in self.kinds or (self.poses and isinstance(region.origin, Pose))
