"""A live Label Studio project."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version

from annograde.connectors.common.locate import ImageFinder
from annograde.connectors.common.spelling import with_composed_labels
from annograde.core import (
    Dataset,
    ImageResult,
    InputError,
    Progress,
    Push,
    ReadOptions,
    WriteReport,
    collector_paused,
    counted,
    no_progress,
)

from ._config import Config
from ._fields import digest
from ._geometry import Json, tool_of
from ._listing import Listing
from ._patching import Change, Patcher, counter_repairs
from ._project_address import ProjectAddress
from ._results import results_of
from ._server import RefusalError, Server
from ._server_images import project_image
from ._stored import Outcome, details_of, fingerprint, without_ours
from ._tabs import DISAGREEMENT, REVIEW, ensure_tab, remove_tabs, saved_tabs
from ._tasks import Snapshot, TaskReader, author_of, latest_each, submitted, user_names
from ._webhook import Webhook


class LabelStudioProject:
    """A project, named by its address in the browser. The token is in `LABEL_STUDIO_API_KEY`.

    With `?tab=` in the address, only that tab's tasks are read. Annotations are never written.
    """

    def __init__(self, address: str, options: ReadOptions) -> None:
        self.address = ProjectAddress.parse(address)
        self._options = options
        self._server = Server(self.address.server)
        self.tasks = Listing(self._server, self.address.project)
        self.webhook = Webhook(self._server, self.address.project)
        self._names: dict[str, str] = {}
        self.refresh()

    def refresh(self) -> None:
        """Read the project's settings again."""
        try:
            project = self._server.sdk.projects.get(self.address.project)
        except RefusalError as error:
            if error.status == 404:
                raise InputError(f"{self.address}: there is no such project") from error
            raise
        self._config = Config(project.label_config or "")
        self._title = project.title
        self._skips_finish = project.skip_queue == "IGNORE_SKIPPED"
        self._names.clear()
        if shown := self._options.accept_choice:
            stored = self._config.stored_choice(shown)
            if stored is None:
                raise InputError(f"{self.address}: the project has no choice named '{shown}'")
            self._options = replace(self._options, accept_choice=stored)

    def tab_filters(self) -> Json | None:
        """The filters of the tab that the address names, if it has any."""
        if self.address.tab is None:
            return None
        tab = saved_tabs(self._server, self.address.project).get(self.address.tab)
        if tab is None:
            raise InputError(f"{self.address}: the project has no tab {self.address.tab}")
        return tab.get("filters")

    @collector_paused()
    def pull(self, progress: Progress = no_progress) -> Dataset:
        """Read every task of the project or tab. No image is downloaded."""
        if self.address.tab is None:
            extra = ["predictions"] if self._options.predictions else []
            dataset = self._read(self._every_task(progress, *extra))
        else:
            dataset = self._read(self._each(self._in_tab(), "Reading", progress))
        if self._options.images is None:
            return dataset
        images = ImageFinder(self._options.images).attach(dataset.images, self._options.images)
        return replace(dataset, images=images)

    def pull_tasks(self, ids: Sequence[int]) -> Dataset:
        """Read just these tasks."""
        return self._read(self.tasks.these(ids))

    def outdated(self, ids: Sequence[int], region_fields: Sequence[str]) -> list[int]:
        """Those of up to 200 tasks that do not hold the results of their present annotations."""
        if self.address.tab is not None and ids:
            ids = self._in_tab(ids)
        settings = self._settings(region_fields)
        return [task["id"] for task in self.tasks.these(ids) if not self._is_done(task, settings)]

    def push(self, results: Push, progress: Progress = no_progress) -> WriteReport:
        """Write to the tasks whose results have changed, worst first, and save the review tab."""
        outcomes = self._outcomes(results)
        moved_on = set()

        def change(task: Json) -> Json:
            outcome, now = outcomes[task["id"]], self._snapshot(task)
            if now != outcome.scored:
                moved_on.add(task["id"])
            return outcome.change(task, now)

        ids = self._needing(change, self._each(list(outcomes), "Comparing", progress))
        ids.sort(key=lambda task_id: outcomes[task_id].urgency)
        tab_notes = cache(partial(self._save_tab, results))

        def advance(done: int) -> None:
            progress("Pushing", done, len(ids))
            if done:
                tab_notes()  # Its columns now exist, and review can start during a long push.

        written, problems = Patcher(self.tasks, change, self._skips_finish).write(ids, advance)
        notes = tab_notes()
        if moved_on:
            notes += (f"{counted(len(moved_on), 'task')} changed meanwhile; run again for those.",)
        return WriteReport(written, len(outcomes) - len(ids), problems, notes)

    def regraded(self, results: Push, progress: Progress = no_progress) -> list[int]:
        """The tasks that hold other results than these, for the same work."""
        outcomes = self._outcomes(results)
        return [
            task["id"]
            for task in self._each(list(outcomes), "Comparing", progress)
            if (outcome := outcomes[task["id"]]).scored == self._snapshot(task)
            and self._is_done(task, outcome.settings)
            and outcome.change(task, outcome.scored)
        ]

    def clean(self, progress: Progress = no_progress) -> WriteReport:
        """Remove our fields, tabs and webhook from the whole project, whichever tab is named."""
        self.webhook.remove()
        remove_tabs(self._server, self.address.project)
        ours = {t["id"]: bool(without_ours(t)) for t in self._every_task(progress, "meta")}
        ids = [task_id for task_id, has_ours in ours.items() if has_ours]
        patcher = Patcher(self.tasks, without_ours, self._skips_finish)
        written, problems = patcher.write(ids, lambda done: progress("Cleaning", done, len(ids)))
        return WriteReport(written, len(ours) - len(ids), problems)

    def _outcomes(self, results: Push) -> dict[int, Outcome]:
        by_task: dict[Snapshot, list[ImageResult]] = defaultdict(list)
        for image in results.images:
            by_task[image.record.origin.snapshot].append(image)
        settings = self._settings(results.region_fields)
        return {s.task_id: Outcome(s, own, results, settings) for s, own in by_task.items()}

    def _every_task(self, progress: Progress, *extra: str) -> Iterator[Json]:
        done = 0
        for tasks, left in self.tasks.pages(*extra):
            yield from tasks
            done += len(tasks)
            progress("Reading", done, done + left)

    def _each(self, ids: Sequence[int], stage: str, progress: Progress) -> Iterator[Json]:
        for done, task in enumerate(self.tasks.these(ids), 1):
            yield task
            progress(stage, done, len(ids))

    def _in_tab(self, among: Sequence[int] = ()) -> list[int]:
        return list(self.tasks.matching(self.tab_filters(), among))

    def _read(self, tasks: Iterable[Json]) -> Dataset:
        options = self._options
        image_at = partial(project_image, self._server, self.address.project)
        reader = TaskReader(options, self._names, self._config.layout, image_at, str(self.address))
        for task in tasks:
            self._learn_names(task)
            number = task["id"]
            reader.add(task, f"task {number}", self.address.link(number), self._snapshot(task))
        vocabularies = self._config.vocabularies(options.accept_choice)
        dataset = replace(
            reader.dataset(),
            classes=self._config.classes(),
            vocabularies=vocabularies,
            name=self._title,
        )
        return with_composed_labels(dataset)

    def _learn_names(self, task: Json) -> None:
        """Ask for the users' names on meeting someone new. One who has left keeps their number."""
        strangers = {author_of(work) for work in task["annotations"]} - self._names.keys()
        if strangers:
            self._names |= {author: author for author in strangers}
            self._names |= user_names(self._server.call("GET", "/api/users/"))

    def _snapshot(self, task: Json) -> Snapshot:
        given = submitted(task, self._options.predictions)
        latest = {work["id"] for work in latest_each(given)}
        digests = (digest([w["id"], w["id"] in latest, author_of(w), w["result"]]) for w in given)
        layout = self._config.layout(task["data"], [])
        return Snapshot(task["id"], digest(layout), frozenset(digests))

    def _settings(self, region_fields: Sequence[str]) -> str:
        """Changes with anything but the task itself that could change its results."""
        options = self._options
        return digest(
            [version("annograde"), region_fields, options.free_text, options.accept_choice]
        )

    def _is_done(self, task: Json, settings: str) -> bool:
        if not (details := details_of(task)):
            work = submitted(task, self._options.predictions)
            drawn = any(tool_of(result) for own in work for result in results_of(own))
            return not (drawn or len(work) > 1 or without_ours(task))
        stored = details.get("fingerprint"), details.get("settings")
        current = stored == (fingerprint(self._snapshot(task)), settings)
        return current and not counter_repairs(task, self._skips_finish)

    def _needing(self, change: Change, tasks: Iterable[Json]) -> list[int]:
        """Tasks to change, and those of ours whose counters a run that was killed left wrong."""
        return [
            task["id"]
            for task in tasks
            if change(task) or (details_of(task) and counter_repairs(task, self._skips_finish))
        ]

    def _save_tab(self, results: Push) -> tuple[str, ...]:
        # A tab that filters on a column which no task has shows the project as empty.
        present = {name for image in results.images for name in image.fields}
        tab = next((tab for tab in (REVIEW, DISAGREEMENT) if tab.field in present), None)
        if tab is None:
            return ()
        tab_id = ensure_tab(self._server, self.address.project, tab)
        return (f"{tab.title}: {self.address}/data?tab={tab_id}",)
