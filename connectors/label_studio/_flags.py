"""What a reviewer is asked to look at on a task, and in which words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annograde.core import Bounds, Finding, ImageResult, RegionResult, Size, one_line

_MOST_NAMED = 8
_WEIGHT_OF_QUALITY = 0.02


@dataclass(frozen=True, slots=True)
class Flag:
    """A region's `result`, a `finding` without a region or, with neither, an unreadable image."""

    image: ImageResult
    confidence: float
    words: str
    result: RegionResult | None = None
    finding: Finding | None = None

    @property
    def priority(self) -> float:
        """Its confidence, with quality to part equals: a tab sorts by one column only."""
        quality = (self.result and self.result.quality) or 0.0
        return self.confidence * (1 - _WEIGHT_OF_QUALITY * quality)

    @property
    def note(self) -> str:
        """Its words, and any further reasons."""
        flagged = [f.detail for f in (self.result.findings if self.result else ()) if f.flagged]
        return one_line("; also ".join([self.words, *flagged[1:]]))

    @property
    def placed(self) -> bool:
        """Whether it can be pointed at in the image."""
        if self.result:
            return not self.result.unusable
        return bool(self.finding and self.finding.suggestion)


def flags_of(images: Sequence[ImageResult]) -> list[Flag]:
    """All that is flagged on a task's images: the likeliest error first, then the worst drawn."""
    flags = [flag for image in images for flag in _of_image(image, named=len(images) > 1)]
    return sorted(flags, key=lambda flag: -flag.priority)


def headline(flags: Sequence[Flag]) -> str:
    """A line that names the first flag, and those that cannot be pointed at."""
    named = [flags[0], *(flag for flag in flags[1:] if not flag.placed)][:_MOST_NAMED]
    more = [f"{len(flags) - len(named)} more flagged"] if len(flags) > len(named) else []
    return "; ".join([*(flag.words for flag in named), *more])


def _of_image(image: ImageResult, *, named: bool) -> Iterator[Flag]:
    record = image.record
    size = None if record.relative else record.size
    where = f" in {record.name}" if named else ""
    if image.failure and not record.accepted:
        yield Flag(image, 1.0, one_line(image.failure + where))
    for result in (result for result in image.regions if result.needs_review):
        region = result.region
        place = _place(region.shape.bounds, size) if result.quality is not None else ""
        words = f"{result.reason or result.grade}: {region.label or region.shape.kind}"
        words += f"{place}{where} ({region.id}) by {result.annotation.annotator}"
        yield Flag(image, 1.0 if result.unusable else result.confidence, one_line(words), result)
    for finding in (finding for finding in image.findings if finding.flagged):
        words = finding.kind.replace("_", " ")
        if finding.kind == "wrong_class":
            words = f"{finding.label or 'keywords'} by {finding.annotator}"
        elif finding.suggestion:
            words += f" {finding.suggested_label or 'object'}"
            words += _place(finding.suggestion.bounds, size)
        words += f"{where}: {finding.detail}"
        yield Flag(image, finding.confidence, one_line(words), finding=finding)


def _place(bounds: Bounds, size: Size | None) -> str:
    """The ninth of the image in which a region's centre lies."""
    if size is None:
        return ""
    left, top, right, bottom = bounds.clipped(size)
    across = ("left", "", "right")[min(int(1.5 * (left + right) / size[0]), 2)]
    down = ("top", "", "bottom")[min(int(1.5 * (top + bottom) / size[1]), 2)]
    return f" at {f'{down} {across}'.strip() or 'centre'}"
