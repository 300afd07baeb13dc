"""The keywords that are probably right, given how reliable each annotator has been.

Both models learn reliabilities and answers together by expectation-maximisation, starting from
the plain vote (Dawid and Skene, 1979). They learn only from images with several annotators, since
a lone answer would merely confirm itself.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from .._arrays import Flags, Floats, Ints, total
from ._votes import Votes

_MOST_ROUNDS = 50
_SETTLED = 0.01
"""The relative change in the probabilities at which learning stops; later rounds only fit noise."""
_PRIOR_ANSWERS = 0.25
"""Imagined answers in each cell of a confusion matrix."""
_PRIOR_ACCURACY = 0.75
_MOST_DENSE_CELLS = 5_000_000
_MOST_CATEGORIES = 100
_ERROR_CORRELATION = 0.3
_SUREST = 0.999


@dataclass(frozen=True, slots=True)
class Consensus:
    """For each cell, the probability that its keyword is right, and whether it wins.

    Where no image has two annotators nothing can be learned, and every probability is NaN.
    """

    confidence: Floats
    wins: Flags


def keyword_consensus(votes: Votes) -> Consensus:
    """One winner an image for a single choice; otherwise each keyword more likely than not.

    A keyword that nobody gave never wins, and one that everybody gave always does.
    """
    if not len(votes.vote_answer):
        return Consensus(np.zeros(0), np.zeros(0, dtype=bool))
    people, annotator = np.unique(votes.answer_annotator, return_inverse=True)
    classes = len(np.unique(votes.cell_keyword)) + 1
    dense = max(votes.items, len(people) * classes) * classes <= _MOST_DENSE_CELLS
    if votes.single_choice and dense and classes <= _MOST_CATEGORIES:
        confidence, none = _by_confusion(votes, annotator)
    else:
        confidence = _by_keyword(votes, annotator)
        none = np.where(_anyone_gave_none(votes), 0.5, 0.0)
    if votes.single_choice:
        wins = _likeliest(votes, confidence) & (confidence >= none[votes.cell_item])
    else:
        confidence = _below_parents(votes, confidence)
        wins = (confidence > 0.5) | (votes.cell_votes == votes.cell_raters)
    learned = (votes.item_raters > 1).any()
    return Consensus(np.where(learned, np.minimum(confidence, _SUREST), np.nan), wins)


def dawid_skene(item: Ints, annotator: Ints, choice: Ints, weight: Floats) -> Floats:
    """The (items, classes) probabilities of the truth, from a weighted choice in each entry.

    Each annotator has a confusion matrix. It is drawn a little towards the crowd's, and towards
    their own accuracy with even errors, so that a few answers do not give extreme rates.
    """
    items, people = int(item.max()) + 1, int(annotator.max()) + 1
    classes = max(int(choice.max()) + 1, 2)
    picks = sparse.csr_array(
        (weight.astype(np.float32), (item, annotator * classes + choice)),
        shape=(items, people * classes),
    )
    ones, same = np.ones(classes, np.float32), np.eye(classes, dtype=np.float32)
    belief = picks @ np.tile(same, (people, 1))
    raters = belief @ ones
    belief /= raters[:, None]
    shared = (raters > 1.5).astype(np.float32)
    lessons = picks.multiply(shared[:, None]).T.tocsc()

    def even_errors(accuracy: Floats) -> Floats:
        right = accuracy[:, None, None]
        return right * same + (1 - right) * (1 - same) / (classes - 1)

    for _ in range(_MOST_ROUNDS):
        counts = (lessons @ belief).reshape(people, classes, classes)  # annotator, chosen, true
        accuracy = (counts.trace(0, 1, 2) + 2 * _PRIOR_ACCURACY) / (counts.sum(axis=(1, 2)) + 2)
        crowd = counts.sum(axis=0) + even_errors(np.array([_PRIOR_ACCURACY]))[0]
        prior = (crowd / crowd.sum(axis=0) + even_errors(accuracy)) / 2
        counts = counts + _PRIOR_ANSWERS * classes * prior
        rates = np.log(counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        scores = picks @ rates.reshape(-1, classes)
        scores += np.log(shared @ belief + 1)
        # NumPy is slow at the maximum along a short last axis.
        scores -= np.ascontiguousarray(scores.T).max(axis=0)[:, None]
        updated = np.exp(np.maximum(scores, -50, out=scores), out=scores)
        updated /= (updated @ ones)[:, None]
        change = shared @ np.abs(updated - belief) / (shared @ updated + 1)
        belief = updated
        if change.mean() < _SETTLED:
            break
    return np.asarray(belief, dtype=np.float64)


def _by_confusion(votes: Votes, annotator: Ints) -> tuple[Floats, Floats]:
    """Each cell's probability, and that of "none" on the items where somebody said so."""
    used, cell_class = np.unique(votes.cell_keyword, return_inverse=True)
    empty = np.flatnonzero(votes.answer_size == 0)
    answer = np.concatenate([votes.vote_answer, empty])
    choice = np.concatenate([cell_class[votes.vote_cell], np.full(len(empty), len(used))])
    weight = 1 / np.maximum(votes.answer_size[answer], 1)
    belief = dawid_skene(votes.answer_item[answer], annotator[answer], choice, weight)
    belief **= _independence(votes.item_raters)[:, None]
    belief /= belief.sum(axis=1, keepdims=True)
    return belief[votes.cell_item, cell_class], belief[:, -1] * _anyone_gave_none(votes)


