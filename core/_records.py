"""The neutral records that every source is read into."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from ._bulk import bulk_dataclass
from ._decisions import Decision
from ._errors import ItemError, Problem
from ._images import same_proportions
from ._progress import Progress
from ._shapes import Area, Shape, Size

FIELD_PREFIX = "ag_"
"""Starts the name of every field that we push. Readers ignore such fields."""

UNNAMED_ANNOTATOR = "unknown"
"""The annotator of data that names nobody."""

RELATIVE_FRAME: Size = (1000, 1000)
"""The frame of a `relative` record: its coordinates are thousandths of the width and height."""

Keyword = tuple[str, ...]
"""A path from the root of a hierarchy. Vocabulary and free keywords have one element."""
Method = Literal["vocabulary", "hierarchy", "free"]
Scalar = str | int | float | bool


def keyword_text(keyword: Keyword) -> str:
    """A keyword as tables and pushed labels spell it: "animal > dog"."""
    return " > ".join(keyword)


class ImageFile(Protocol):
    """Where an image's bytes come from. It may hold a token, so it stays in this process."""

    def fetch(self) -> Path | bytes:
        """A local file or its content, downloaded if need be. Thread-safe; raises `ItemError`."""


@bulk_dataclass
class LocalImage:
    """An image on disk, or one embedded in the annotation file."""

    content: Path | bytes

    def fetch(self) -> Path | bytes:
        return self.content


@bulk_dataclass
class Region:
    """One drawn shape.

    `id` is the source's own, and need not be unique. `crowd` marks a group of objects, which is
    not scored. `accepted` means that a reviewer has passed it. `attributes` are the source's other
    keys, kept for export. `layer` is its field, where one object may be drawn in several, and
    `hidden` says that the source's view hides it: it is measured with its image, but not listed or
    exported. `origin` is whatever the connector needs to find the region again. `confidence` is
    a model's own score, where a model drew it. One annotator's regions of one label and `group` are
    the parts of one object. `decisions` are a reviewer's, on its findings.
    """

    id: str
    shape: Shape
    label: str | None = None
    crowd: bool = False
    accepted: bool = False
    attributes: Mapping[str, Any] = field(default_factory=dict)
    origin: Any = None
    layer: str | None = None
    hidden: bool = False
    confidence: float | None = None
    group: str | None = None
    decisions: tuple[Decision, ...] = ()

    @property
    def scorable(self) -> Area | None:
        """The shape, if it outlines one object."""
        return self.shape if isinstance(self.shape, Area) and not self.crowd else None

    def scaled(self, x: float, y: float) -> Region:
        decisions = tuple(decision.scaled(x, y) for decision in self.decisions)
        return replace(self, shape=self.shape.scaled(x, y), decisions=decisions)


@bulk_dataclass
class KeywordSet:
    """One annotator's answer to one question about an image. Empty means "none apply"."""

    question: str
    keywords: frozenset[Keyword]
    method: Method = "vocabulary"


@bulk_dataclass
class Annotation:
    """One annotator's work on one image. With nothing in it, they saw the image and gave nothing.

    Skipped tasks and drafts are nobody's work, and have no annotation. `file` names the annotation
    file that it came in, where the source has several.
    """

    annotator: str = UNNAMED_ANNOTATOR
    regions: tuple[Region, ...] = ()
    keyword_sets: tuple[KeywordSet, ...] = ()
    seconds: float | None = None
    origin: Any = None
    file: str | None = None


@bulk_dataclass
class ImageRecord:
    """An image with at most one annotation from each annotator; with none, it is unlabelled.

    `name` is the source's file name, with any folders. Coordinates are pixels of an image of
    `size` (None where the source does not say), or, when `relative`, lie in `RELATIVE_FRAME`.
    `link` is the web address of its task, and `fields` its other data, by which to group images.
    `decisions` are a reviewer's, on the findings that have no region.
    `accepted` means that a reviewer has passed the image as a whole, as it now is.
    """

    name: str
    annotations: tuple[Annotation, ...] = ()
    file: ImageFile | None = None
    size: Size | None = None
    relative: bool = False
    split: str | None = None
    link: str | None = None
    fields: Mapping[str, Scalar] = field(default_factory=dict)
    origin: Any = None
    accepted: bool = False
    decisions: tuple[Decision, ...] = ()

    @property
    def frame(self) -> Size | None:
        """The size of the image in its coordinates, if that is known."""
        return RELATIVE_FRAME if self.relative else self.size

    def regions(self) -> Iterator[tuple[Annotation, Region]]:
        """Every region with its annotation, in the order that all results follow."""
        return ((work, region) for work in self.annotations for region in work.regions)

    def fetch(self) -> Path | bytes:
        """The image's file or content. Raises `ItemError`."""
        if self.file is None:
            raise ItemError("image file not found; name its folder with --images")
        return self.file.fetch()

    def fitted(self, size: Size) -> ImageRecord:
        """This record in the pixels of its decoded image. Raises `ItemError` if they clash."""
        frame = self.frame or size
        if not self.relative and not same_proportions(frame, size):
            raise ItemError(
                f"the image is {size[0]}x{size[1]}, "
                f"but was annotated as {frame[0]}x{frame[1]}: is it the right file?"
            )
        annotations, decisions = self.annotations, self.decisions
        if frame != size:
            x, y = size[0] / frame[0], size[1] / frame[1]
            annotations = tuple(
                replace(a, regions=tuple(r.scaled(x, y) for r in a.regions)) for a in annotations
            )
            decisions = tuple(decision.scaled(x, y) for decision in decisions)
        return replace(
            self, annotations=annotations, decisions=decisions, size=size, relative=False
        )


@dataclass(frozen=True, slots=True)
class Dataset:
    """All that a source holds, without pixels.

    `classes` maps each declared label to the source's class id, in the source's order, used or
    not. `vocabularies` holds each question's declared keywords, chosen or not. `problems` are
    items that could not be read; `notes` are lines for the summary, on what was passed over.
    `files` are the files that were read to make it, other than the images. `name` is what its
    user calls it, with no token and no local folder above it. `decisions` are a reviewer's, on the
    findings that have no image.

    Where the images are a view of a larger dataset, `surroundings` reads, once, enough of that to
    judge them by, and gives it in its own order, with a position in `images` for each of these.
    After they are joined, `shown` says where the view's images lie, in the view's order.
    """

    images: tuple[ImageRecord, ...]
    classes: Mapping[str, int] = field(default_factory=dict)
    vocabularies: Mapping[str, tuple[Keyword, ...]] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    name: str | None = None
    decisions: tuple[Decision, ...] = ()
    surroundings: Callable[[Progress], Sequence[ImageRecord | int]] | None = None
    shown: tuple[int, ...] | None = None
