"""The report's part on quality: the histogram, the labels, and the thresholds."""

from typing import Any

import pandas as pd

from annograde._export.thresholds import kept_by_threshold
from annograde._score.result import ScoreResult

from .charts import quality_histogram
from .tables import table

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)


def region_part(scores: ScoreResult) -> dict[str, Any]:
    if scores.mean_quality is None:
        return {}
    regions = pd.DataFrame(
        [(r.region.label or "no label", r.worth, r.flagged) for _, r in scores if r.grade],
        columns=["label", "worth", "flagged"],
    )
    by_label = regions.groupby("label").agg(
        regions=("flagged", "size"), quality=("worth", "mean"), flagged_share=("flagged", "mean")
    )
    kept = pd.DataFrame(kept_by_threshold(scores.images, _THRESHOLDS))
    shares = {
        "images_share": kept["images"] / len(scores.images),
        "regions_share": kept["regions"] / kept["objects"],
        "alone_share": kept["alone"] / kept["objects"],
    }
    return {
        "histogram": quality_histogram(region for _, region in scores),
        "labels": table(by_label.sort_values("quality").reset_index()),
        "thresholds": table(kept.assign(**shares)),
        "objects": int(kept["objects"].max()),
    }