def _by_keyword(votes: Votes, annotator: Ints) -> Floats:
    """Each cell's probability, where an annotator has one rate of finding and one of inventing.

    Keywords that nobody gave an image are taken to be rightly left out, so need no cells.
    """
    people, item, cell = int(annotator.max()) + 1, votes.answer_item, votes.vote_cell
    voter = annotator[votes.vote_answer]
    shared = votes.cell_raters > 1
    offered = len(np.unique(votes.cell_keyword)) * (votes.item_raters > 1)
    answered = total(annotator, offered[item], people)
    picked = total(voter, shared[cell], people)
    belief = np.where(votes.cell_votes > 1, votes.cell_votes, 0.5) / votes.cell_raters
    for _ in range(_MOST_ROUNDS):
        sure = belief * shared
        right = total(annotator, total(votes.cell_item, sure, votes.items)[item], people)
        hits = total(voter, sure[cell], people)
        finds = _rate(hits, right, _PRIOR_ACCURACY)
        invents = _rate(picked - hits, answered - right, 1 - _PRIOR_ACCURACY)
        silence = np.log((1 - finds) / (1 - invents))
        voice = np.log(finds / invents) - silence
        prior = (sure.sum() + 1) / (offered.sum() + 2)
        odds = (
            np.log(prior / (1 - prior))
            + total(item, silence[annotator], votes.items)[votes.cell_item]
            + total(cell, voice[voter], len(belief))
        )
        updated = expit(odds)
        change = np.abs(updated - belief) @ shared / (updated @ shared + 1)
        belief = updated
        if change < _SETTLED:
            break
    tempered: Floats = expit(odds * _independence(votes.cell_raters))
    return tempered


def _independence(raters: Ints) -> Floats:
    """What one answer is worth among so many. The models take errors to be independent, but an
    image that misleads one person misleads others. This lowers confidence and changes no winner."""
    return 1 / (1 + _ERROR_CORRELATION * (raters - 1))


def _rate(part: Floats, whole: Floats, prior: float) -> Floats:
    """Each annotator's rate, drawn towards the crowd's."""
    crowd = (part.sum() + 4 * prior) / (whole.sum() + 4)
    rate: Floats = (part + 4 * crowd) / (whole + 4)
    return rate


def _anyone_gave_none(votes: Votes) -> Flags:
    return total(votes.answer_item, votes.answer_size == 0, votes.items) > 0


def _likeliest(votes: Votes, confidence: Floats) -> Flags:
    """One cell of each item. A tie goes to the keyword that is listed first, or is commonest."""
    starts = np.flatnonzero(np.diff(votes.cell_item, prepend=-1))
    best = np.repeat(np.maximum.reduceat(confidence, starts), np.diff([*starts, len(confidence)]))
    tops = np.flatnonzero(confidence >= best * (1 - 1e-5))
    wins = np.zeros(len(confidence), dtype=bool)
    wins[tops[np.diff(votes.cell_item[tops], prepend=-1) > 0]] = True
    return wins


def _below_parents(votes: Votes, confidence: Floats) -> Floats:
    """No node of a hierarchy is surer than its parent, so a winner's ancestors win too."""
    parent = np.array(votes.lexicon.parents)[votes.cell_keyword]
    codes = votes.cell_item * votes.keyword_count + votes.cell_keyword
    above = np.searchsorted(codes, np.where(parent < 0, codes, codes - votes.cell_keyword + parent))
    while (confidence > confidence[above]).any():
        confidence = np.minimum(confidence, confidence[above])
    return confidence
