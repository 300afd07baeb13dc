"""`annograde.score`."""

from typing import Any

from annograde._decisions.review import DecisionFiles
from annograde._engine.run import run
from annograde._engine.settings import ScorerChoice, ScoreSettings
from annograde._outputs.guard import PathLike
from annograde.connectors import SourceLike
from annograde.core import Progress, no_progress

from .request import Request
from .result import ScoreResult


def score(
    source: SourceLike,
    *,
    scorers: ScorerChoice = None,
    out: PathLike | None = None,
    findings: PathLike | None = None,
    decisions: DecisionFiles = None,
    report: PathLike | None = None,
    push: bool = False,
    gold: SourceLike | None = None,
    expert: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ScoreResult:
    """Score every region against its pixels and its peers, and find what is likely wrong.

    Args:
        source: Files or folders, a Label Studio project address, `"fiftyone:NAME"`, or a
            FiftyOne dataset or view.
        scorers: Names of the scorers to run, and functions of your own.
        out: A `.csv`, `.json` or `.parquet` file for the table of regions.
        findings: Such a file for the table of findings.
        decisions: Such a table with its `decision` column filled, or several. What a reviewer
            called `fine` is not flagged again.
        report: An HTML file for the report.
        push: Write the results to the project or dataset, as `ag_` fields.
        gold: Any source of the right regions and keywords of some images, to judge annotators by.
        expert: The annotator whose work is taken to be right, in place of gold.
        workers: How many processes score; one a core by default, and 0 for this process.
        scheduler: The address of a Dask scheduler, whose workers then score.
        progress: Called with a stage's name, the items done, and the items in all.
        **reading: The fields of `ReadOptions`, such as `images="folder"`.

    An image or region that fails is listed in the result's `problems`. `AnnogradeError` is raised
    only when there can be no run.
    """
    settings = ScoreSettings.of(scorers, workers, scheduler)
    request = Request(
        source,
        reading,
        out=out,
        findings=findings,
        report=report,
        push=push,
        gold=gold,
        expert=expert,
        decisions=decisions,
    )
    return request.deliver(run(request.pull(progress), settings, progress), settings, progress)
