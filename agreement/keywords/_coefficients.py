"""Free-marginal kappa, Fleiss's kappa, Krippendorff's alpha and positive agreement.

Each keyword is a yes/no question. Every coefficient is a function of a few sums over items, so a
question's own coefficients come from adding up its keywords' terms. With one choice an answer,
that is exactly the usual coefficient over all the categories.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .._arrays import Floats, Ints, share, total
from ._votes import Votes

COEFFICIENTS = ("kappa_free", "kappa_fleiss", "alpha", "positive_agreement")

_FOLDS = 50
_FEWEST_ITEMS = 3
_TINY = 1e-12

Figures = dict[str, Floats]


@dataclass(frozen=True, slots=True)
class _Sums:
    """Rows of sums over items: `keywords` has a column for each keyword, `items` just one."""

    keywords: Floats
    items: Floats

    def __sub__(self, other: _Sums) -> _Sums:
        return _Sums(self.keywords - other.keywords, self.items - other.items)


def keyword_coefficients(votes: Votes, image_rank: Ints) -> Figures:
    """For each keyword: `prevalence`, and each coefficient with its `_low` and `_high`.

    A keyword that nobody gave to an image with two annotators has no coefficients: they would
    only say that people agree on its absence.
    """
    shared = total(votes.cell_keyword, votes.cell_raters > 1, votes.keyword_count)
    figures = _with_intervals(votes, image_rank, _per_keyword, shared)
    given = total(votes.cell_keyword, votes.cell_votes / votes.cell_raters, votes.keyword_count)
    found = {name: np.where(shared > 0, values, np.nan) for name, values in figures.items()}
    return {"prevalence": given / votes.items} | found


def question_coefficients(votes: Votes, image_rank: Ints) -> dict[str, float]:
    """Over all categories for a single choice, and otherwise pooled over the keywords in use."""
    categories = None
    if votes.single_choice:
        votes = votes.as_categories()
        categories = votes.keyword_count
    shared = np.array([np.count_nonzero(votes.item_raters > 1)], dtype=np.float64)
    figures = _with_intervals(votes, image_rank, lambda sums: _pooled(sums, categories), shared)
    found = {name: float(values[0]) for name, values in figures.items()}
    if votes.lexicon.method == "free":
        # Chance is one in so many categories, and typed keywords have no such number.
        found |= {name: np.nan for name in found if name.startswith("kappa_free")}
    return found


def _terms(sums: _Sums) -> Floats:
    """For each keyword, four pairs of rows: each coefficient's observed and expected term."""
    split, given, weighted_split, yes, yes_yes, yes_any = sums.keywords
    rated, shared, ratings = sums.items
    observed = share(split, shared)
    prevalence = share(given, rated)
    return np.array(
        [
            [observed, np.where(yes > 0.5, 0.5, 0.0)],
            [observed, 2 * prevalence * (1 - prevalence)],
            [weighted_split, share(2 * yes * (ratings - yes), ratings - 1)],
            [yes_any - yes_yes, yes_any],
        ]
    )


def _coefficients(terms: Floats) -> Floats:
    return 1 - share(terms[:, 0], np.where(terms[:, 1] > _TINY, terms[:, 1], 0))


def _per_keyword(sums: _Sums) -> Floats:
    return _coefficients(_terms(sums))


def _pooled(sums: _Sums, categories: int | None) -> Floats:
    terms = _terms(sums).sum(axis=2, keepdims=True)
    if categories is not None:
        # A disagreement between two categories was counted once under each.
        terms[0, 1] = 2 * (1 - 1 / categories)
    found = _coefficients(terms)
    # Where every answer is the same, nothing shows that the annotators can tell images apart.
    return np.where(np.isnan(found[2]), np.nan, found)


def _with_intervals(
    votes: Votes, image_rank: Ints, statistic: Callable[[_Sums], Floats], support: Floats
) -> Figures:
    """A statistic with its 95% jackknife interval, leaving out each fold of images in turn.

    `support` is the number of images that each value rests on. Too few, or no variation among
    them, gives no interval rather than a falsely narrow one.
    """
    shared = votes.item_raters > 1
    order = np.lexsort((image_rank[votes.item_image], ~shared))
    folds = int(np.clip(shared.sum(), 1, _FOLDS))
    item_fold = np.argsort(order) % folds
    c, n = votes.cell_votes, votes.cell_raters
    split = 2 * c * (n - c) / np.maximum(n - 1, 1)
    cells = np.array([split / n, c / n, split, c * (n > 1), c * (c - 1), c * (n - 1)])
    items = np.array([votes.item_raters > 0, shared, votes.item_raters * shared], dtype=np.float64)
    cell_fold = item_fold[votes.cell_item]

    def sums(these_cells: Ints | slice, these_items: Ints | slice) -> _Sums:
        keyword = votes.cell_keyword[these_cells]
        by_keyword = [total(keyword, row[these_cells], votes.keyword_count) for row in cells]
        return _Sums(np.array(by_keyword), items[:, these_items].sum(axis=1, keepdims=True))

    whole = sums(slice(None), slice(None))
    value = statistic(whole)
    shift, squares = np.zeros_like(value), np.zeros_like(value)
    for fold in range(folds):
        part = sums(np.flatnonzero(cell_fold == fold), np.flatnonzero(item_fold == fold))
        change = statistic(whole - part) - value
        shift += change
        squares += change**2
    variance = (folds - 1) / folds * (squares - shift**2 / folds)
    usable = (variance > _TINY) & (support >= _FEWEST_ITEMS)
    quantiles = stdtrit(np.arange(1, _FOLDS), 0.975)
    quantile = quantiles[np.clip(support, 2, max(folds, 2)).astype(int) - 2]
    margin = quantile * np.sqrt(np.where(usable, variance, np.nan))
    figures = {"support": support}
    for name, middle, reach in zip(COEFFICIENTS, value, margin, strict=True):
        least = 0.0 if name == "positive_agreement" else -1.0
        figures[name] = middle
        figures[f"{name}_low"] = np.maximum(middle - reach, np.minimum(least, middle))
        figures[f"{name}_high"] = np.minimum(middle + reach, 1.0)
    return figures
