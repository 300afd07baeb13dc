"""What a report and a notebook both begin with."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from annograde._agree.result import AgreeResult
from annograde._score.result import ScoreResult
from annograde.core import Dataset, Problem

from .people import annotator_part
from .tables import MOST_ROWS, Table, table
from .verdict import verdict

_MOST_NOTES = 50


def summary_part(result: ScoreResult | AgreeResult, most_rows: int = MOST_ROWS) -> dict[str, Any]:
    """The dataset's name and size, the verdict, the notes, the kinds found and the annotators."""
    scored = isinstance(result, ScoreResult)
    agreement = result.agreement if isinstance(result, ScoreResult) else result
    dataset, folders = result.dataset, _local_folders(result.dataset)
    notes = dataset.notes if scored else agreement.summary["notes"]
    return {
        "name": dataset.name,
        "images": len(dataset.images),
        "regions": sum(not r.hidden for record in dataset.images for _, r in record.regions()),
        "verdict": verdict(result),
        "notes": [_without(folders, note) for note in notes[:_MOST_NOTES]],
        "notes_cut": len(notes[_MOST_NOTES:]),
        "kinds": _kinds(result) if isinstance(result, ScoreResult) else [],
        **annotator_part(agreement, most_rows),
        "problems": _failures(result.problems, folders),
    }


def _kinds(scores: ScoreResult) -> list[tuple[str, int, list[tuple[str, int]]]]:
    """Each kind with its count, and the two details that most of its findings share."""
    details: dict[str, Counter[str]] = {kind: Counter() for kind in scores.flagged_kinds}
    for finding in scores.found:
        if finding.flagged:
            details[finding.kind][finding.detail] += 1
    return [
        (kind, own.total(), [(detail, n) for detail, n in own.most_common(2) if n > 1])
        for kind, own in details.items()
    ]


def _failures(problems: Sequence[Problem], folders: Sequence[str]) -> Table | None:
    # The page is sent to others, so it leaves out the details, which may hold local paths.
    causes = list({(p.where, p.what.partition(":")[0].partition(" in ")[0]): 0 for p in problems})
    rows = [
        (Path(where).name if Path(where).is_absolute() else where, _without(folders, what))
        for where, what in causes[:MOST_ROWS]
    ]
    return table(pd.DataFrame(rows, columns=["where", "what"]), total=len(causes))


def _local_folders(dataset: Dataset) -> list[str]:
    """The folders that the annotations were read from, and those above them; longest first."""
    homes = {path.parent for path in dataset.files if path.is_absolute()}
    folders = {folder for home in homes for folder in (home, *home.parents) if folder.name}
    return sorted((f"{folder}{os.sep}" for folder in folders), key=len, reverse=True)


def _without(folders: Sequence[str], text: str) -> str:
    for folder in folders:
        text = text.replace(folder, "")
    return text
