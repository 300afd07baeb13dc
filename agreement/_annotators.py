"""The one table of annotators, across keywords and regions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from annograde.core import ImageResult

from ._frames import rows_as_table
from ._gold import REGION_FIGURES, SCORE_FIGURES, GoldTally, gold_figures, share_interval
from ._verdicts import Judgement, Ranked, by_standing, ranked, with_gold
from .keywords._study import KeywordStudy
from .regions._assignments import Assignments
from .regions._disputes import find_disputes
from .regions._marks import region_standings

_REGION_COLUMNS = (
    *("regions", "quality", "quality_low", "quality_high", "flagged_share", "peer"),
    *("region_agreement", "missed", "extra", "label_disputes"),
)
_JUDGED_COLUMNS = (
    *("verdict", "standing", "standing_low", "standing_high"),
    *("flagged_share_low", "flagged_share_high"),
)
_GOLD_COLUMNS = tuple(f"gold_{name}" for name in (*SCORE_FIGURES, *REGION_FIGURES))
# Under these scores on gold, work is weak however colleagues do. People can differ on a keyword.
_REGION_BAR, _KEYWORD_BAR = 0.75, 0.5


class _Drawings:
    """What one annotator drew."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.qualities: defaultdict[int, list[float]] = defaultdict(list)
        self.peers: list[float] = []
        self.overlap = 0.0


def annotator_table(
    results: Sequence[ImageResult],
    assignments: Assignments,
    study: KeywordStudy,
    gold: Mapping[str, GoldTally],
) -> pd.DataFrame:
    """A row for each annotator, worst first. `gold` has their regions against the right ones.

    `docs/agreement.md` explains the columns.
    """
    images = Counter(work.annotator for result in results for work in result.record.annotations)
    times: defaultdict[str, list[float]] = defaultdict(list)
    drawings: defaultdict[str, _Drawings] = defaultdict(_Drawings)
    for position, result in enumerate(results):
        for work in result.record.annotations:
            if work.seconds is not None:
                times[work.annotator].append(work.seconds)
        if result.regions:
            _add_regions(drawings, position, result)
            _add_comparisons(drawings, result, assignments)
    rows = [
        {
            "annotator": name,
            "images": images[name],
            "seconds": float(median(times[name])) if name in times else None,
            **dict(zip(_JUDGED_COLUMNS, (verdict, standing, low, high), strict=False)),
            **_region_figures(drawings[name]),
            **_gold_columns(name, gold, study.gold),
        }
        for name, standing, low, high, verdict in _ranked(images, results, assignments, study, gold)
    ]
    first = ("annotator", "images", "agreement", "seconds", *_REGION_COLUMNS)
    last = (*_JUDGED_COLUMNS, *(_GOLD_COLUMNS if gold or study.gold else ()))
    keywords = study.annotators.drop(columns="verdict", errors="ignore")
    table = rows_as_table(rows, first).merge(keywords, on="annotator", how="left")
    table["agreement"] = table.filter(like="_agreement").mean(axis=1).astype("Float64").round(6)
    return table.join(rows_as_table(rows, last))


def _ranked(
    names: Iterable[str],
    results: Sequence[ImageResult],
    assignments: Assignments,
    study: KeywordStudy,
    gold: Mapping[str, GoldTally],
) -> list[Ranked]:
    regions = by_standing(region_standings(results, assignments, study.expert))
    verdicts = study.annotators.set_index("annotator").get("verdict", pd.Series()).dropna()
    keywords = {str(n): Judgement(study.standings.get(str(n)), v) for n, v in verdicts.items()}
    return ranked(
        names,
        with_gold(regions, gold, _REGION_BAR),
        with_gold(keywords, study.gold, _KEYWORD_BAR),
        {study.expert: Judgement(verdict="expert")} if study.expert else {},
    )


def _gold_columns(name: str, *sides: Mapping[str, GoldTally]) -> dict[str, float]:
    regions, keywords = ([side[name]] if name in side else [] for side in sides)
    figures = gold_figures(regions, keywords) if regions or keywords else {}
    return {f"gold_{figure}": value for figure, value in figures.items()}


def _add_regions(drawings: defaultdict[str, _Drawings], position: int, result: ImageResult) -> None:
    for region in result.regions:
        if not region.region.hidden:
            drawn = drawings[region.annotation.annotator]
            drawn.counts["regions"] += 1
            drawn.counts["graded"] += region.grade is not None
            drawn.counts["flagged"] += region.flagged
            if region.quality is not None:
                drawn.qualities[position].append(region.quality)
            if "peer" in region.scores:
                drawn.peers.append(region.scores["peer"])


def _add_comparisons(
    drawings: defaultdict[str, _Drawings], result: ImageResult, assignments: Assignments
) -> None:
    """Add up each annotator's IoU with every other, over the objects that either drew."""
    everyone = assignments.drawing(result.record)
    if len(everyone) < 2:
        return
    for members in (found.members for found in assignments.objects(result)):
        shown = [r.region for r in members.values() if not r.region.hidden]
        if any(region.scorable for region in shown):
            for name in everyone:
                drawn = drawings[name]
                drawn.counts["chances"] += len(everyone) - 1 if name in members else len(members)
                if name in members:
                    drawn.overlap += members[name].scores.get("peer", 0.0) * (len(members) - 1)
    for name in everyone:
        drawings[name].counts["compared"] += 1
    for dispute in find_disputes(result, assignments):
        drawings[dispute.annotator].counts[dispute.kind] += not dispute.region.region.hidden


def _region_figures(drawn: _Drawings) -> dict[str, float]:
    counts = drawn.counts
    figures: dict[str, float] = {"regions": counts["regions"]}
    if drawn.qualities:
        figures |= _mean_quality(list(drawn.qualities.values()))
    if counts["graded"]:
        share = figures["flagged_share"] = counts["flagged"] / counts["graded"]
        low, high = share_interval(share, counts["graded"], len(drawn.qualities))
        figures |= {"flagged_share_low": low, "flagged_share_high": high}
    if drawn.peers:
        figures["peer"] = fmean(drawn.peers)
    if counts["chances"]:
        figures["region_agreement"] = drawn.overlap / counts["chances"]
    if counts["compared"]:
        figures |= {kind: counts[kind] for kind in ("missed", "extra")}
        figures["label_disputes"] = counts["label"]
    return figures


def _mean_quality(by_image: list[list[float]]) -> dict[str, float]:
    """The mean and its 95% interval. An image's regions err together, so images are the sample."""
    sums, sizes = np.array([(sum(found), len(found)) for found in by_image]).T
    mean, count = float(sums.sum() / sizes.sum()), len(by_image)
    if count < 2:
        return {"quality": mean}
    error = np.sqrt(count / (count - 1) * ((sums - mean * sizes) ** 2).sum()) / sizes.sum()
    reach = float(stdtrit(count - 1, 0.975) * error)
    return {
        "quality": mean,
        "quality_low": max(mean - reach, 0.0),
        "quality_high": min(mean + reach, 1.0),
    }
