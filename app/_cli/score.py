"""`annograde score`."""

from collections.abc import Callable

import typer

import annograde

from .console import SOME_FAILED, finish, say, say_written, warn
from .gates import Gates
from .progress import progress_bar
from .shared import Reading, Scoring, Sources
from .summary import summarise


def command(sources: Sources, reading: Reading, scoring: Scoring) -> None:
    """Score every region against its pixels, and list what is likely wrong."""
    run_scoring(annograde.score, sources, reading, scoring)


def run_scoring(
    score: Callable[..., annograde.ScoreResult], sources: Sources, reading: Reading, given: Scoring
) -> None:
    """Call `score` or a function like it, print its result, and exit with its status."""
    from annograde._engine.settings import ScoreSettings

    gates = Gates(given.pop("fail_under", None), given.pop("max_flagged", None))
    if gates.options and not ScoreSettings.of(given.get("scorers")).graded:
        raise annograde.InputError(
            f"{gates.options[0]} needs quality, so --scorers must include fit"
        )
    with progress_bar() as progress:
        result = score(sources, progress=progress, **given, **reading)
    summarise(result)
    written = [given[name] for name in ("out", "findings", "report") if name in given]
    if written or result.pushed:
        say()
    for path in written:
        say(f"Wrote {path}")
    say_written("Pushed to", result.pushed)
    if why := result.why_nothing_scored:
        warn(f"no region was scored: {why}")
    finish(result.problems, result.dataset.notes, list(gates.missed(result)))
    if why and not result.has_keywords:
        raise typer.Exit(SOME_FAILED)
