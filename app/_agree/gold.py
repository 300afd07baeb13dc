"""Reading the right answers, and giving each image of a dataset its share of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from annograde.connectors import SourceLike, in_frame, match_images, pull_gold
from annograde.connectors.tables import DEFAULT_QUESTION
from annograde.core import (
    Dataset,
    ImageRecord,
    InputError,
    ItemError,
    Keyword,
    Problem,
    Progress,
    ReadOptions,
    Region,
    counted,
)

Answers = Mapping[str, Mapping[str, frozenset[Keyword]]]


@dataclass(frozen=True, slots=True)
class Gold:
    """What is taken to be right: an `expert`'s work, or another source's regions and keywords.

    `regions` go by their image's position, and lie in its record's frame. `keywords` go by
    question, then by the image's name.
    """

    expert: str | None = None
    regions: Mapping[int, Sequence[Region]] = field(default_factory=dict)
    keywords: Answers = field(default_factory=dict)


def expert_gold(gold: SourceLike | None, expert: str | None) -> Gold | None:
    """The gold of an expert, if one is named. That rules out any other."""
    if expert is not None and gold is not None:
        raise InputError("give either --expert or --gold, not both")
    return None if expert is None else Gold(expert)


def read_gold(
    source: SourceLike, dataset: Dataset, options: ReadOptions, progress: Progress
) -> tuple[Dataset, Gold]:
    """That dataset with the gold's notes, problems and files; and the gold for its images."""
    try:
        truth = pull_gold(source, options, progress)
    except InputError as error:
        raise InputError(f"--gold: {error}") from error
    notes: list[str] = []
    problems = [*truth.problems]
    given = _answered(truth.images, notes)
    matched = {at: given[other] for at, other in match_images(dataset.images, given).items()}
    if unmatched := len(given) - len({id(record) for record in matched.values()}):
        notes.append(f"names {counted(unmatched, 'image')} that the source does not have")
    if idle := sum(not dataset.images[at].annotations for at in matched):
        notes.append(f"names {counted(idle, 'image')} that nobody has annotated")
    if several := sum(len(record.annotations) > 1 for record in matched.values()):
        notes.append(f"has several annotators on {counted(several, 'image')}; the last counts")
    drawn = any(work.regions for record in given for work in record.annotations)
    regions = _regions(matched, dataset, problems) if drawn else {}
    notes += _foreign_classes(regions, dataset)
    told = [*(f"--gold: {note}" for note in truth.notes), *(f"--gold {note}" for note in notes)]
    return replace(
        dataset,
        notes=(*dataset.notes, *told),
        problems=(*dataset.problems, *problems),
        files=(*dataset.files, *truth.files),
    ), Gold(None, regions, _keywords(matched, dataset))


def _answered(records: Sequence[ImageRecord], notes: list[str]) -> list[ImageRecord]:
    """A file of gold often lists all the images, so where most are empty, that says nothing."""
    seen = [record for record in records if record.annotations]
    filled = [r for r in seen if any(w.regions or w.keyword_sets for w in r.annotations)]
    if 2 * len(filled) >= len(seen):
        return seen
    notes.append(f"has nothing on most images, so only the other {len(filled):,} count")
    return filled


def _regions(
    matched: Mapping[int, ImageRecord], dataset: Dataset, problems: list[Problem]
) -> dict[int, Sequence[Region]]:
    found: dict[int, Sequence[Region]] = {}
    for at, truth in matched.items():
        work = max(reversed(truth.annotations), key=lambda work: bool(work.regions))
        try:
            found[at] = in_frame(work, truth, dataset.images[at])
        except ItemError as error:
            problems.append(Problem(f"--gold, {dataset.images[at].name}", str(error)))
    return found


def _foreign_classes(regions: Mapping[int, Sequence[Region]], dataset: Dataset) -> list[str]:
    wanted = {region.label for own in regions.values() for region in own if region.label}
    if not wanted:
        return []
    used = {region.label for record in dataset.images for _, region in record.regions()}
    known = {label.casefold() for label in (*dataset.classes, *used) if label}
    foreign = sorted(label for label in wanted if label.casefold() not in known)
    return [f"has classes that the source lacks: {', '.join(foreign[:10])}"] if foreign else []


def _keywords(matched: Mapping[int, ImageRecord], dataset: Dataset) -> Answers:
    found: defaultdict[str, dict[str, frozenset[Keyword]]] = defaultdict(dict)
    for at, truth in matched.items():
        for work in truth.annotations:
            for answer in work.keyword_sets:
                question = "" if answer.question == DEFAULT_QUESTION else answer.question
                found[question][dataset.images[at].name] = answer.keywords
    if len(found) == 1 and "" not in found:
        # Each source has its own name for its only question.
        works = (work for record in dataset.images for work in record.annotations)
        if len({answer.question for work in works for answer in work.keyword_sets}) == 1:
            return {"": found.popitem()[1]}
    return found
