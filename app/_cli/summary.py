"""What `score` prints of its result."""

from collections import Counter
from typing import TYPE_CHECKING

import annograde
from annograde.core import GRADES, KINDS, counted

from .annotators import show_annotators
from .console import say, table

if TYPE_CHECKING:
    from annograde.core import Finding

_MOST_ROWS = 10


def summarise(result: annograde.ScoreResult) -> None:
    """Print what to do, by kind of finding; then the likeliest errors, and the totals."""
    flagged = [finding for finding in result.found if finding.flagged]
    regions = [region for _, region in result]
    scored = sum(region.scored for region in regions)
    images = counted(len(result.images), "image")
    if result.has_only_keywords:
        say(f"Read the keywords of {images}.")
    else:
        say(f"Scored {scored:,} of {counted(len(regions), 'region')} in {images}.")
    _say_dataset_findings(result, [f for f in flagged if f.image is None])
    table(
        "Flagged",
        ("findings", "kind", "commonest", "what to do"),
        (
            (count, kind, _commonest_detail(flagged, kind), KINDS[kind].advice)
            for kind, count in result.flagged_kinds.items()
            if KINDS[kind].about != "dataset"
        ),
    )
    _say_likeliest(result, [f for f in flagged if f.image is not None])
    if result.mean_quality is not None:
        graded = result.grades.total()
        shares = ", ".join(
            f"{result.grades[grade]:,} {grade} ({result.grades[grade] / graded:.0%})"
            for grade in GRADES
        )
        if flagged:
            say()
        say(f"Mean quality {result.mean_quality:.2f}: {shares}.")
    if result.gold or len({region.annotation.annotator for region in regions}) > 1:
        show_annotators(result.agreement, "images regions quality flagged_share agreement")


def _say_dataset_findings(result: annograde.ScoreResult, findings: list[Finding]) -> None:
    for kind, count in result.flagged_kinds.items():
        if own := [finding for finding in findings if finding.kind == kind]:
            say()
            say(f"{kind}: {KINDS[kind].advice}")
            for finding in own[:_MOST_ROWS]:
                words = filter(None, (finding.annotator, finding.label, finding.detail))
                say(f"  {': '.join(words)}")
            if count > _MOST_ROWS:
                say(f"  and {count - _MOST_ROWS:,} more")


def _commonest_detail(findings: list[Finding], kind: str) -> str | None:
    """The detail that most findings of a kind share, unless each has its own."""
    ((detail, count),) = Counter(f.detail for f in findings if f.kind == kind).most_common(1)
    return f"{detail} ({count:,})" if count > 1 else None


def _say_likeliest(result: annograde.ScoreResult, findings: list[Finding]) -> None:
    from annograde.core import subject_of

    rows = [
        (finding.confidence, finding.kind, *subject_of(finding, result.images), finding.detail)
        for finding in findings[:_MOST_ROWS]
    ]
    header = ("confidence", "kind", "image", "region", "annotator", "label", "detail")
    table("Likeliest errors", header, rows)
