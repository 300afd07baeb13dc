"""From files of decisions to decisions on a dataset."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from annograde._outputs.guard import PathLike
from annograde.connectors.tables import plain
from annograde.core import (
    DROP,
    FIX,
    KINDS,
    Dataset,
    Decision,
    ImageRecord,
    ImageResult,
    InputError,
    ItemError,
    Problem,
    Region,
    counted,
)

from .finder import ChangedError, Finder
from .rows import Row, decided_rows

DecisionFiles = PathLike | Sequence[PathLike] | None
"""One file, or several of which the later outrank the earlier."""

_Where = tuple[int | None, int | None]
_MOST_NOTED = 20
# Fewer images than this may all have been deleted since.
_OTHER_IMAGES = 10


@dataclass(frozen=True, slots=True)
class Review:
    """Decisions by their image's position and their region's, each None where there is none.

    `changed` are the rows that are about something which has changed since, and `problems` those
    that cannot be understood.
    """

    decisions: dict[_Where, tuple[Decision, ...]] = field(default_factory=dict)
    changed: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: tuple[str, ...] = ()

    def on_dataset(self, dataset: Dataset) -> Dataset:
        """The dataset, for a run that is to know the decisions. Its notes name the `changed`."""
        records = list(dataset.images)
        for position in self._positions():
            records[position] = self._on_record(records[position], position)
        return replace(
            dataset,
            images=tuple(records),
            decisions=(*dataset.decisions, *self.decisions.get((None, None), ())),
            problems=(*dataset.problems, *self.problems),
            notes=(*dataset.notes, *self.notes, *unapplied_notes(self.changed)),
        )

    def on_results(self, images: Sequence[ImageResult]) -> list[ImageResult]:
        """The results of a run that did not know the decisions."""
        results = list(images)
        for position in self._positions():
            image = results[position]
            regions = tuple(
                replace(result, region=self._on_region(result.region, position, at))
                for at, result in enumerate(image.regions)
            )
            record = self._on_record(image.record, position)
            results[position] = replace(image, record=record, regions=regions)
        return results

    def _positions(self) -> set[int]:
        return {position for position, _ in self.decisions if position is not None}

    def _on_region(self, region: Region, position: int, at: int) -> Region:
        own = self.decisions.get((position, at))
        return replace(region, decisions=(*region.decisions, *own)) if own else region

    def _on_record(self, record: ImageRecord, position: int) -> ImageRecord:
        places = count()
        work = tuple(
            replace(a, regions=tuple(self._on_region(r, position, next(places)) for r in a.regions))
            for a in record.annotations
        )
        own = self.decisions.get((position, None), ())
        return replace(record, annotations=work, decisions=(*record.decisions, *own))


class DecidedRows:
    """The decided rows of some files. They are read at once, so that a bad file costs no work."""

    def __init__(self, files: DecisionFiles) -> None:
        named = [files] if isinstance(files, str | os.PathLike) else files or ()
        self.paths = tuple(Path(name).expanduser() for name in named)
        read = [decided_rows(path) for path in self.paths]
        self._rows = [rows for rows, _ in read]
        self._notes = tuple(note for _, notes in read for note in notes)

    def review(self, dataset: Dataset) -> Review:
        """Raises `InputError` for a file that is about other images altogether."""
        review = Review(notes=self._notes)
        if not any(self._rows):
            return review
        finder = Finder(dataset, [row for rows in self._rows for row in rows])
        standing: defaultdict[_Where, dict[Hashable, Decision]] = defaultdict(dict)
        for path, rows in zip(self.paths, self._rows, strict=True):
            images = {row["image"] for row in rows} - {""}
            if len(images) >= _OTHER_IMAGES and not any(map(finder.knows_image, images)):
                raise InputError(
                    f"{path}: the source has none of its images, such as {min(images)}"
                )
            for row in rows:
                try:
                    where, decision = _understood(row, finder)
                    standing[where][_topic(decision, where)] = decision
                except ChangedError as error:
                    review.changed.append(Problem(_named(row), str(error)))
                except ItemError as error:
                    review.problems.append(Problem(_named(row), str(error)))
        review.decisions.update({where: tuple(own.values()) for where, own in standing.items()})
        return review


def unapplied_notes(unapplied: Sequence[Problem]) -> Iterator[str]:
    yield from (f"not applied: {problem}" for problem in unapplied[:_MOST_NOTED])
    if len(unapplied) > _MOST_NOTED:
        yield f"not applied: {counted(len(unapplied) - _MOST_NOTED, 'more decision')}"


def _named(row: Row) -> str:
    region = row["region_id"] and f"region {row['region_id']}"
    about = ", ".join(filter(None, (row["image"], region)))
    return f"{row.origin} ({about})" if about else row.origin


def _understood(row: Row, finder: Finder) -> tuple[_Where, Decision]:
    decision = Decision(row.ruling, row.kind, in_pixels=True, origin=_named(row))
    suggested = row["suggested_label"]
    if row["region_id"] or row.drawn.shape:
        place = finder.region(row)
        if decision.ruling == FIX:
            decision = replace(
                decision, suggested_label=finder.label(suggested), suggestion=row.box
            )
        return place, decision
    decision = replace(decision, suggested_label=finder.label(suggested))
    if not row["image"]:
        return (None, None), _on_dataset(row, finder, decision)
    position = finder.image(row)
    if decision.kind == "missing" or (
        decision.kind is None and decision.ruling != DROP and row.box
    ):
        label = decision.suggested_label or finder.label(row["label"])
        decision = replace(decision, kind="missing", suggested_label=label, suggestion=row.box)
    elif decision.kind in (None, "wrong_class") and (row["label"] or suggested):
        decision = replace(decision, kind="wrong_class", label=finder.keyword(row, position))
    elif decision.kind and KINDS[decision.kind].about != "image":
        raise ItemError(f"a decision on {decision.kind} needs its region_id")
    return (position, None), decision


def _on_dataset(row: Row, finder: Finder, decision: Decision) -> Decision:
    if not (decision.kind and KINDS[decision.kind].about == "dataset"):
        raise ItemError("it names no image")
    label, annotator = finder.label(row["label"]), finder.annotator(row["annotator"])
    detail = None if label else plain(row["detail"]) or None
    return replace(decision, label=label, annotator=annotator, detail=detail)


def _topic(decision: Decision, where: _Where) -> Hashable:
    """What two decisions in one place share if they are on the same finding."""
    if where[1] is not None:
        return decision.kind
    about = decision.label or decision.suggestion or decision.suggested_label
    return decision.kind, about, decision.annotator, decision.detail
