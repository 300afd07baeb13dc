"""The tables that have a row for each question or keyword."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annograde.core import counted, keyword_text

from .._arrays import Ints, total
from .._frames import rows_as_table, stacked
from ._coefficients import COEFFICIENTS, keyword_coefficients, question_coefficients
from ._consensus import Consensus
from ._expert import Expert
from ._spammers import FEWEST_IMAGES
from ._spelling import folded, likely_misspellings
from ._votes import Votes

_INTERVALS = tuple(f"{name}_{end}" for name in COEFFICIENTS for end in ("low", "high"))
# Krippendorff's thresholds for relying on data, and for drawing tentative conclusions.
_RELIABLE, _TENTATIVE = 0.8, 0.667
_FEW_DOUBLED = 0.2


def question_table(
    decided: Sequence[tuple[Votes, Consensus]], experts: Sequence[Expert], image_rank: Ints
) -> pd.DataFrame:
    rows = []
    for (votes, consensus), expert in zip(decided, experts, strict=True):
        figures = question_coefficients(votes, image_rank)
        rows.append(
            {
                "question": votes.question,
                "method": votes.lexicon.method,
                "kind": "single" if votes.single_choice else "multiple",
                "images": votes.items,
                "shared_images": int((votes.item_raters > 1).sum()),
                "answers": votes.answers,
                "keywords": int(np.count_nonzero(_counts(votes))),
                **figures,
                "verdict": _verdicts(figures).item(),
                "consensus_accuracy": _accuracy(votes, consensus, expert),
                "note": _question_note(votes, figures["alpha"]),
            }
        )
    names = ("question", "method", "kind", "images", "shared_images", "answers", "keywords")
    ends = ("verdict", "consensus_accuracy", "note")
    return rows_as_table(rows, (*names, *COEFFICIENTS, *_INTERVALS, *ends))


def keyword_table(questions: Sequence[Votes], image_rank: Ints) -> pd.DataFrame:
    parts = []
    for votes in questions:
        counts = _counts(votes)
        figures = keyword_coefficients(votes, image_rank)
        why = {
            "nobody chose it": counts == 0,
            "given only where there was one annotator": np.isnan(figures["kappa_free"]),
            "everybody always chose it": np.isnan(figures["alpha"]),
        }
        columns = {
            "keyword": _names(votes),
            "count": counts,
            **figures,
            "verdict": _verdicts(figures),
            "note": np.array([*why, None])[np.select(list(why.values()), range(len(why)), -1)],
        }
        order = np.argsort(-counts, kind="stable")
        order = order[(counts[order] > 0) | (order < votes.lexicon.declared_count)]
        listed = {name: cells[order] for name, cells in columns.items()}
        parts.append({**listed, "question": votes.question, "method": votes.lexicon.method})
    names = ("question", "keyword", "count", "prevalence", *COEFFICIENTS)
    return stacked(parts, (*names, "method", *_INTERVALS, "verdict", "note"))


def consensus_table(
    decided: Sequence[tuple[Votes, Consensus]], images: Sequence[str]
) -> pd.DataFrame:
    """By question, then image."""
    names = np.array(images, dtype=object)
    parts = []
    for votes, consensus in decided:
        wins = consensus.wins
        parts.append(
            {
                "image": names[votes.item_image[votes.cell_item[wins]]],
                "question": votes.question,
                "keyword": _names(votes)[votes.cell_keyword[wins]],
                "confidence": consensus.confidence[wins],
            }
        )
    table = stacked(parts, ("image", "question", "keyword", "confidence"))
    if len({votes.question for votes, _ in decided}) < len(decided):
        table = table.drop_duplicates(["image", "question", "keyword"], ignore_index=True)
    return table


def proposal_table(questions: Sequence[Votes]) -> pd.DataFrame:
    typed = [votes for votes in questions if votes.lexicon.method == "free"]
    listed = _listed(questions) if typed else set()
    parts = []
    for votes in typed:
        names, counts, base = _names(votes), _counts(votes), votes.keyword_count
        uses = pd.unique(votes.answer_annotator[votes.vote_answer] * base + votes.vote_keyword)
        people = np.bincount(uses % max(base, 1), minlength=base)
        common = [k for k in np.argsort(-counts, kind="stable") if people[k] > 1]
        new = np.array([k for k in common if folded(names[k]) not in listed], dtype=np.int64)
        parts.append(
            {
                "question": votes.question,
                "keyword": names[new],
                "count": counts[new],
                "annotators": people[new],
                "images": np.bincount(votes.cell_keyword, minlength=base)[new],
            }
        )
    return stacked(parts, ("question", "keyword", "count", "annotators", "images"))


def spelling_table(questions: Sequence[Votes]) -> pd.DataFrame:
    """Among typed keywords; and among others that nothing declares, where one is much rarer."""
    counts: Counter[str] = Counter()
    typed: set[str] = set()
    known = {name for votes in questions for name in votes.lexicon.declared_names}
    for votes in questions:
        names = [keyword[-1] for keyword in votes.lexicon.keywords]
        for name, count in zip(names, _counts(votes).tolist(), strict=False):
            counts[name] += count
        typed.update(names if votes.lexicon.method == "free" else ())
    rows = [
        {"variant": variant, "keyword": to, "variant_count": counts[variant], "count": counts[to]}
        for variant, to in likely_misspellings(+counts, known).items()
        if (variant in typed or 2 * counts[variant] <= counts[to]) and folded(variant) != folded(to)
    ]
    return rows_as_table(rows, ("variant", "keyword", "variant_count", "count"))


def _listed(questions: Sequence[Votes]) -> set[str]:
    picked = (k[-1] for v in questions if v.lexicon.method != "free" for k in v.lexicon.keywords)
    declared = (name for votes in questions for name in votes.lexicon.declared_names)
    return set(map(folded, [*picked, *declared]))


def _counts(votes: Votes) -> Ints:
    return np.bincount(votes.vote_keyword, minlength=votes.keyword_count)


def _names(votes: Votes) -> NDArray[Any]:
    keywords = votes.lexicon.keywords[: votes.keyword_count]
    return np.array([keyword_text(keyword) for keyword in keywords], dtype=object)


def _verdicts(figures: dict[str, Any]) -> NDArray[Any]:
    """By alpha, and "uncertain" where too few images bear it out."""
    alpha = np.atleast_1d(figures["alpha"])
    few = np.atleast_1d(figures["support"]) < FEWEST_IMAGES
    tests = [np.isnan(alpha), few, alpha >= _RELIABLE, alpha >= _TENTATIVE]
    words = np.array([None, "uncertain", "reliable", "tentative", "unreliable"])
    return np.asarray(words[np.select(tests, range(len(tests)), len(tests))])


def _accuracy(votes: Votes, consensus: Consensus, expert: Expert) -> float | None:
    """The share of the expert's images on which the consensus is exactly the expert's answer."""
    if not expert.item_judged.any():
        return None
    won = total(votes.cell_item, consensus.wins, votes.items)
    right = total(votes.cell_item, consensus.wins & expert.cell_valid, votes.items)
    return float(((won == right) & (right == expert.item_size))[expert.item_judged].mean())


def _question_note(votes: Votes, alpha: float) -> str | None:
    if (votes.item_raters < 2).all():
        return "no image has two annotators"
    if np.isnan(alpha):
        return "all shared answers are the same, so agreement cannot be told from chance"
    doubled = int((votes.answer_size > 1).sum())
    several = f"{counted(doubled, 'answer')} with several choices"
    if doubled and votes.single_choice:
        return (
            f"{several}: shared out in the consensus, and left out of the question's coefficients"
        )
    if 0 < doubled <= _FEW_DOUBLED * votes.answers and votes.lexicon.method == "vocabulary":
        return f"{several}, so it is not taken for a single choice: coefficients are by keyword"
    return None
