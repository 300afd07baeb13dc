"""Bringing one source's regions into the coordinates of another's record of the same image."""

from dataclasses import replace

from annograde.core import RELATIVE_FRAME, Annotation, ImageRecord, Region, read_header


def in_frame(work: Annotation, own: ImageRecord, record: ImageRecord) -> tuple[Region, ...]:
    """The regions of `work`, which is on `own`, in the frame of `record`. Raises `ItemError`."""
    unsized = not (own.relative or record.relative or (own.size and record.size))
    if unsized or (own.relative and record.relative) or not work.regions:
        return work.regions
    size = record.size or own.size or read_header(record.fetch()).size
    regions = replace(own, annotations=(work,)).fitted(size).annotations[0].regions
    if not record.relative:
        return regions
    x, y = RELATIVE_FRAME[0] / size[0], RELATIVE_FRAME[1] / size[1]
    return tuple(replace(region, shape=region.shape.scaled(x, y)) for region in regions)
