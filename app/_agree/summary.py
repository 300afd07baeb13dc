"""`summary.json`, and the other files of `agree --out`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
import pandas as pd

from annograde._outputs.tables import write_table
from annograde.core import AGREEMENT_FIELDS, counted, written_whole

if TYPE_CHECKING:
    from .result import AgreeResult

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"
TABLE_FILES = {
    "annotators.csv": "annotators",
    "images.csv": "per_image",
    "keywords.csv": "keywords",
    "consensus.csv": "consensus",
    "annotator_pairs.csv": "pairs",
    "proposals.csv": "proposals",
    "spellings.csv": "spellings",
    "disputes.csv": "disputes",
}
"""Each file, with the attribute of `AgreeResult` that it holds."""

_LONG_TAIL = 200


def summarised(result: AgreeResult) -> dict[str, Any]:
    """Plain values only. The three coefficients stand at the top for one single-choice question."""
    questions = _records(result.questions)
    only = questions[0] if len(questions) == 1 and questions[0]["kind"] == "single" else {}
    people, images = result.annotators, result.per_image
    methods = result.methods.groupby("method", sort=False)["consistency"]
    return {
        "format_version": FORMAT_VERSION,
        "images": len(images),
        "shared_images": int((images["annotators"] > 1).sum()),
        "annotators": len(people),
        **{name: only.get(name) for name in ("kappa_free", "kappa_fleiss", "alpha")},
        **{name: _mean(people.get(name)) for name in _ANNOTATOR_MEANS},
        **{name: _mean(images[name]) for name in _IMAGE_MEANS},
        "consistency_by_method": {method: _mean(values) for method, values in methods},
        "spammers": sorted(people["annotator"][people["verdict"].isin(["spammer"])]),
        "disputes": {str(k): int(n) for k, n in result.disputes["kind"].value_counts().items()},
        "questions": questions,
        "group_by": result.group_by,
        "groups": _records(result.groups),
        "comparisons": _records(result.comparisons),
        "notes": [*result.dataset.notes, *_notes(images, questions)],
        "weak": people["annotator"][people["verdict"].isin(["weak"])].tolist(),
        "gold": result.gold,
    }


_ANNOTATOR_MEANS = ("consistency", "invalid_majority", "invalid_expert")
_IMAGE_MEANS = (*AGREEMENT_FIELDS, "free_share", "accuracy_expert", "accuracy_majority")


def write_results(result: AgreeResult, folder: Path) -> None:
    """Write every file, even one with no rows, so that none is left from an earlier run."""
    summary = orjson.dumps(result.summary, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    tables = {name: getattr(result, attribute) for name, attribute in TABLE_FILES.items()}
    # The tables are known as ours by the summary beside them, so it comes first.
    with written_whole(folder / SUMMARY_FILE) as draft:
        draft.write_bytes(summary)
    for name, table in tables.items():
        write_table(table, folder / name)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): cell for name, cell in row.items()} for row in table.to_dict("records")]


def _mean(values: pd.Series | None) -> float | None:
    return None if values is None or values.isna().all() else round(float(values.mean()), 6)


def _notes(images: pd.DataFrame, questions: list[dict[str, Any]]) -> list[str]:
    notes = []
    if images["agreement"].isna().all():
        notes.append("no image was annotated by two people, so there is no agreement to measure")
    else:
        notes += (f"{row['question']}: {row['note']}" for row in questions if row["note"])
    notes += (
        f"{row['question']} has {counted(row['keywords'], 'different keyword')}; if they were "
        f"typed, say so with --free-text {row['question']}"
        for row in questions
        if row["method"] == "vocabulary" and row["keywords"] > _LONG_TAIL
    )
    return notes
