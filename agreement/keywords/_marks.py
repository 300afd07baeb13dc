"""What each annotator's keywords count for, when annotators are ranked."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .._arrays import share, total
from .._gold import GoldTally
from .._standing import Marks
from ._expert import Expert
from ._measures import Terms
from ._votes import Votes


def crowd_marks(
    questions: Sequence[Votes], terms: Sequence[Terms], people: Sequence[str]
) -> list[Marks]:
    """An answer's mark is its F1 with the majority of the others."""
    marks: list[Marks] = []
    for kind, (votes, own) in enumerate(zip(questions, terms, strict=True)):
        f1 = share(*own["f1"])
        who, f1 = votes.answer_annotator[~np.isnan(f1)], f1[~np.isnan(f1)]
        sums = np.column_stack([total(who, f1**power, len(people)) for power in range(3)])
        answered = np.flatnonzero(sums[:, 0]).tolist()
        marks += (Marks(people[at], kind, None, *sums[at]) for at in answered)
    return marks


def gold_tallies(
    questions: Sequence[Votes], experts: Sequence[Expert], people: Sequence[str]
) -> dict[str, GoldTally]:
    """Each annotator's keywords against the right ones, on the images that have them."""
    parts: defaultdict[str, list[GoldTally]] = defaultdict(list)
    for kind, (votes, expert) in enumerate(zip(questions, experts, strict=True)):
        judged = np.flatnonzero(expert.item_judged[votes.answer_item])
        if not len(judged):
            continue
        hits = total(votes.vote_answer, expert.cell_valid[votes.vote_cell], votes.answers)
        judged = judged[np.argsort(votes.answer_annotator[judged], kind="stable")]
        who, starts = np.unique(votes.answer_annotator[judged], return_index=True)
        for at, answers in zip(who.tolist(), np.split(judged, starts[1:]), strict=True):
            items = votes.answer_item[answers]
            given, wanted, right = (
                float(counts.sum())
                for counts in (votes.answer_size[answers], expert.item_size[items], hits[answers])
            )
            marks = [Marks(people[at], kind, None, (given + wanted) / 2, right, right)]
            images = set(votes.item_image[items].tolist())
            parts[people[at]].append(GoldTally(images, given, wanted, right, marks=marks))
    return {name: GoldTally.of(own) for name, own in parts.items()}
