"""`annograde export`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

import annograde

from .console import finish, say, table
from .progress import progress_bar
from .shared import Decisions, Detections, Model, Reading, Scheduler, Sources, Workers

_MOST_LABELS = 40


def command(
    sources: Sources,
    reading: Reading,
    export_format: Annotated[
        str,
        Option(
            "--format",
            metavar="F",
            help="coco, yolo, yolo-seg, yolo-obb, masks, keywords, or label-studio (the rejects).",
        ),
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder to write.")] = None,
    fix: Annotated[
        bool, Option("--fix", help="Audit, and correct in the export what is surely wrong.")
    ] = False,
    decisions: Decisions = None,
    min_quality: Annotated[
        float | None, Option(metavar="Q", help="Reject regions of lower quality, 0 to 1.")
    ] = None,
    keep_top: Annotated[
        str | None, Option(metavar="50%", help="Keep only the best share of each label.")
    ] = None,
    min_agreement: Annotated[
        float | None, Option(metavar="A", help="Leave out images whose annotators agree less.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option(metavar="A,B", help="Write only these labels.")
    ] = None,
    annotators: Annotated[
        list[str] | None, Option(metavar="A,B", help="Use only these annotators' work.")
    ] = None,
    without_annotators: Annotated[
        list[str] | None, Option(metavar="A,B", help="Use everybody's work but theirs.")
    ] = None,
    drop: Annotated[
        str,
        Option(metavar="image|region|ignore", help="What to do about a rejected region."),
    ] = "image",
    choose: Annotated[
        str, Option(metavar="best|consensus", help="Which region stands for an object.")
    ] = "best",
    vote: Annotated[
        bool, Option(help="Write the majority's class, and no object that most left out.")
    ] = True,
    filter_held_out: Annotated[
        bool, Option("--filter-held-out", help="Filter the source's own val and test too.")
    ] = False,
    split: Annotated[
        str | None, Option(metavar="80/10/10", help="Shares for train, val and test.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Picks the images of each split.")] = 0,
    link: Annotated[bool, Option("--link", help="Hard-link images instead of copying.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
    detections: Detections = None,
    model: Model = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a training set, corrected or filtered."""
    with progress_bar() as progress:
        result = annograde.export(
            sources,
            format=export_format,
            out=out,
            fix=fix,
            decisions=decisions,
            model=model,
            detections=detections,
            min_quality=min_quality,
            keep_top=keep_top,
            min_agreement=min_agreement,
            labels=labels or (),
            annotators=annotators or (),
            without_annotators=without_annotators or (),
            drop=drop,
            choose=choose,
            vote=vote,
            filter_held_out=filter_held_out,
            split=split,
            seed=seed,
            link=link,
            dry_run=dry_run,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    summarise(result)
    finish(result.problems, result.notes)


def summarise(result: annograde.ExportResult) -> None:
    """Print the totals, the corrections, what was lost and why, and what the format changed."""
    say(result.summary())
    made = Counter((entry.action, entry.kind, entry.by) for entry in result.corrected)
    table(
        "Corrected" if result.dry_run else "Corrected (manifest.json lists each)",
        ("count", "change", "finding", "by"),
        ((count, *what) for what, count in made.most_common()),
    )
    kept_word, lost_word = (
        ("sent", "unsent") if result.format == "label-studio" else ("kept", "lost")
    )
    most_lost = sorted(result.labels.items(), key=lambda item: -item[1].lost / sum(item[1]))
    shown = most_lost if result.dry_run else most_lost[:_MOST_LABELS]
    table(
        "By label" if len(shown) == len(most_lost) else f"The {len(shown)} labels that lost most",
        ("label", kept_word, lost_word, f"% {lost_word}"),
        _losses(shown),
    )
    table("By object size", ("size", "kept", "lost", "% lost"), _losses(result.sizes.items()))
    reasons = Counter((entry.reason, entry.region_id is None) for entry in result.excluded)
    table(
        "Left out",
        ("images", "regions", "reason"),
        (
            (reasons[reason, True] or None, reasons[reason, False] or None, reason)
            for reason in dict.fromkeys(reason for (reason, _), _ in reasons.most_common())
        ),
    )
    changes = ((count, what) for what, count in result.changes.items() if count)
    table("Changed to suit the format", ("count", "change"), changes)


def _losses(counts: Iterable[tuple[str, tuple[int, int]]]) -> list[tuple[str, int, int, int]]:
    return [(name, kept, lost, round(100 * lost / (kept + lost))) for name, (kept, lost) in counts]
