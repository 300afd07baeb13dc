"""Annotators whose answers do not depend on the image."""

from collections.abc import Sequence

import numpy as np

from .._arrays import Floats, Ints, mean, share, total
from ._votes import Votes

FEWEST_IMAGES = 10
# Of `skill`. A spammer's is within luck of 0, and surely below the last.
_ALWAYS_SPAM, _SPAM, _NEVER_SPAM = 0.1, 0.25, 0.5
_SURE, _VERY_SURE = 2.0, 3.0
"""Standard errors."""
_PASSES = 3


def spam_verdicts(questions: Sequence[Votes], images: Floats) -> tuple[Floats, list[str]]:
    """Each annotator's `skill`, and the verdict "ok", "spammer" or "uncertain".

    An answer's gain is how much more its keywords are given to this image by others than to any
    image. It averages 0 for one who answers at random, always alike, or ticks everything. `skill`
    is an annotator's mean gain as a share of that of their colleagues on the same images. Others
    count by their own gain, so a crowd of spammers cannot hide the rest.

    `images` is how many images each annotator shares with somebody.
    """
    count = len(images)
    who = np.concatenate([votes.answer_annotator for votes in questions])
    weight = np.ones(count)
    for _ in range(_PASSES):
        gains = np.concatenate([_gains(votes, weight) for votes in questions])
        gain = mean(who, gains, count)
        useful = np.maximum(np.nan_to_num(gain), 0) * images / (images + FEWEST_IMAGES)
        weight = useful + 0.05 * useful.max() + 1e-9
    known = np.nan_to_num(gain)
    theirs = np.concatenate([_others_mean(votes, known, weight) for votes in questions])
    usual = mean(who, theirs, count)

    # A few answers can agree by luck, so everybody's spread counts as ten more of one's own.
    answers = total(who, ~np.isnan(gains), count)
    squares = total(who, np.nan_to_num(gains - gain[who]) ** 2, count)
    spread = squares.sum() / max(answers.sum(), 1)
    error = np.sqrt(share(squares + FEWEST_IMAGES * spread, (answers + FEWEST_IMAGES) * answers))
    enough = (images >= FEWEST_IMAGES) & (usual > _VERY_SURE * error + 1e-9)
    luck = np.clip(_SURE * share(np.sqrt(squares), answers), _ALWAYS_SPAM * usual, _SPAM * usual)
    spammer = enough & (gain < luck) & (gain + _SURE * error < _NEVER_SPAM * usual)
    fine = (images >= FEWEST_IMAGES) & (gain >= _SPAM * usual) & (gain > _VERY_SURE * error + 1e-9)
    verdicts = np.select([spammer, fine], ["spammer", "ok"], "uncertain")
    return np.where(enough, share(gain, usual), np.nan), verdicts.tolist()


def _gains(votes: Votes, weight: Floats) -> Floats:
    own = weight[votes.answer_annotator]
    others = (total(votes.answer_item, own, votes.items)[votes.answer_item] - own)[
        votes.vote_answer
    ]
    own_vote = own[votes.vote_answer]
    for_cell = total(votes.vote_cell, own_vote, len(votes.cell_item))
    here = share(for_cell[votes.vote_cell] - own_vote, others)

    # How often everyone but this annotator gives the keyword, on images that are shared.
    shared, keyword = votes.answer_shared, votes.vote_keyword
    cast = own_vote * shared[votes.vote_answer]
    voter = votes.answer_annotator[votes.vote_answer]
    by_all = total(keyword, cast, votes.keyword_count)[keyword]
    by_self = _totals_by(voter * votes.keyword_count + keyword, cast)
    answered = total(votes.answer_annotator, own * shared, len(weight))
    anywhere = share(by_all - by_self, answered.sum() - answered[voter])
    gains = total(votes.vote_answer, np.nan_to_num(here - anywhere), votes.answers)
    return np.where(shared, gains, np.nan)


def _totals_by(codes: Ints, values: Floats) -> Floats:
    """For each entry, the sum of the values of all entries with its code."""
    if codes.max(initial=0) > 4 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    return total(codes, values, 0)[codes]


def _others_mean(votes: Votes, gain: Floats, weight: Floats) -> Floats:
    """For each answer, the weighted mean gain of the others who answered its item."""
    own = weight[votes.answer_annotator]
    part, whole = (
        total(votes.answer_item, values, votes.items)[votes.answer_item] - values
        for values in (own * gain[votes.answer_annotator], own)
    )
    return np.where(votes.answer_shared, share(part, whole), np.nan)
