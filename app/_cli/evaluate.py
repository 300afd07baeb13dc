"""`annograde evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import annograde
from annograde.core import counted

from .console import finish, say, table
from .progress import progress_bar
from .shared import Reading, Scheduler, Sources, Workers

if TYPE_CHECKING:
    import pandas as pd

_MOST_LABELS = 30


def command(
    sources: Sources,
    reading: Reading,
    truth: Annotated[
        list[str], Option(metavar="SOURCE", help="Careful annotations of some of the images.")
    ],
    truth_format: Annotated[
        str | None, Option("--truth-from", metavar="FORMAT", help="As --from, for the truth.")
    ] = None,
    truth_field: Annotated[
        str | None, Option(metavar="NAME", help="FiftyOne: the label field of the truth.")
    ] = None,
    scorers: Annotated[
        str | None, Option(metavar="A,B", help="Compare only these. Default: all.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the figures: .csv, .json or .parquet.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare each scorer's ranking with ground truth."""
    with progress_bar() as progress:
        result = annograde.evaluate(
            sources,
            truth=truth,
            truth_format=truth_format,
            truth_field=truth_field,
            scorers=scorers,
            out=out,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    if as_json:
        print(json.dumps(_document(result), indent=2))
        finish(result.problems)
        return
    _summarise(result)
    if out:
        say()
        say(f"Wrote {out}")
    finish(result.problems, result.notes)


def _document(result: annograde.Evaluation) -> dict[str, Any]:
    return {
        "format_version": 1,
        "regions": len(result.regions),
        "objects": result.regions["object"].nunique(),
        "unpaired": result.unpaired,
        "overall": _rows(result.overall),
        "per_label": _rows(result.per_label),
        "grades": _rows(result.grades),
        "problems": [asdict(problem) for problem in result.problems],
        "notes": result.notes,
    }


def _summarise(result: annograde.Evaluation) -> None:
    regions = counted(len(result.regions), "region")
    objects = counted(result.regions["object"].nunique(), "object")
    unpaired = f"; {result.unpaired:,} more had no truth" if result.unpaired else ""
    say(f"Compared {regions} with the truth for {objects}{unpaired}.")
    table(
        "Rank correlation with the ground truth (95% interval)",
        ("scorer", "regions", "Spearman", "Kendall", "worst fifth found", "IoU error"),
        ((row["scorer"], *_figures(row), row["iou_error"]) for row in _rows(result.overall)),
    )
    table(
        "What the grades mean here",
        ("grade", "regions", "mean true IoU", "careful regions"),
        (tuple(row.values()) for row in _rows(result.grades)),
    )
    labels = result.regions["label"].value_counts()
    if len(labels) > 1 and result.per_label["spearman"].notna().any():
        cells = {(row["label"], row["scorer"]): row["spearman"] for row in _rows(result.per_label)}
        names = list(result.overall["scorer"])
        shown = f", for the {_MOST_LABELS} largest" if len(labels) > _MOST_LABELS else ""
        table(
            f"Spearman by label{shown} (--out and --json give every figure)",
            ("label", "regions", *names),
            (
                (label, count, *(cells.get((label, name)) for name in names))
                for label, count in labels.head(_MOST_LABELS).items()
            ),
        )


def _figures(row: dict[str, Any]) -> tuple[int, str, str, str]:
    found = f"{row['worst_found']:,.0f} of {row['worst_fifth']:,}"
    return row["regions"], _estimate(row, "spearman"), _estimate(row, "kendall"), found


def _estimate(row: dict[str, Any], name: str) -> str:
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if value is None:
        return ""
    return f"{value: .2f}" + ("" if low is None else f" ({low:.2f} to {high:.2f})")


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows in plain Python values, with None for an empty cell."""
    rows: list[dict[str, Any]] = json.loads(frame.to_json(orient="records"))
    return rows
