"""Giving each image the edits that a reviewer, and then `--fix`, call for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from annograde._decisions.review import Review
from annograde.core import Dataset, ImageResult, Problem, counted

from .decided import Reviewer
from .edits import Edit
from .fixing import Fixer, is_sure
from .splitting import held_out
from .task import Task

_LONGEST_ID = 18


@dataclass(frozen=True, slots=True)
class Corrected:
    """`images` carry their edits. `unapplied` are the decisions that make none, with the reason."""

    images: Sequence[ImageResult]
    unapplied: Sequence[Problem]
    notes: Sequence[str]


def with_edits(
    dataset: Dataset, images: Sequence[ImageResult], form: str, review: Review, *, fix: bool
) -> Corrected:
    """The source's own val and test change only by a decision."""
    task = Task(form, images)
    reviewer, fixer = Reviewer(task), Fixer(task)
    reviewer.read_dataset([*dataset.decisions, *review.decisions.get((None, None), ())])
    images = [reviewer.read(image) for image in review.on_results(images)]
    notes: list[str] = []
    if fix:
        pairs = list(zip(images, held_out(dataset.images), strict=True))
        images = [image if is_held else fixer.fix(image) for image, is_held in pairs]
        notes += _notes(fixer, [image for image, is_held in pairs if is_held])
    return Corrected(_with_new_ids(images), [*review.changed, *reviewer.unapplied], notes)


def _notes(fixer: Fixer, held: Sequence[ImageResult]) -> Iterator[str]:
    if fixer.without_outline:
        yield (
            f"--fix left {counted(fixer.without_outline, 'missing or misplaced object')} as it "
            f"was: {fixer.task.format} needs an outline, and we have only a box"
        )
    groups = [i.findings for i in held] + [r.findings for i in held for r in i.regions]
    if errors := sum(is_sure(finding) for findings in groups for finding in findings):
        yield (
            f"--fix left {counted(errors, 'likely error')} in the source's val and test, which "
            "change only by --decisions"
        )


def _with_new_ids(images: Sequence[ImageResult]) -> Sequence[ImageResult]:
    """Added regions are numbered on from the source's, so that COCO keeps all the other ids."""
    ids = (result.region.id for image in images for result in image.regions)
    numbers = (int(name) for name in ids if name.isdecimal() and len(name) <= _LONGEST_ID)
    free = map(str, count(max(numbers, default=0) + 1))

    def numbered(image: ImageResult) -> ImageResult:
        decisions = tuple(
            replace(d, new_id=next(free)) if isinstance(d, Edit) and d.suggestion else d
            for d in image.record.decisions
        )
        return replace(image, record=replace(image.record, decisions=decisions))

    return [numbered(image) if image.record.decisions else image for image in images]
