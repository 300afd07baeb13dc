"""From a dataset's keyword sets to `Votes`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from annograde.core import Dataset, InputError, Keyword, Method

from .._arrays import Ints
from ._lexicon import Lexicon, resolved_synonyms
from ._settings import KeywordSettings
from ._spelling import folded
from ._votes import Votes

MAX_QUESTIONS = 1_000


@dataclass(frozen=True, slots=True)
class Coded:
    """Each question's votes, in which annotators and images are positions in these lists."""

    questions: list[Votes]
    annotators: list[str]
    images: list[str]


@dataclass(frozen=True, slots=True)
class _Answers:
    """One question's answers, with an entry for each keyword as it was spelled.

    `spellings` are commonest first, so that the commonest is met first and names its keyword.
    """

    image: Ints
    annotator: Ints
    spellings: list[Keyword]
    entry_answer: Ints
    entry_spelling: Ints


def code_keywords(dataset: Dataset, settings: KeywordSettings) -> Coded:
    """Code everyone's answers, keeping questions and methods apart."""
    works = [work for record in dataset.images for work in record.annotations]
    counts = [len(record.annotations) for record in dataset.images]
    work_image = np.repeat(np.arange(len(counts)), counts)
    names = [work.annotator for work in works]
    numbers = {name: at for at, name in enumerate(sorted(set(names)))}
    work_annotator = _numbered(names, numbers)
    given = [work.keyword_sets for work in works]
    sizes = _lengths(given)
    blank = sizes == 0
    blank[blank] = [not works[at].regions for at in np.flatnonzero(blank)]
    idle = np.bincount(work_annotator[~blank], minlength=len(numbers)) == 0

    # Readers share equal keyword sets, so each is looked at once.
    sets = list(chain.from_iterable(given))
    identities = np.fromiter(map(id, sets), np.int64, len(sets))
    _, firsts, use_set = np.unique(identities, return_index=True, return_inverse=True)
    use_work = np.repeat(np.arange(len(works)), sizes)
    asked: defaultdict[str, dict[Method, dict[int, frozenset[Keyword]]]] = defaultdict(dict)
    for at in np.argsort(firsts).tolist():
        answer = sets[firsts[at]]
        asked[answer.question].setdefault(answer.method, {})[at] = answer.keywords

    if len(asked) > MAX_QUESTIONS:
        raise InputError(
            f"there are more than {MAX_QUESTIONS:,} questions; if each image has its own, "
            "rename or remove the column 'question'"
        )
    synonyms = resolved_synonyms(settings.synonyms)
    questions: list[Votes] = []
    for question, by_method in asked.items():
        for method, members in by_method.items():
            position = np.full(len(firsts), -1)
            position[list(members)] = np.arange(len(members))
            uses = np.flatnonzero(position[use_set] >= 0)
            answered = np.zeros(len(works), dtype=bool)
            answered[use_work[uses]] = True
            # A blank annotation says "none", unless its annotator's work is only of other kinds.
            takes_part = idle | (np.bincount(work_annotator[answered], minlength=len(idle)) > 0)
            answered |= blank & takes_part[work_annotator]
            use_answer = (np.cumsum(answered) - 1)[use_work[uses]]
            entries = _entries(list(members.values()), use_answer, position[use_set[uses]])
            answers = _Answers(work_image[answered], work_annotator[answered], *entries)
            declared = dataset.vocabularies.get(question, ())
            listed = () if declared else _listed(settings.vocabulary, question, answers.spellings)
            splits = bool(listed) and len(by_method) == 1
            nested = any(len(k) > 1 for k in chain(answers.spellings, listed if splits else ()))
            if nested and method == "vocabulary" and "hierarchy" not in by_method:
                method = "hierarchy"
            lexicons = _lexicons(method, declared or listed, synonyms, answers.spellings, splits)
            found = (_votes(question, lexicon, answers) for lexicon in lexicons)
            questions += (votes for votes in found if len(votes.vote_answer) or not splits)
    return Coded(questions, list(numbers), [record.name for record in dataset.images])


def _numbered(things: Iterable[Any], numbers: Mapping[Any, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, things), np.int64)


def _lengths(lists: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, lists), np.int64, len(lists))


def _expanded(owners: Ints, picks: Ints, lengths: Ints, flat: Ints) -> tuple[Ints, Ints]:
    """Each pick stands for one of several lists, held end to end. Gives each owner every member."""
    counts = lengths[picks]
    shifts = (np.cumsum(lengths) - lengths)[picks] - (np.cumsum(counts) - counts)
    return np.repeat(owners, counts), flat[np.arange(counts.sum()) + np.repeat(shifts, counts)]


def _entries(
    sets: Sequence[frozenset[Keyword]], use_answer: Ints, use_set: Ints
) -> tuple[list[Keyword], Ints, Ints]:
    spellings = sorted(frozenset[Keyword]().union(*sets))
    flat = _numbered(chain.from_iterable(sets), {k: at for at, k in enumerate(spellings)})
    answer, spelling = _expanded(use_answer, use_set, _lengths(sets), flat)
    order = np.argsort(-np.bincount(spelling, minlength=len(spellings)), kind="stable")
    return [spellings[at] for at in order.tolist()], answer, np.argsort(order)[spelling]


def _listed(
    vocabulary: Mapping[str, Sequence[Keyword]], question: str, given: Sequence[Keyword]
) -> Sequence[Keyword]:
    """The file's keywords for a question. A list for no question fits those that use any of it."""
    for name, keywords in vocabulary.items():
        if folded(name) == folded(question):
            return keywords
    general = vocabulary.get("", ())
    words = {folded(name) for keyword in general for name in keyword}
    return general if words and any(folded(k[-1]) in words for k in given if k) else ()


def _lexicons(
    method: Method,
    declared: Sequence[Keyword],
    synonyms: Mapping[str, str],
    given: Sequence[Keyword],
    splits: bool,
) -> list[Lexicon]:
    """One lexicon, or two where a vocabulary file tells picked keywords from typed ones."""
    if method == "free" or not splits:
        return [Lexicon(method, declared, synonyms, given=given)]
    return [
        Lexicon(method, declared, synonyms, given=given, listed=True),
        Lexicon("free", declared, synonyms, listed=False),
    ]


def _votes(question: str, lexicon: Lexicon, answers: _Answers) -> Votes:
    # Each spelling stands for some keywords: twice the number, plus one if it is only implied.
    meanings = [
        [2 * number + (number not in chosen) for number in lexicon.with_ancestors(chosen)]
        for chosen in map(lexicon.chosen, answers.spellings)
    ]
    flat = np.fromiter(chain.from_iterable(meanings), np.int64)
    answer, meant = _expanded(
        answers.entry_answer, answers.entry_spelling, _lengths(meanings), flat
    )
    base = 2 * max(len(lexicon.keywords), 1)
    codes = np.sort(answer * base + meant)
    codes = codes[np.diff(codes // 2, prepend=-1) > 0]
    item_image, answer_item = np.unique(answers.image, return_inverse=True)
    return Votes(
        question,
        lexicon,
        item_image,
        answer_item,
        answers.annotator,
        codes // base,
        codes % base // 2,
        codes % 2 == 0,
        len(lexicon.keywords),
    )
