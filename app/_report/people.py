"""The report's parts on annotators: their table, who agrees with whom, and over what."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from annograde._agree.result import AgreeResult
from annograde.agreement import Assignments, Dispute, find_disputes
from annograde.core import UNNAMED_ANNOTATOR, ImageResult

from .tables import Table, table
from .words import listed

MOST_PLOTTED = 30
_MOST_DISPUTES = 100
_WORDING = {"missed": "Left out by", "extra": "Drawn only by", "label": "Labelled otherwise by"}


def annotator_part(agreement: AgreeResult, most_rows: int) -> dict[str, Table | None]:
    """In the result's own order. A source that names nobody has none, unless there is gold."""
    people, part = agreement.annotators, {}
    if list(people["annotator"]) != [UNNAMED_ANNOTATOR] or agreement.gold:
        drawn = people["regions"].any()
        part["annotators"] = table(people if drawn else people.drop(columns="regions"), most_rows)
    if agreement.gold:
        judged = people.assign(keyword_accuracy=1 - people.get("invalid_expert", math.nan))
        part["on_gold"] = table(judged[judged["gold_images"].notna()], most_rows)
    return part


def busiest(people: pd.DataFrame) -> list[str]:
    """The names of as many as a plot holds, in the table's order."""
    chosen = set(people.nlargest(MOST_PLOTTED, "images")["annotator"])
    return [name for name in people["annotator"] if name in chosen]


def agreement_part(agreement: AgreeResult) -> dict[str, Any]:
    people = agreement.annotators
    names = busiest(people[people["annotator"].isin(agreement.matrix.index)])
    disputes = pd.DataFrame(_disputed_objects(agreement.compared))
    if len(disputes):
        disputes = disputes.sort_values("dissent", ascending=False, kind="stable")
    return {
        "matrix": table(agreement.matrix.loc[names, names]),
        "matrix_names": names,
        "disputes": table(disputes, _MOST_DISPUTES),
    }


def _disputed_objects(images: Sequence[ImageResult]) -> Iterator[dict[str, Any]]:
    """A row for each object and way of differing over it, however many people differ."""
    assignments = Assignments(images)
    for image in images:
        by_object: defaultdict[tuple[int, str], list[Dispute]] = defaultdict(list)
        for dispute in find_disputes(image, assignments):
            if not dispute.region.region.hidden:
                by_object[dispute.region.object_index, dispute.kind].append(dispute)
        for first, *others in by_object.values():
            names = [dispute.annotator for dispute in (first, *others)]
            yield {
                "image": image.record.name,
                "label": first.other_label or first.region.region.label,
                "region": first.region.region.id,
                "detail": first.detail,
                "who": f"{_WORDING[first.kind]} {listed(names)}",
                "dissent": len(names) / max(first.allies + first.opponents, len(names)),
            }
