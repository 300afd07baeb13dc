"""`annograde agree`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import annograde
from annograde.core import collector_paused, counted

from .annotators import show_annotators
from .console import finish, frame_table, interval, say, say_written
from .gates import Gates, share_option
from .progress import progress_bar
from .shared import Expert, Gold, PushFlag, Reading, Report, Sources

_ROWS = 10


@collector_paused()
def command(
    sources: Sources,
    reading: Reading,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write summary.json and the tables here.")
    ] = None,
    expert: Expert = None,
    gold: Gold = None,
    vocabulary: Annotated[
        Path | None,
        Option(metavar="FILE", help="The listed keywords, one a line. Others count as typed."),
    ] = None,
    synonyms: Annotated[
        Path | None, Option(metavar="FILE", help="Spellings to merge: variant,keyword.")
    ] = None,
    min_seconds: Annotated[
        float | None, Option(metavar="S", min=0, help="Reject annotations done more quickly.")
    ] = None,
    group_by: Annotated[
        str | None, Option(metavar="NAME", help="Compare images by this field or question.")
    ] = None,
    fail_under: Annotated[
        float | None,
        share_option("Q", "Exit with status 1 if the score on gold, or else agreement, is lower."),
    ] = None,
    report: Report = None,
    push: PushFlag = False,
) -> None:
    """Measure how far annotators agree, and find the consensus. Reads no pixels."""
    with progress_bar() as progress:
        result = annograde.agree(
            sources,
            out=out,
            expert=expert,
            gold=gold,
            vocabulary=vocabulary,
            synonyms=synonyms,
            min_seconds=min_seconds,
            group_by=group_by,
            report=report,
            push=push,
            progress=progress,
            **reading,
        )
    _say_totals(result)
    _show_tables(result)
    if out or report or push or result.summary["notes"]:
        say()
    for path in filter(None, (out, report)):
        say(f"Wrote {path}")
    say_written("Pushed to", result.pushed)
    finish(result.problems, result.summary["notes"], list(Gates(fail_under).missed(result)))


def _say_totals(result: annograde.AgreeResult) -> None:
    summary = result.summary
    people, images = (
        counted(summary["annotators"], "annotator"),
        counted(summary["images"], "image"),
    )
    say(f"{people} on {images}, {summary['shared_images']:,} with more than one.")
    if summary["agreement"] is not None:
        say(f"Mean agreement {summary['agreement']:.2f}.")
    if summary["accuracy_expert"] is not None:
        majority, judged = summary["accuracy_majority"], result.per_image["accuracy_expert"].count()
        say(
            f"On {counted(judged, 'image')}, the expert also gave "
            f"{summary['accuracy_expert']:.0%} of the keywords"
            + ("." if majority is None else f", and {majority:.0%} of the majority's.")
        )
    if disputes := summary["disputes"]:
        say(
            f"Regions: {disputes.get('missed', 0):,} missed, {disputes.get('extra', 0):,} that "
            f"most did not draw, {disputes.get('label', 0):,} with a disputed label."
        )


def _show_tables(result: annograde.AgreeResult) -> None:
    questions = result.questions
    frame_table(
        "Questions",
        questions.assign(interval=interval(questions, "alpha")),
        "question method kind alpha interval kappa_fleiss kappa_free positive_agreement verdict "
        "consensus_accuracy",
        rows=50,
    )
    show_annotators(
        result, "images agreement missed extra label_disputes f1 invalid_expert seconds"
    )
    keywords = result.keywords
    frame_table(
        "Least reliable keywords",
        keywords[keywords["verdict"].isin(["tentative", "unreliable"])].sort_values("alpha"),
        "question keyword count prevalence alpha positive_agreement kappa_free verdict",
    )
    images = result.per_image
    frame_table(
        "Images with least agreement",
        images[(images["agreement"] < 1).fillna(False)].nsmallest(_ROWS // 2, "agreement"),
        "image annotators agreement invalid_share",
    )
    frame_table(f"Images by {result.group_by}", result.groups, " ".join(result.groups.columns))
    frame_table(
        "Comparisons (Welch's t-test)",
        result.comparisons.sort_values("p", kind="stable"),
        "measure first mean_first second mean_second t p note",
    )
    frame_table("Proposed for the vocabulary", result.proposals, "keyword count annotators images")
    frame_table(
        "Possible misspellings, to merge with --synonyms",
        result.spellings,
        "variant variant_count keyword count",
    )
