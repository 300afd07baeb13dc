"""From a dataset's keyword sets to `Votes`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from annograde.core import Dataset, Keyword, Method

from ._arrays import Ints, spans
from ._lexicon import Lexicon, resolved_synonyms
from ._settings import KeywordSettings
from ._spelling import folded
from ._votes import Votes

_Answers = dict[int, frozenset[Keyword]]
"""Keywords by the position of their annotation among all the dataset's."""


@dataclass(frozen=True, slots=True)
class Coded:
    """Each question's votes, in which annotators and images are positions in these lists."""

    questions: list[Votes]
    annotators: list[str]
    images: list[str]


def code_keywords(dataset: Dataset, settings: KeywordSettings) -> Coded:
    """Code everyone's answers, keeping questions and methods apart."""
    works = [work for record in dataset.images for work in record.annotations]
    counts = [len(record.annotations) for record in dataset.images]
    work_image = np.repeat(np.arange(len(counts)), counts)
    names = [work.annotator for work in works]
    numbers = {name: at for at, name in enumerate(sorted(set(names)))}
    work_annotator = np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))

    asked: defaultdict[str, defaultdict[Method, _Answers]] = defaultdict(lambda: defaultdict(dict))
    for at, work in enumerate(works):
        for answer in work.keyword_sets:
            answers = asked[answer.question][answer.method]
            answers[at] = answers[at] | answer.keywords if at in answers else answer.keywords
    blank = np.array([not (work.keyword_sets or work.regions) for work in works], dtype=bool)
    idle = np.bincount(work_annotator[~blank], minlength=len(numbers)) == 0

    synonyms = resolved_synonyms(settings.synonyms)
    questions = []
    for question, by_method in asked.items():
        for method, answers in by_method.items():
            # A blank annotation says "none", unless its annotator's work is only of other kinds.
            takes_part = idle.copy()
            takes_part[work_annotator[list(answers)]] = True
            nothing = np.flatnonzero(blank & takes_part[work_annotator]).tolist()
            answers |= dict.fromkeys(nothing, frozenset())
            uses = Counter(chain.from_iterable(answers.values()))
            # The commonest spelling is met first, and so names the keyword.
            given = sorted(uses, key=lambda keyword: (-uses[keyword], keyword))
            declared = dataset.vocabularies.get(question, ())
            listed = () if declared else _listed(settings.vocabulary, question, given)
            splits = bool(listed) and len(by_method) == 1
            nested = "hierarchy" not in by_method and any(len(keyword) > 1 for keyword in given)
            kind: Method = "hierarchy" if nested and method == "vocabulary" else method
            for lexicon in _lexicons(kind, declared or listed, synonyms, given, splits):
                votes = _votes(question, lexicon, answers, given, work_image, work_annotator)
                if len(votes.vote_answer) or not splits:
                    questions.append(votes)
    return Coded(questions, list(numbers), [record.name for record in dataset.images])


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
) -> Iterator[Lexicon]:
    """One lexicon, or two where a vocabulary file tells picked keywords from typed ones."""
    if method == "free":
        yield Lexicon(method, declared, synonyms)
        return
    if splits and any(len(keyword) > 1 for keyword in declared):
        method = "hierarchy"
    yield Lexicon(method, declared, synonyms, given=given, listed=True if splits else None)
    if splits:
        yield Lexicon("free", declared, synonyms, listed=False)


def _votes(
    question: str,
    lexicon: Lexicon,
    answers: _Answers,
    given: Sequence[Keyword],
    work_image: Ints,
    work_annotator: Ints,
) -> Votes:
    works = sorted(answers)
    sets = list(map(answers.__getitem__, works))
    item_image, answer_item = np.unique(work_image[works], return_inverse=True)
    positions = {keyword: at for at, keyword in enumerate(given)}
    entries = np.fromiter(map(positions.__getitem__, chain.from_iterable(sets)), np.int64)
    entry_answer = np.repeat(np.arange(len(sets)), np.fromiter(map(len, sets), np.int64))

    # Each spelling stands for some keywords. Twice the number, plus one if it is only implied.
    meanings = [
        [2 * number + (number not in chosen) for number in lexicon.with_ancestors(chosen)]
        for chosen in map(lexicon.chosen, given)
    ]
    lengths = np.fromiter(map(len, meanings), np.int64)
    flat = np.fromiter(chain.from_iterable(meanings), np.int64)
    meant = flat[spans((np.cumsum(lengths) - lengths)[entries], lengths[entries])]
    base = 2 * max(len(lexicon.keywords), 1)
    codes = np.sort(np.repeat(entry_answer, lengths[entries]) * base + meant)
    codes = codes[np.diff(codes // 2, prepend=-1) > 0]
    return Votes(
        question,
        lexicon,
        item_image,
        answer_item,
        work_annotator[works],
        codes // base,
        codes % base // 2,
        codes % 2 == 0,
        len(lexicon.keywords),
    )
