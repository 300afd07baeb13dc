"""What `annograde.evaluate` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from annograde.core import GRADES, Problem
from annograde.scorers import FIT

from .ranking import Estimate, rank_correlations, spearman_within, worst_found

CAREFUL_IOU = 0.9
"""A region that overlaps its truth by more than this counts as careful."""

_IOU_ESTIMATES = ("quality", FIT, "peer")
_FEWEST_REGIONS = 3
_COLUMNS = {
    "scorer": "string",
    "label": "string",
    "regions": "Int64",
    "objects": "Int64",
    **dict.fromkeys(("spearman", "spearman_low", "spearman_high"), "Float64"),
    **dict.fromkeys(("kendall", "kendall_low", "kendall_high"), "Float64"),
    "within_object": "Float64",
    "worst_fifth": "Int64",
    "worst_found": "Float64",
    "iou_error": "Float64",
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """How each scorer compares with the truth. A figure that the data do not define is `pd.NA`.

    `regions` has a row for each paired region: the columns of `score`, then `object` (a number
    for its truth), `truth_id`, `true_iou`, `true_distance` and `true_score`. `unpaired` counts
    the regions of paired images that have no truth. `docs/evaluate.md` explains every column.
    """

    regions: pd.DataFrame
    scorers: tuple[str, ...]
    unpaired: int = 0
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Evaluation(regions={len(self.regions)}, scorers={self.scorers})"

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each scorer that scored any region. Its `label` is empty."""
        return self._table([(None, self.regions)])

    @cached_property
    def per_label(self) -> pd.DataFrame:
        """A row for each label and scorer."""
        return self._table(list(self.regions.groupby("label")))

    @cached_property
    def grades(self) -> pd.DataFrame:
        """A row for each grade: its regions, their mean true IoU, and how many are careful."""
        rows = [
            (grade, len(true), true.mean(), int((true > CAREFUL_IOU).sum()))
            for grade in GRADES
            if "grade" in self.regions
            and len(true := self.regions["true_iou"][self.regions["grade"] == grade])
        ]
        return pd.DataFrame(rows, columns=["grade", "regions", "true_iou", "careful"])

    def _table(self, groups: list[tuple[Any, pd.DataFrame]]) -> pd.DataFrame:
        rows = [
            (scorer, label, *_figures(scorer, regions[regions[scorer].notna()]))
            for label, regions in groups
            for scorer in self.scorers
            if regions[scorer].notna().any()
        ]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _figures(scorer: str, regions: pd.DataFrame) -> tuple[float, ...]:
    scores, truth, true_iou = regions[[scorer, "true_score", "true_iou"]].to_numpy(float).T
    objects = regions["object"].to_numpy()
    spearman = kendall = Estimate(math.nan)
    if len(regions) >= _FEWEST_REGIONS:
        spearman, kendall = rank_correlations(scores, truth, objects)
    fifth = math.ceil(len(regions) / 5)
    return (
        len(regions),
        len(set(objects)),
        *spearman,
        *kendall,
        spearman_within(scores, truth, objects),
        fifth,
        worst_found(scores, truth, fifth),
        abs(scores - true_iou).mean() if scorer in _IOU_ESTIMATES else math.nan,
    )
