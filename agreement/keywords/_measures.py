"""The measures of Theodosiou and Tsapatsoulis that judge annotators and images, and ours.

Each is a ratio. Its two terms are counted here for one question, and added over questions before
they are divided, so an annotator's or an image's figure covers all that was asked.
"""

from collections.abc import Sequence

import numpy as np

from .._arrays import Flags, Floats, Ints, mean, share, total
from ._expert import Expert
from ._votes import Votes

Terms = dict[str, tuple[Floats, Floats]]
"""For each measure, its numerator and denominator in every answer or in every item."""

ANSWER_RATIOS = (
    "invalid_majority",
    "invalid_expert",
    "precision",
    "recall",
    "f1",
    "keyword_agreement",
)


def answer_terms(votes: Votes, expert: Expert) -> Terms:
    """Consistency, invalid keywords, and agreement with the majority of the other annotators."""
    c, n, item = votes.cell_votes, votes.cell_raters, votes.answer_item

    def mine(cells: Flags) -> Floats:
        return total(votes.vote_answer, cells[votes.vote_cell], votes.answers)

    def everyones(cells: Flags) -> Floats:
        return total(votes.cell_item, cells, votes.items)[item]

    size = votes.answer_size.astype(np.float64)
    compared = size * votes.answer_shared
    # Whether the others' majority has a keyword depends on whether this answer is among its votes.
    if_mine, if_not = 2 * (c - 1) > n - 1, (2 * c > n - 1) & (n > 1)
    hits = mine(if_mine)
    wanted = everyones(if_not) - mine(if_not) + hits
    judged = expert.item_judged[item]
    spoke = (everyones(n > 1) > 0).astype(np.float64)
    return {
        "consistency": (mine(c > 1), everyones(c > 1)),
        "invalid_majority": (mine(~votes.cell_majority), compared),
        "invalid_expert": (mine(~expert.cell_valid) * judged, size * judged),
        "precision": (hits, compared),
        "recall": (hits, wanted),
        "f1": (2 * hits, compared + wanted),
        "keyword_agreement": (np.nan_to_num(answer_f1(votes)) * spoke, spoke),
    }


def item_terms(votes: Votes) -> Terms:
    """The two figures that are pushed. Each rests on its own image alone.

    `agreement` is the mean F1 of each two answers, weighted by how many keywords they hold on
    average: between two annotators, the F1 of all their keywords.
    """
    shared = votes.item_raters > 1
    weight = total(votes.answer_item, votes.answer_size, votes.items) / votes.item_raters * shared
    f1 = np.nan_to_num(mean(votes.answer_item, answer_f1(votes), votes.items))
    given = total(votes.cell_item, votes.cell_raters > 1, votes.items)
    return {
        "agreement": (f1 * weight, weight),
        "invalid_share": (total(votes.cell_item, ~votes.cell_majority, votes.items), given),
    }


def further_item_terms(votes: Votes, expert: Expert) -> Terms:
    """The share of typed keywords, and accuracy against the expert."""

    def count(cells: Flags) -> Floats:
        return total(votes.cell_item, cells, votes.items) * expert.item_judged

    chosen = total(votes.answer_item[votes.vote_answer], votes.vote_chosen, votes.items)
    given, valid, majority = (
        count(votes.cell_votes > 0),
        count(expert.cell_valid),
        votes.cell_majority,
    )
    return {
        "free_share": (chosen * (votes.lexicon.method == "free"), chosen),
        "invalid_expert": (given - valid, given),
        "accuracy_expert": (valid, given),
        "accuracy_majority": (count(expert.cell_valid & majority), count(majority)),
    }


def answer_f1(votes: Votes) -> Floats:
    """Each answer's mean F1 with the other answers to its item. Two empty answers agree.

    The F1 of two sets is a sum over the keywords they share, of a term that depends only on their
    sizes. So votes are grouped by cell and size, and no pair of annotators is visited.
    """
    sizes = votes.answer_size
    base = sizes.max(initial=0) + 1
    groups, vote_group, members = np.unique(
        votes.vote_cell * base + sizes[votes.vote_answer], return_inverse=True, return_counts=True
    )
    cell, size = np.divmod(groups, base)
    gain = (members - 1) / size
    first, step = np.arange(len(groups)), 1
    while len(first := first[first + step < len(groups)]):
        first = first[cell[first] == cell[first + step]]
        term = 2 / (size[first] + size[first + step])
        gain[first] += term * members[first + step]
        gain[first + step] += term * members[first]
        step += 1
    empty = total(votes.answer_item, sizes == 0, votes.items)[votes.answer_item]
    summed = total(votes.vote_answer, gain[vote_group], votes.answers) + (sizes == 0) * (empty - 1)
    return np.minimum(share(summed, votes.item_raters[votes.answer_item] - 1), 1.0)


def pooled(groups: Sequence[Ints], terms: Sequence[Terms], name: str, count: int) -> Floats:
    """One measure in each of `count` groups, from several questions' groups and terms."""
    if not groups:
        return np.full(count, np.nan)
    group = np.concatenate(groups)
    part, whole = (
        total(group, np.concatenate([t[name][at] for t in terms]), count) for at in (0, 1)
    )
    return share(part, whole)
