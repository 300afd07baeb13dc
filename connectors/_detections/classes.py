"""Which of a dataset's classes a model's labels stand for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from annograde.connectors.tables import column_key
from annograde.core import Box, Dataset, InputError, ItemError, Region, overlaps

Found = Sequence[tuple[Region, ...] | None]

_SAME_OBJECT_IOU = 0.5
_IMAGES_COMPARED = 500
_ENOUGH_PAIRS = 20
_LEAST_AGREEMENT = 0.3


def in_classes_of(
    dataset: Dataset, found: Found, notes: list[str]
) -> tuple[tuple[Region, ...] | None, ...]:
    """The regions under the dataset's labels, less those of classes that it does not have."""
    used = {r.label for record in dataset.images for _, r in record.regions() if r.label}
    ours = [*sorted(dataset.classes, key=dataset.classes.__getitem__)]
    ours += sorted(used - dataset.classes.keys())
    theirs = Counter(r.label for regions in found for r in regions or () if r.label)
    meant: dict[str, str | None]
    if not ours:
        meant = dict.fromkeys(theirs)
    elif theirs and all(map(str.isdecimal, theirs)):
        meant = {**_numbering(dataset, ours, found, notes)}
    else:
        by_key = {column_key(label) or label: label for label in ours}
        meant = {label: by_key[key] for label in theirs if (key := column_key(label)) in by_key}
        meant |= {label: label for label in ours}
    if unknown := [label for label, _ in theirs.most_common() if label not in meant]:
        names = ", ".join(unknown[:10]) + (", ..." if len(unknown) > 10 else "")
        if len(unknown) == len(theirs):
            raise InputError(f"no class ({names}) is one of the dataset's ({', '.join(ours[:10])})")
        notes.append(f"passed over classes that the dataset lacks: {names}")
    return tuple(
        regions
        and tuple(
            replace(region, label=meant[region.label]) if region.label else region
            for region in regions
            if not region.label or region.label in meant
        )
        for regions in found
    )


def _numbering(dataset: Dataset, ours: list[str], found: Found, notes: list[str]) -> dict[str, str]:
    """Tools number classes in several ways. The objects that both have drawn show which."""
    ways = {
        "ids": {str(number): label for label, number in dataset.classes.items()},
        "names": {label: label for label in ours},
        "places in the list, from 0": {str(at): label for at, label in enumerate(ours)},
        "places in the list, from 1": {str(at): label for at, label in enumerate(ours, 1)},
    }
    ways = {name: way for name, way in ways.items() if any(map(str.isdecimal, way))}
    pairs = _labels_of_same_objects(dataset, found)
    agreeing = {
        name: sum(count for (number, label), count in pairs.items() if way.get(number) == label)
        for name, way in ways.items()
    }
    best = max(agreeing, key=agreeing.__getitem__)
    if pairs.total() >= _ENOUGH_PAIRS and agreeing[best] < _LEAST_AGREEMENT * pairs.total():
        raise InputError(
            "the class numbers do not fit the dataset's classes; give the model's own names, in "
            "classes.txt beside YOLO files, or as the categories of a whole COCO file"
        )
    if best not in ("ids", "names"):
        notes.append(f"class numbers were read as the classes' {best}: {', '.join(ours[:10])}")
    return ways[best]


def _labels_of_same_objects(dataset: Dataset, found: Found) -> Counter[tuple[str, str]]:
    covered = [pair for pair in zip(dataset.images, found, strict=True) if pair[1]]
    pairs: Counter[tuple[str, str]] = Counter()
    for record, regions in covered[:: len(covered) // _IMAGES_COMPARED + 1]:
        drawn = [(r.label, box) for _, r in record.regions() if r.label and (box := _box(r))]
        # The surest, since a model's output may hold every class for every object.
        surest = sorted(regions or (), key=lambda r: -(r.confidence or 0))[: len(drawn)]
        predicted = [(r.label, box) for r in surest if r.label and (box := _box(r))]
        first, second = ([box for _, box in side] for side in (predicted, drawn))
        for theirs, ours in overlaps(first, second, above=_SAME_OBJECT_IOU):
            pairs[predicted[theirs][0], drawn[ours][0]] += 1
    return pairs


def _box(region: Region) -> Box | None:
    try:
        return Box.from_bounds(region.shape.bounds) if region.scorable else None
    except ItemError:
        return None
