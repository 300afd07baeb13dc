"""The answers to one question by one method, as arrays of integers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._arrays import Flags, Ints
from ._lexicon import Lexicon

_MOST_DOUBLED = 0.05


@dataclass(frozen=True)
class Votes:
    """Arrays with an entry for each item, answer, vote or cell.

    An item is an image on which the question was asked, and an answer is one annotator's set of
    keywords for it, perhaps empty. A vote is one keyword of an answer. A cell is a keyword that
    somebody gave an item. All are in order of item. Nothing is ever items by keywords in size.
    """

    question: str
    lexicon: Lexicon
    item_image: Ints
    answer_item: Ints
    answer_annotator: Ints
    vote_answer: Ints
    vote_keyword: Ints
    vote_chosen: Flags
    """False for an ancestor that was only implied."""
    keyword_count: int

    @property
    def items(self) -> int:
        return len(self.item_image)

    @property
    def answers(self) -> int:
        return len(self.answer_item)

    @cached_property
    def item_raters(self) -> Ints:
        return np.bincount(self.answer_item, minlength=self.items)

    @cached_property
    def answer_size(self) -> Ints:
        return np.bincount(self.vote_answer, minlength=self.answers)

    @cached_property
    def answer_shared(self) -> Flags:
        """Whether somebody else answered the same item."""
        return self.item_raters[self.answer_item] > 1

    @cached_property
    def _cells(self) -> tuple[Ints, Ints, Ints, Ints]:
        base = max(self.keyword_count, 1)
        codes = self.answer_item[self.vote_answer] * base + self.vote_keyword
        cells, vote_cell, counts = np.unique(codes, return_inverse=True, return_counts=True)
        return cells // base, cells % base, counts, vote_cell

    @property
    def cell_item(self) -> Ints:
        return self._cells[0]

    @property
    def cell_keyword(self) -> Ints:
        return self._cells[1]

    @property
    def cell_votes(self) -> Ints:
        return self._cells[2]

    @property
    def vote_cell(self) -> Ints:
        return self._cells[3]

    @cached_property
    def cell_raters(self) -> Ints:
        return self.item_raters[self.cell_item]

    @cached_property
    def cell_majority(self) -> Flags:
        """Whether more than half of the item's annotators gave the keyword."""
        return 2 * self.cell_votes > self.cell_raters

    @cached_property
    def single_choice(self) -> bool:
        """Whether answers are one keyword each, but for the odd person who answered twice."""
        doubled = self.answer_item[self.answer_size > 1]
        if not len(doubled):
            return len(self.vote_answer) > 0
        return bool(
            self.lexicon.method == "vocabulary"
            and len(doubled) <= _MOST_DOUBLED * self.answers
            and np.bincount(doubled).max() == 1
            and self.item_raters[doubled].min() > 1
        )

    def without(self, annotator: int) -> Votes:
        """Less one annotator's answers, and the items that only they answered."""
        kept = self.answer_annotator != annotator
        items, answer_item = np.unique(self.answer_item[kept], return_inverse=True)
        votes = kept[self.vote_answer]
        return replace(
            self,
            item_image=self.item_image[items],
            answer_item=answer_item,
            answer_annotator=self.answer_annotator[kept],
            vote_answer=(np.cumsum(kept) - 1)[self.vote_answer[votes]],
            vote_keyword=self.vote_keyword[votes],
            vote_chosen=self.vote_chosen[votes],
        )

    def as_categories(self) -> Votes:
        """With one vote an answer: "none" is one more keyword, and double answers are left out."""
        kept = self.answer_size <= 1
        choice = np.full(self.answers, self.keyword_count)
        choice[self.vote_answer] = self.vote_keyword
        count = int(kept.sum())
        return Votes(
            self.question,
            self.lexicon,
            self.item_image,
            self.answer_item[kept],
            self.answer_annotator[kept],
            np.arange(count),
            choice[kept],
            np.ones(count, dtype=bool),
            self.keyword_count + int((self.answer_size == 0).any()),
        )
