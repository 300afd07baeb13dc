"""Who was to draw an object. No source says, so it is read from what each annotator draws."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from annograde.core import (
    Annotation,
    ImageRecord,
    ImageResult,
    Region,
    RegionResult,
    bulk_dataclass,
)

_Class = tuple[str | None, str]
"""A label with a way of marking it: outlining people is one job, and marking joints another."""

# One who draws under this share of a class does so by mistake. It takes some regions to tell.
_SLIPS = 0.1
_TELLING_REGIONS = 10
# Each of two people who skip half the objects at random has a thoroughness of two thirds.
_THOROUGH = 2 / 3
_NEARLY_ALL = 0.8


@bulk_dataclass
class DrawnObject:
    """All the `regions` of one object, and the annotators who were to draw it but are `absent`."""

    regions: Sequence[RegionResult]
    absent: Sequence[str] = ()

    @property
    def members(self) -> dict[str, RegionResult]:
        """Each annotator's region. Of an object drawn in two layers, the better."""
        found: dict[str, RegionResult] = {}
        for region in self.regions:
            if region.best or region.annotation.annotator not in found:
                found[region.annotation.annotator] = region
        return found

    @property
    def outvoted(self) -> bool:
        """Whether most of those who were to draw it left it out."""
        return bool(self.absent) and len(self.absent) > len(self.members)

    @property
    def turnout(self) -> str:
        return f"drawn by {len(self.members)} of {len(self.members) + len(self.absent)}"


def drawers_questions(records: Iterable[ImageRecord]) -> set[str]:
    """The questions that were answered along with drawing."""
    drawings = (work for record in records for work in record.annotations if work.regions)
    return {answer.question for work in drawings for answer in work.keyword_sets}


def drawing_annotators(record: ImageRecord, questions: set[str]) -> list[Annotation]:
    """Those whose job on this image included drawing, whether or not they drew.

    One who only gave keywords counts if they answered one of the drawers' `questions`.
    """
    return [
        work
        for work in record.annotations
        if work.regions
        or not work.keyword_sets
        or any(answer.question in questions for answer in work.keyword_sets)
    ]


