"""`annograde.write_report`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from annograde._agree.result import AgreeResult
from annograde._export.thresholds import kept_by_threshold
from annograde._outputs.guard import Outputs, PathLike
from annograde._score.result import ScoreResult
from annograde.core import Problem, collector_paused, counted, written_whole

from .charts import cumulative, quality_histogram
from .gallery import gallery
from .verdict import agreement_sentences, region_sentences

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
# With the gallery's own bound, these keep the page under 10 MB whatever the input.
_MOST_ROWS = 100
_MOST_PLOTTED = 30
_MOST_CHARACTERS = 200
_LONGEST_LINK = 2000
_MOST_GROUPS = 4


@collector_paused()
def write_report(result: ScoreResult | AgreeResult, path: PathLike) -> None:
    """Write one self-contained HTML page of what `score` or `agree` found."""
    target = Outputs().report(path)
    if isinstance(result, ScoreResult):
        sentences = region_sentences(result) + agreement_sentences(result.agreement)
        content = _agreement_part(result.agreement) | _region_part(result)
    else:
        sentences, content = agreement_sentences(result), _agreement_part(result)
    page = _environment().get_template("page.html")
    html = page.render(sentences=sentences, problems=_table(_failures(result.problems)), **content)
    with written_whole(target) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")


def _region_part(scores: ScoreResult) -> dict[str, Any]:
    if scores.mean_quality is None:
        return {}
    regions = scores.regions.assign(flagged=[region.flagged for _, region in scores])
    labels = regions[regions["grade"].notna()].groupby("label", dropna=False)
    by_label = labels.agg(
        regions=("grade", "size"), quality=("quality", "mean"), flagged_share=("flagged", "mean")
    )
    return {
        "histogram": quality_histogram(region for _, region in scores),
        "cards": gallery(scores),
        "flagged": int(regions["flagged"].sum()),
        "labels": _table(by_label.sort_values("quality").reset_index()),
        "thresholds": _table(_kept(scores)),
    }


def _kept(scores: ScoreResult) -> pd.DataFrame:
    kept = pd.DataFrame(kept_by_threshold(scores.images, _THRESHOLDS))
    return kept.assign(
        images_share=kept["images"] / len(scores.images),
        regions_share=kept["regions"] / kept["objects"],
        alone_share=kept["alone"] / kept["objects"],
    )


def _agreement_part(agreement: AgreeResult) -> dict[str, Any]:
    people, images = agreement.annotators, agreement.per_image
    busiest = set(people.nlargest(_MOST_PLOTTED, "images")["annotator"])
    names = [name for name in people["annotator"] if name in busiest]
    paired = [name for name in names if name in agreement.matrix.index]
    consistency = agreement.methods.pivot(index="annotator", columns="method", values="consistency")
    groups = pd.Series(agreement.image_groups, dtype="string")
    commonest = groups.value_counts().index[:_MOST_GROUPS]

    def by_group(column: str) -> dict[str, pd.Series]:
        grouped = {name: images[column][groups.isin([name])] for name in commonest}
        return grouped or {"all images": images[column]}

    return {
        "images": len(images),
        "annotators": _table(people),
        "matrix": _table(agreement.matrix.loc[paired, paired]),
        "matrix_names": paired,
        "disputes": _table(agreement.disputes, _MOST_PLOTTED),
        "questions": _table(agreement.questions),
        "keywords": _table(agreement.keywords.dropna(subset="kappa_free"), _MOST_PLOTTED),
        "consistency": _table(consistency.reindex(names).dropna(how="all").reset_index()),
        "comparisons": _table(agreement.comparisons.dropna(subset="p")),
        "proposals": _table(agreement.proposals, _MOST_PLOTTED),
        "spellings": _table(agreement.spellings, _MOST_PLOTTED),
        "invalid_by_annotator": cumulative(
            {f"by {rule}": people.get(f"invalid_{rule}") for rule in ("majority", "expert")}
        ),
        "invalid_by_image": cumulative(by_group("invalid_share")),
        "free_by_image": cumulative(by_group("free_share") if images["free_share"].any() else {}),
        "accuracy_by_image": cumulative(by_group("accuracy_expert")),
    }


def _failures(problems: Sequence[Problem]) -> pd.DataFrame:
    # The page is sent to others, so it leaves out the details, which may hold local paths.
    causes = Counter((p.where, p.what.partition(":")[0].partition(" in ")[0]) for p in problems)
    return pd.DataFrame(list(causes), columns=["where", "what"])


def _table(frame: pd.DataFrame, most: int = _MOST_ROWS) -> dict[str, Any] | None:
    """The first rows, with None for an empty cell, and the columns that have anything."""
    shown = frame.head(most).dropna(axis=1, how="all")
    if shown.empty:
        return None
    rows = shown.astype(object).where(shown.notna(), None).to_dict("records")
    return {"rows": rows, "columns": list(shown.columns), "total": len(frame)}


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "counted": counted}
    environment.tests["web_address"] = _is_web_address
    return environment


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _is_web_address(link: str | None) -> bool:
    return bool(link and link.startswith(("http://", "https://")) and len(link) < _LONGEST_LINK)
