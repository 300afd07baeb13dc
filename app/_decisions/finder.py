"""What in the source a row of decisions is about."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from annograde.connectors import folded, match_images, path_steps
from annograde.core import Annotation, Dataset, ImageRecord, ItemError, Place, Region, keyword_text

from .drawn import namesakes
from .names import Names, is_lost
from .rows import Row

_SLIP_OF_THE_HAND = 0.8


class ChangedError(Exception):
    """A row is about something that the source no longer holds as it was."""


class Finder:
    """Its methods raise `ChangedError`, or `ItemError` for a row that can mean several things."""

    def __init__(self, dataset: Dataset, rows: Sequence[Row]) -> None:
        self._dataset = dataset
        self._positions = namesakes(dataset.images)
        self._images = _images_meant({row["image"] for row in rows} - {""}, list(self._positions))
        self._regions: dict[tuple[int, ...], _Regions] = {}

    def knows_image(self, cell: str) -> bool:
        return bool(self._images[cell])

    def image(self, row: Row) -> int:
        position, *others = self._candidates(row)
        if others:
            raise ItemError(f"{len(others) + 1} images have this name; keep the column 'drawn'")
        return position

    def region(self, row: Row) -> Place:
        """The one region that agrees with all that the row says of it."""
        among = self._candidates(row) if row["image"] else ()
        if among not in self._regions:
            self._regions[among] = _Regions(self._dataset.images, among)
        found = self._regions[among].named(row["region_id"])
        if not found:
            raise ChangedError("the region is no longer there")
        drawn, by, label = row.drawn, row["annotator"], row["label"]
        people = self._annotators.meant(by) if by else None
        labels = self._labels.meant(label) if label else None
        alike = [
            place
            for place, work, region in found
            if (people is None or work.annotator in people)
            and (labels is None or region.label in labels)
            and drawn.fits(region.shape)
        ]
        if not alike:
            raise ChangedError("the region has changed since")
        if len(alike) > 1:
            raise ItemError(f"it fits {len(alike)} regions; give its image, annotator and exact id")
        return alike[0]

    def keyword(self, row: Row, position: int) -> str | None:
        """The row's label, if its annotator still gives the image that keyword."""
        if not row["label"]:
            return None
        work = self._dataset.images[position].annotations
        if row["annotator"]:
            work = tuple(a for a in work if a.annotator in self._annotators.meant(row["annotator"]))
        given = (keyword_text(k) for a in work for s in a.keyword_sets for k in s.keywords)
        if meant := Names(given).meant(row["label"]):
            return _only(meant, row["label"])
        raise ChangedError(f"it names no region, and the image has no keyword '{row['label']}'")

    def annotator(self, cell: str) -> str | None:
        return _only(self._annotators.meant(cell) or [cell], cell) if cell else None

    def label(self, cell: str) -> str | None:
        """A class or keyword as the source spells it, or else a new one that is like none."""
        if not cell:
            return None
        if meant := self._labels.meant(cell):
            return _only(meant, cell)
        close = difflib.get_close_matches(cell, self._label_names, 1, _SLIP_OF_THE_HAND)
        if close or is_lost(cell):
            hint = f"; did you mean '{close[0]}'?" if close else ""
            raise ItemError(f"'{cell}' is no label of the source{hint}")
        return cell

    def _candidates(self, row: Row) -> tuple[int, ...]:
        found = [at for name in self._images.get(row["image"], ()) for at in self._positions[name]]
        which, among, _ = row.drawn
        if not found:
            raise ChangedError("the source has no such image")
        if among and not (among == len(found) and 1 <= which <= among):
            raise ChangedError("the images of this name have changed since")
        return (found[which - 1],) if among else tuple(found)

    @cached_property
    def _work(self) -> list[Annotation]:
        return [work for record in self._dataset.images for work in record.annotations]

    @cached_property
    def _annotators(self) -> Names:
        return Names(work.annotator for work in self._work)

    @cached_property
    def _label_names(self) -> list[str]:
        keywords = {k for work in self._work for s in work.keyword_sets for k in s.keywords}
        keywords.update(*self._dataset.vocabularies.values())
        drawn = {region.label for work in self._work for region in work.regions if region.label}
        return sorted(drawn.union(self._dataset.classes, map(keyword_text, keywords)))

    @cached_property
    def _labels(self) -> Names:
        return Names(self._label_names)


class _Regions:
    """The regions of some images, or of all, by their ids."""

    def __init__(self, records: Sequence[ImageRecord], positions: Sequence[int]) -> None:
        self._by_id: dict[str, list[tuple[Place, Annotation, Region]]] = defaultdict(list)
        for position in positions or range(len(records)):
            for at, (work, region) in enumerate(records[position].regions()):
                self._by_id[region.id].append(((position, at), work, region))
        self._ids = Names(self._by_id)

    def named(self, cell: str) -> list[tuple[Place, Annotation, Region]]:
        """With an empty cell, all of them."""
        ids = self._ids.meant(cell) if cell else self._by_id
        return [entry for name in ids for entry in self._by_id[name]]


def _images_meant(cells: set[str], names: Sequence[str]) -> dict[str, list[str]]:
    known = Names(names)
    found = {cell: known.meant(cell) for cell in sorted(cells)}
    rest = [cell for cell, meant in found.items() if not meant]
    # A name may lack its folder or suffix. With another, it may be that of a copy, since deleted.
    matched = match_images(list(map(ImageRecord, rest)), list(map(ImageRecord, names)))
    return found | {
        rest[at]: [names[to]] for at, to in matched.items() if _is_shortened(rest[at], names[to])
    }


def _is_shortened(cell: str, name: str) -> bool:
    return folded("/".join(path_steps(cell))) in folded("/".join(path_steps(name)))


def _only(meant: Sequence[str], cell: str) -> str:
    if len(meant) > 1:
        raise ItemError(f"'{cell}' may stand for '{meant[0]}' or '{meant[1]}'; write it exactly")
    return meant[0]
