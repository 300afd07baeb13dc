"""How far each two annotators agree on keywords."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._arrays import Floats, Ints, share
from ._votes import Votes


def keyword_pairs(questions: Sequence[Votes], people: Ints, count: int) -> tuple[Floats, Floats]:
    """For each two of `people`, among `count` annotators: the F1 of their keywords over the
    questions and images that both answered, and the number of those images."""
    row = np.full(count, -1)
    row[people] = np.arange(len(people))

    def matrix(annotators: Ints, columns: Ints, values: ArrayLike = 1.0) -> sparse.csr_array:
        rows = row[annotators]
        kept = rows >= 0
        data = np.broadcast_to(np.asarray(values, dtype=np.float64), rows.shape)[kept]
        shape = (len(people), columns.max(initial=0) + 1)
        return sparse.csr_array((data, (rows[kept], columns[kept])), shape=shape)

    both, sizes = np.zeros((2, len(people), len(people)))
    for votes in questions:
        gave = matrix(votes.answer_annotator[votes.vote_answer], votes.vote_cell)
        answered = matrix(votes.answer_annotator, votes.answer_item)
        both += (gave @ gave.T).toarray()
        given = matrix(votes.answer_annotator, votes.answer_item, votes.answer_size)
        sizes += (given @ answered.T).toarray()
    saw = matrix(
        np.concatenate([votes.answer_annotator for votes in questions]),
        np.concatenate([votes.item_image[votes.answer_item] for votes in questions]),
    ).sign()
    return share(2 * both, sizes + sizes.T), (saw @ saw.T).toarray()
