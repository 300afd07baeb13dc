"""Results as a notebook shows them: a fragment of HTML with no script."""

from collections import Counter
from typing import TYPE_CHECKING

import pandas as pd

from .cards import cards, flagged_facets
from .rendering import rendered
from .summary import summary_part
from .tables import table
from .words import TERMS

if TYPE_CHECKING:
    from annograde._agree.result import AgreeResult
    from annograde._export.result import ExportResult
    from annograde._score.result import ScoreResult

_CARDS = 8
_ROWS = 10


def of_scores(scores: ScoreResult) -> str:
    """The summary, and the likeliest findings of each kind by turns."""
    flagged, seen, turns = flagged_facets(scores), Counter[str](), {}
    for position, facets in flagged.items():
        turns[position] = seen[facets.kind]
        seen[facets.kind] += 1
    shown = sorted(sorted(turns, key=turns.__getitem__)[:_CARDS])
    content = summary_part(scores, _ROWS)
    return rendered("notebook.html", **content, cards=cards(scores, shown), flagged=len(flagged))


def of_agreement(agreement: AgreeResult) -> str:
    """The summary, with the questions and the worst annotators."""
    questions = agreement.questions.replace({"method": TERMS})
    content = summary_part(agreement, _ROWS)
    return rendered("notebook.html", **content, questions=table(questions, _ROWS))


def of_export(export: ExportResult) -> str:
    """The summary, why things were left out, and the labels that lost most."""
    reasons = Counter(
        ("images" if left.region_id is None else "regions", left.reason) for left in export.excluded
    )
    rows = [(count, *reason) for reason, count in reasons.most_common()]
    return rendered(
        "notebook.html",
        verdict=[[export.summary()]],
        notes=export.notes,
        problems=table(pd.DataFrame({"where": [p.where for p in export.problems]})),
        reasons=table(pd.DataFrame(rows, columns=["count", "what", "reason"]), _ROWS),
        labels=table(export.by_label.sort_values("lost", ascending=False, kind="stable"), _ROWS),
    )
