"""Where a run's records come from, and where its results go."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import annograde
from annograde._agree.gold import expert_gold, read_gold
from annograde._decisions.review import DecidedRows, DecisionFiles
from annograde._engine.run import Run, to_push
from annograde._engine.settings import ScoreSettings
from annograde._engine.views import widened
from annograde._outputs.guard import Outputs, PathLike
from annograde._outputs.tables import write_table
from annograde.connectors import SourceLike, open_source, passing_over, writable
from annograde.core import Dataset, Progress, ReadOptions

from .result import ScoreResult


class Request:
    """An opened source and checked outputs: what can be refused is, before any work is done.

    `beside` are other sources that the run reads, which are no part of its annotations.
    """

    def __init__(
        self,
        source: SourceLike,
        reading: Mapping[str, Any],
        *,
        out: PathLike | None,
        findings: PathLike | None,
        report: PathLike | None,
        push: bool,
        gold: SourceLike | None = None,
        expert: str | None = None,
        decisions: DecisionFiles = None,
        beside: Sequence[SourceLike | None] = (),
    ) -> None:
        self._gold_source, self._gold = gold, expert_gold(gold, expert)
        self._decided = DecidedRows(decisions)
        beside = (*beside, *self._decided.paths)
        self._outputs = Outputs(source, gold, *beside)
        self._regions = None if out is None else self._outputs.table(out)
        self._findings = None if findings is None else self._outputs.table(findings)
        self._report = None if report is None else self._outputs.report(report)
        self._options = ReadOptions.of(**reading)
        self._source = open_source(source, passing_over(self._options, gold, *beside))
        self._target = writable(self._source) if push else None

    def pull(self, progress: Progress) -> Dataset:
        dataset = self._source.pull(progress)
        if self._gold_source is not None:
            dataset, self._gold = read_gold(self._gold_source, dataset, self._options, progress)
        if self._gold:
            annograde.AgreeResult(dataset, (), gold=self._gold).require_gold()
        self.protect(dataset)
        return widened(self._decided.review(dataset).on_dataset(dataset), progress)

    def protect(self, dataset: Dataset) -> None:
        """Refuse if an output is among the files that this was read from."""
        self._outputs.protect(dataset)

    def deliver(self, done: Run, settings: ScoreSettings, progress: Progress) -> ScoreResult:
        """Write the files, then push."""
        result = ScoreResult.of(done, settings, self._gold)
        if self._regions:
            write_table(result.regions, self._regions)
        if self._findings:
            write_table(result.findings, self._findings)
        if self._report:
            annograde.write_report(result, self._report)
        if self._target is None:
            return result
        push = to_push(done.images, settings, done.findings)
        return replace(result, pushed=self._target.push(push, progress))
