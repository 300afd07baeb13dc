"""Results on standard output, and problems on standard error. All text is shown as is."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from annograde.core import counted, one_line

if TYPE_CHECKING:
    import pandas as pd

    from annograde.core import Problem, WriteReport

SOME_FAILED = 1
REFUSED = 2

_MOST_PROBLEM_LINES = 100


def say(line: str = "") -> None:
    typer.echo(one_line(line))


def warn(line: str) -> None:
    typer.echo(one_line(line), err=True)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a titled table, unless it has no rows. Numbers line up right; None is left blank."""
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    if not rows:
        return
    grid = Table(box=None, padding=(0, 0, 0, 2))
    for i, name in enumerate(header):
        numeric = any(isinstance(row[i], int | float) for row in rows)
        grid.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(f"\n{one_line(title)}", style="bold")
    console.print(grid)


def frame_table(title: str, frame: pd.DataFrame, names: str, rows: int = 10) -> None:
    """Print the first rows of those named columns that have anything in them."""
    shown = frame.filter(names.split()).head(rows).dropna(axis=1, how="all")
    more = f" ({rows} of {len(frame):,})" if len(frame) > rows else ""
    header = [name.replace("_", " ") for name in shown.columns]
    table(title + more, header, (list(row.values()) for row in shown.to_dict("records")))


def interval(frame: pd.DataFrame, name: str) -> pd.Series:
    """A figure's `_low` and `_high` columns as one, such as "0.61 to 0.74"."""
    low, high = (
        frame[f"{name}_{end}"].map("{:z.2f}".format, "ignore").astype("string")
        for end in ("low", "high")
    )
    return low + " to " + high


def say_written(verb: str, report: WriteReport | None) -> None:
    """Say what a push or a clean-up did."""
    if report:
        say(f"{verb} {counted(report.written, 'image')}; {report.unchanged:,} needed no change.")
        for note in report.notes:
            say(note)


def finish(
    problems: Sequence[Problem], notes: Iterable[str] = (), missed: Sequence[str] = ()
) -> None:
    """Print the notes, the problems and the gates `missed`. With either, exit with status 1."""
    for note in notes:
        say(f"Note: {note}")
    for problem in problems[:_MOST_PROBLEM_LINES]:
        warn(str(problem))
    if len(problems) > _MOST_PROBLEM_LINES:
        warn(f"and {counted(len(problems) - _MOST_PROBLEM_LINES, 'more problem')}")
    for line in missed:
        warn(line)
    if problems or missed:
        raise typer.Exit(SOME_FAILED)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else one_line(value)
