"""The report's part on keywords."""

from typing import Any

import pandas as pd

from annograde._agree.result import AgreeResult

from .charts import cumulative
from .people import MOST_PLOTTED, busiest
from .tables import table
from .verdict import question_names
from .words import TERMS

_MOST_GROUPS = 4
_MOST_QUESTIONS = 50
_MOST_KEYWORDS = 500


def keyword_part(agreement: AgreeResult) -> dict[str, Any]:
    if agreement.questions.empty:
        return {}
    questions = agreement.questions
    return {
        "questions": table(questions.assign(method=questions["method"].replace(TERMS))),
        "comparisons": table(_in_words(agreement.comparisons)),
        "proposals": table(agreement.proposals),
        "spellings": table(agreement.spellings),
        **_by_keyword(agreement),
        **_consistency(agreement),
        **_distributions(agreement),
    }


def _by_keyword(agreement: AgreeResult) -> dict[str, Any]:
    """A plot for each question, so that one with many keywords crowds out no other."""
    names = question_names(agreement.questions)
    questions = [
        (names[key], rows.dropna(subset="kappa_free"), len(rows))
        for key, rows in agreement.keywords.groupby(["question", "method"], sort=False)
    ]
    plotted = [question for question in questions if len(question[1])][:_MOST_QUESTIONS]
    each = min(MOST_PLOTTED, _MOST_KEYWORDS // max(len(plotted), 1))
    return {"keywords": [(name, table(rows, each, total=n)) for name, rows, n in plotted]}


def _consistency(agreement: AgreeResult) -> dict[str, Any]:
    by_method = agreement.methods.pivot(index="annotator", columns="method", values="consistency")
    measured = by_method.dropna(how="all")
    people = agreement.annotators
    names = busiest(people[people["annotator"].isin(measured.index)])
    return {"consistency": table(measured.reindex(names).reset_index(), total=len(measured))}


def _distributions(agreement: AgreeResult) -> dict[str, Any]:
    people, images = agreement.annotators, agreement.per_image
    groups = pd.Series(agreement.image_groups, dtype="string")
    largest = groups.value_counts().index[:_MOST_GROUPS]

    def by_group(column: str) -> dict[str, pd.Series]:
        grouped = {name: images[column][groups.isin([name])] for name in largest}
        return grouped or {"all images": images[column]}

    return {
        "groups_plotted": len(largest),
        "groups": groups.nunique(),
        "invalid_by_annotator": cumulative(
            {TERMS[rule]: people.get(f"invalid_{rule}") for rule in ("majority", "expert")}
        ),
        "invalid_by_image": cumulative(by_group("invalid_share")),
        "free_by_image": cumulative(by_group("free_share") if images["free_share"].any() else {}),
        "accuracy_by_image": cumulative(by_group("accuracy_expert")),
    }


def _in_words(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Groups keep their names, which are the user's."""
    ours = comparisons["between"] != "groups"
    sides = {
        side: comparisons[side].mask(ours, comparisons[side].replace(TERMS))
        for side in ("first", "second")
    }
    return comparisons.assign(measure=comparisons["measure"].replace(TERMS), **sides)
