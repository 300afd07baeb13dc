"""The expert's keywords, from an annotator or a gold file, set against the crowd's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from annograde.core import Dataset, InputError, Keyword

from .._arrays import Flags, Ints
from ._spelling import folded
from ._votes import Votes

References = dict[str, dict[int, frozenset[Keyword]]]
"""The expert's keywords by folded question, then by image. "" means any question they fit."""


@dataclass(frozen=True, slots=True)
class Expert:
    """Which items the expert judged, how many keywords each has, and which cells are those."""

    item_judged: Flags
    item_size: Ints
    cell_valid: Flags


def annotator_references(dataset: Dataset, expert: str) -> References:
    """One annotator's answers. A blank annotation says that no keyword is right."""
    found: References = defaultdict(dict)
    blank = []
    for image, record in enumerate(dataset.images):
        for work in record.annotations:
            if work.annotator == expert:
                if not work.keyword_sets and not work.regions:
                    blank.append(image)
                for answer in work.keyword_sets:
                    answers = found[folded(answer.question)]
                    answers[image] = answers.get(image, frozenset()) | answer.keywords
    return {q: dict.fromkeys(blank, frozenset[Keyword]()) | given for q, given in found.items()}


def gold_references(
    gold: Mapping[str, Mapping[str, frozenset[Keyword]]], images: Sequence[str]
) -> References:
    """A gold file's answers, for those of the images that it names."""
    positions = {name: at for at, name in enumerate(images if gold else ())}
    return {
        folded(question): {positions[name]: k for name, k in answers.items() if name in positions}
        for question, answers in gold.items()
    }


def experts_for(questions: Sequence[Votes], references: References) -> list[Expert]:
    """The expert's verdict on each question's cells."""
    general = references.get("", {})
    words = frozenset[Keyword]().union(*general.values())
    fitting = {v.question for v in questions if any(map(v.lexicon.knows, words))}
    if len({votes.question for votes in questions}) == 1:
        fitting = {questions[0].question}
    return [
        _expert(v, references.get(folded(v.question), general if v.question in fitting else {}))
        for v in questions
    ]


def _expert(votes: Votes, answers: Mapping[int, frozenset[Keyword]]) -> Expert:
    @cache
    def numbers(keywords: frozenset[Keyword]) -> set[int]:
        return votes.lexicon.with_ancestors(n for k in keywords for n in votes.lexicon.chosen(k))

    judged, sizes = np.zeros(votes.items, dtype=bool), np.zeros(votes.items, dtype=np.int64)
    codes: list[int] = []
    for item, image in enumerate(votes.item_image.tolist() if answers else ()):
        if image in answers:
            right = numbers(answers[image])
            judged[item], sizes[item] = True, len(right)
            codes += (item * votes.keyword_count + n for n in right if n < votes.keyword_count)
    cells = votes.cell_item * votes.keyword_count + votes.cell_keyword
    return Expert(judged, sizes, np.isin(cells, np.array(codes, dtype=np.int64)))


def expert_named(name: str | None, annotators: Sequence[str]) -> str | None:
    """The annotator's own spelling of a name. Raises `InputError` if nobody has it."""
    if name is None or name in annotators:
        return name
    alike = [annotator for annotator in annotators if annotator.casefold() == name.casefold()]
    if len(alike) != 1:
        raise InputError(f"no annotator is named '{name}'; there are {', '.join(annotators[:20])}")
    return alike[0]
