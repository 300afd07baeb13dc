"""Objects that are held twice: FiftyOne's COCO import gives each a box and an outline."""

from collections.abc import Container, Sequence

from annograde.core import Area, Box, Mask, Region, overlaps

_LEAST_IOU = 0.7


def twins(regions: Sequence[Region], apart: Container[str | None]) -> dict[int, int]:
    """By position, each outline that a box of another field repeats, and that box.

    The regions are one annotator's. The fields that are `apart` have no twins.
    """
    if len({region.layer for region in regions}) < 2:
        return {}
    boxes, outlines = {}, {}
    for at, region in enumerate(regions):
        shape = region.shape
        if isinstance(shape, Area) and region.layer not in apart:
            if isinstance(shape, Box):
                boxes[at] = shape
            else:
                outlines[at] = Box.from_bounds(
                    shape.extent if isinstance(shape, Mask) else shape.bounds
                )
    if not boxes:
        return {}
    alike = overlaps(list(outlines.values()), list(boxes.values()), above=_LEAST_IOU)
    outline_at, box_at = list(outlines), list(boxes)
    found: dict[int, int] = {}
    taken = set()
    for first, second in sorted(alike, key=lambda pair: -alike[pair]):
        outline, box = regions[outline_at[first]], regions[box_at[second]]
        same = (outline.label, outline.crowd) == (box.label, box.crowd)
        free = outline_at[first] not in found and second not in taken
        if same and free and outline.layer != box.layer:
            found[outline_at[first]] = box_at[second]
            taken.add(second)
    return found
