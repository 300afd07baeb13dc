"""What our operators share: running in the background, with progress and a report."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, ClassVar

import fiftyone as fo
from fiftyone.operators import Operator, OperatorConfig, types

from annograde.core import AnnogradeError, Problem, Progress, counted, one_line

PLUGIN = "annograde"

Context = Any
"""FiftyOne's description of one request."""

LABELS = {
    "field": "Label fields",
    "annotator_fields": "Annotators' fields",
    "annotator_attribute": "Annotator attribute",
    "images": "Image folder",
    "min_quality": "Reject regions of quality below",
    "drop": "For a rejected region",
    "format": "Format",
    "split": "Split",
    "filter_held_out": "Filter the dataset's own val and test too",
    "out": "Folder",
    "fix": "Correct what the audit is sure of",
    "model": "Encoder's folder",
    "detections": "Your model's predictions",
}
"""What the forms call each option of the commands."""

_PROGRESS_SECONDS = 0.5
_MOST_PROBLEM_LINES = 20


@dataclass(frozen=True, slots=True)
class Outcome:
    """What to tell the user when a job ends, and what the App should then do."""

    lines: Sequence[str]
    problems: Sequence[Problem] = ()
    then: Sequence[Callable[[], object]] = ()


class Job(Operator):  # type: ignore[misc]
    """An operator that runs now, with a progress bar, or is delegated."""

    key: ClassVar[str]
    label: ClassVar[str]
    icon: ClassVar[str]
    # A job outlives its request, so closing the browser does not stop it. Jobs take turns, since
    # each uses all the cores.
    background: ClassVar = ThreadPoolExecutor(1, thread_name_prefix="annograde-plugin")

    def fill_form(self, ctx: Context, form: Any) -> None:
        raise NotImplementedError

    def run(self, ctx: Context, progress: Progress) -> Outcome:
        raise NotImplementedError

    @property
    def config(self) -> Any:
        return OperatorConfig(
            self.key,
            label=f"annograde: {self.label}",
            description=self.__doc__,
            icon=self.icon,
            dynamic=True,
            execute_as_generator=True,
            # Without an orchestrator, offering to delegate only makes the App call runs a test.
            allow_delegated_execution=fo.config.allow_legacy_orchestrators,
        )

    def resolve_input(self, ctx: Context) -> Any:
        form = types.Object()
        try:
            self.fill_form(ctx, form)
        except AnnogradeError as error:
            why = in_the_forms_words(str(error))
            form.view("refusal", types.Error(label=why), invalid=True, error_message=why)
        return types.Property(form, view=types.View(label=self.config.label))

    def execute(self, ctx: Context) -> Iterator[Any]:
        latest: list[Any] = [None, "Waiting"]

        def progress(stage: str, done: int, total: int) -> None:
            latest[:] = done / total if total else None, f"{stage}: {done:,} of {total:,}"

        job = self.background.submit(self._run_apart, ctx, progress)
        show = ctx.set_progress if ctx.delegated else ctx.ops.set_progress
        while not wait([job], _PROGRESS_SECONDS).done:
            yield show(progress=latest[0], label=latest[1])
        try:
            outcome = job.result()
        except AnnogradeError as error:
            if not may_answer(ctx):
                raise
            outcome = Outcome([f"Stopped: {error}"])
        yield _report(ctx, outcome)
        yield from (action() for action in outcome.then)

    def _run_apart(self, ctx: Context, progress: Progress) -> Outcome:
        """Run on a dataset object of our own.

        Every request reloads the one that the server shares, which discards any field or view
        that is being added to it just then.
        """
        if (shared := ctx.dataset) is None:
            return self.run(ctx, progress)
        ctx._dataset = fo.Dataset._make_instance(shared.name, _create=False)
        if ctx.dataset.media_type == "group":
            ctx.dataset.group_slice = ctx.group_slice or shared.group_slice
        try:
            return self.run(ctx, progress)
        finally:
            shared.reload()


def may_answer(ctx: Context) -> bool:
    """Whether the App sent this request. An exception would reach it without its message."""
    return not ctx.delegated and "operator_uri" in ctx.request_params


def in_the_forms_words(message: str) -> str:
    """A message, with the command's options under the names that they have in the App."""
    return re.sub(
        r"(?<!\S)--([a-z][a-z-]+)",
        lambda option: (
            f"'{LABELS[name]}'"
            if (name := option[1].replace("-", "_")) in LABELS
            else f"the command's option '{option[1]}'"
        ),
        message,
    )


def _as_markdown(lines: Sequence[str]) -> str:
    """Paragraphs in which users' text stays text."""
    return "\n\n".join(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", one_line(line)) for line in lines)


def _report(ctx: Context, outcome: Outcome) -> Any:
    lines = [*outcome.lines, *map(str, outcome.problems[:_MOST_PROBLEM_LINES])]
    if (more := len(outcome.problems) - _MOST_PROBLEM_LINES) > 0:
        lines.append(f"and {counted(more, 'more problem')}")
    lines = list(map(in_the_forms_words, lines))
    if ctx.delegated:
        return ctx.set_progress(progress=1.0, label=" ".join(lines))
    outputs = types.Object()
    outputs.str("summary", view=types.MarkdownView())
    return ctx.ops.show_output(types.Property(outputs).to_json(), {"summary": _as_markdown(lines)})