class Assignments:
    """What each annotator of a dataset was to draw.

    Work is often divided by class, by object or by part of the image. So an annotator was to draw
    an object on their image unless they keep to other classes. Leaving an object out of a training
    set takes more: only those who usually draw what their colleagues draw can outvote it.
    """

    def __init__(self, results: Sequence[ImageResult]) -> None:
        self._questions = drawers_questions(result.record for result in results)
        shared = [r for r in results if r.regions and len(r.record.annotations) > 1]
        self._habits: defaultdict[str, _Habits] = defaultdict(_Habits)
        self._shared_less_apart: Counter[frozenset[str]] = Counter()
        for result in shared:
            self._count_classes(result)
            self._count_pairs(result)
        for result in shared:
            self._count_agreement(result)

    def drawing(self, record: ImageRecord) -> list[str]:
        """The annotators who were to draw anything on an image."""
        return [work.annotator for work in drawing_annotators(record, self._questions)]

    def objects(self, result: ImageResult) -> list[DrawnObject]:
        """An image's objects, in the order of their first regions."""
        if len(result.record.annotations) < 2:
            return [DrawnObject(regions) for regions in _matched(result)]
        everyone = self.drawing(result.record)
        return [DrawnObject(found, self._absent(found, everyone)) for found in self._parted(result)]

    def _absent(self, regions: Sequence[RegionResult], everyone: Sequence[str]) -> list[str]:
        drew = _annotators(regions)
        if drew.issuperset(everyone):
            return []
        kind = _commonest_class(regions)
        absent = [n for n in everyone if n not in drew and self._habits[n].was_to_draw(kind)]
        if len(absent) <= len(drew):
            return absent
        return [name for name in absent if self._habits[name].can_outvote(kind)]

    def _parted(self, result: ImageResult) -> Iterator[list[RegionResult]]:
        """The matched regions, with a rider that one person drew parted from another's horse."""
        for matched in _matched(result):
            if len({region.region.label for region in matched}) == 1:
                yield matched
                continue
            parts: list[list[RegionResult]] = []
            for region in matched:
                alike = (part for part in parts if not self._different_jobs(part[0], region))
                if part := next(alike, None):
                    part.append(region)
                else:
                    parts.append([region])
            yield from parts

    def _different_jobs(self, one: RegionResult, other: RegionResult) -> bool:
        """Neither annotator draws the other's class, nor mostly the same things by other names."""
        first, second = one.annotation.annotator, other.annotation.annotator
        return (
            one.region.label != other.region.label
            and not self._habits[first].draws(_class_of(other.region))
            and not self._habits[second].draws(_class_of(one.region))
            and self._shared_less_apart[frozenset((first, second))] < 0
        )

    def _count_classes(self, result: ImageResult) -> None:
        """An image has as many objects of a class as any one annotator drew there."""
        kinds = [(r.annotation.annotator, _class_of(r.region)) for r in result.regions]
        objects: Counter[_Class] = Counter()
        for (name, kind), count in Counter(kinds).items():
            self._habits[name].own[kind] += count
            objects[kind] = max(objects[kind], count)
        regions = Counter(kind for _, kind in kinds)
        for name in self.drawing(result.record):
            self._habits[name].objects.update(objects)
            self._habits[name].regions.update(regions)

    def _count_pairs(self, result: ImageResult) -> None:
        """Of the objects of whichever of two annotators drew fewer, those shared less the rest."""
        teams = Counter(frozenset(_annotators(regions)) for regions in _matched(result))
        drew: Counter[str] = Counter()
        for team, count in teams.items():
            drew.update(dict.fromkeys(team, count))
            for pair in combinations(team, 2):
                self._shared_less_apart[frozenset(pair)] += 2 * count
        for one, other in combinations(drew, 2):
            self._shared_less_apart[frozenset((one, other))] -= min(drew[one], drew[other])

    def _count_agreement(self, result: ImageResult) -> None:
        everyone = [(name, self._habits[name]) for name in self.drawing(result.record)]
        for regions in self._parted(result):
            kind, drew = _commonest_class(regions), _annotators(regions)
            for name, habits in everyone:
                if name in drew or (len(drew) > 1 and habits.draws(kind)):
                    habits.chances += 1
                    habits.agreed += name in drew and len(drew) > 1


class _Habits:
    """One annotator's work on the images that they share.

    By class, their `own` regions, and the `objects` and everybody's `regions` on those images.
    `chances` are the objects that they drew or that several others did, in classes that they draw;
    they `agreed` on those that they drew along with somebody.
    """

    def __init__(self) -> None:
        self.own: Counter[_Class] = Counter()
        self.objects: Counter[_Class] = Counter()
        self.regions: Counter[_Class] = Counter()
        self.chances = self.agreed = 0

    def draws(self, kind: _Class) -> bool:
        return self.own[kind] > _SLIPS * self.objects[kind]

    def was_to_draw(self, kind: _Class) -> bool:
        return self.draws(kind) or not self._keeps_to_some_classes

    def can_outvote(self, kind: _Class) -> bool:
        thorough = self.agreed > 0 and self.agreed >= _THOROUGH * self.chances
        return thorough and (self.draws(kind) or self._draws_nearly_all_classes)

    @cached_property
    def _keeps_to_some_classes(self) -> bool:
        common = (kind for kind, count in self.regions.items() if count >= _TELLING_REGIONS)
        return bool(self.own) and not all(map(self.draws, common))

    @cached_property
    def _draws_nearly_all_classes(self) -> bool:
        theirs = sum(count for kind, count in self.objects.items() if self.draws(kind))
        return theirs > _NEARLY_ALL * self.objects.total()


def _matched(result: ImageResult) -> Iterable[list[RegionResult]]:
    found: defaultdict[int, list[RegionResult]] = defaultdict(list)
    for region in result.regions:
        found[region.object_index].append(region)
    return found.values()


def _annotators(regions: Sequence[RegionResult]) -> set[str]:
    return {region.annotation.annotator for region in regions}


def _class_of(region: Region) -> _Class:
    marked = region.shape.kind if region.shape.kind in ("point", "line") else "area"
    return region.label, "crowd" if region.crowd else marked


def _commonest_class(regions: Sequence[RegionResult]) -> _Class:
    kinds = [_class_of(region.region) for region in regions]
    return max(dict.fromkeys(kinds), key=kinds.count)
