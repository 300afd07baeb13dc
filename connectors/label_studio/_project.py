"""A live Label Studio project."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import NamedTuple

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

from ._authors import MODEL_VERSION, author_of, latest_each, submitted, user_names
from ._config import Config
from ._flags import Flag
from ._format import FORMAT_VERSION, details_of, digest, remembered_choice
from ._geometry import Json, tool_of
from ._listing import Listing
from ._patching import Change, Patcher, counter_repairs
from ._prediction import Marker
from ._project_address import ProjectAddress
from ._results import results_of
from ._server import RefusalError, Server
from ._server_images import project_image
from ._stored import Outcome, accepted, fingerprint, without_ours
from ._tabs import TABS, Tab, Tabs, whatever_the_scores
from ._tasks import Snapshot, TaskReader, counting
from ._verdicts import verdicts_on
from ._webhook import Webhook


class Standing(NamedTuple):
    """Whether a task has any `work`, is `scored`, and needs nothing to be `current`.

    It is `untold` while the service's hook has yet to hear of it.
    """

    work: bool
    scored: bool
    current: bool
    untold: bool


class LabelStudioProject:
    """A project, named by its address in the browser. The token is in `LABEL_STUDIO_API_KEY`.

    With `?tab=` in the address, only that tab's tasks are read. Annotations are never written.
    For one who is `following` the project, a tab's filters on our own columns do not count: no task
    would pass them before it is scored.
    """

    def __init__(self, address: str, options: ReadOptions, *, following: bool = False) -> None:
        self.address = ProjectAddress.parse(address)
        self._options = options
        self._server = Server(self.address.server)
        self.tasks = Listing(self._server, self.address.project)
        self.webhook = Webhook(self._server, self.address.project)
        self.tabs = Tabs(self._server, self.address.project)
        self._names: dict[str, str] = {}
        self._following = following
        self._saved_tabs: dict[Tab, str] = {}
        self._notes: tuple[str, ...] = ()
        self.refresh()
        if options.accept_choice is None and self._config.questions():
            self._recall_choice()
        if following and not self.tab_filters():
            self.address = replace(self.address, tab=None)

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
        self._prefills_ours = project.model_version == MODEL_VERSION
        self._names.clear()
        if shown := self._options.accept_choice:
            stored = self._config.stored_choice(shown)
            if stored is None:
                raise InputError(f"{self.address}: the project has no choice named '{shown}'")
            self._options = replace(self._options, accept_choice=stored)
        else:
            self._options = replace(self._options, accept_choice=None)

    def tab_filters(self) -> Json | None:
        """The filters of the tab that the address names, if it has any."""
        if self.address.tab is None:
            return None
        tab = self.tabs.saved().get(self.address.tab)
        if tab is None:
            raise InputError(f"{self.address}: the project has no tab {self.address.tab}")
        return whatever_the_scores(tab.get("filters")) if self._following else tab.get("filters")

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

    def standing(self, ids: Sequence[int], region_fields: Sequence[str]) -> dict[int, Standing]:
        """How each of up to 200 tasks stands. Those outside the tab are left out."""
        if self.address.tab is not None and ids:
            ids = self._in_tab(ids)
        settings = self._settings(region_fields)
        return {task["id"]: self._standing(task, settings) for task in self.tasks.these(ids)}

    def push(
        self,
        results: Push,
        progress: Progress = no_progress,
        *,
        untold: Collection[int] | None = None,
    ) -> WriteReport:
        """Write to the tasks whose results have changed, worst first, and save the review tab.

        The service gives `untold`: those of these tasks of which its hook could not be told.
        """
        outcomes = self._outcomes(results, untold)
        moved_on = set()

        def change(task: Json) -> Json:
            outcome, now = outcomes[task["id"]], self._snapshot(task)
            if now != outcome.scored:
                moved_on.add(task["id"])
            return outcome.change(task, now)

        ids = self._needing(change, self._each(list(outcomes), "Comparing", progress))
        ids.sort(key=lambda task_id: outcomes[task_id].urgency)
        tab_notes = cache(partial(self._save_tab, outcomes.values()))

        def advance(done: int) -> None:
            progress("Pushing", done, len(ids))
            if done:
                tab_notes()  # Its columns now exist, and review can start during a long push.

        written, problems = Patcher(self.tasks, change, self._skips_finish).write(ids, advance)
        notes = tab_notes()
        if self._prefills_ours:
            notes += (
                f"The project pre-annotates with the predictions named {MODEL_VERSION}, so none "
                "is pushed: switch that off under Settings, Annotation.",
            )
        if moved_on:
            notes += (f"{counted(len(moved_on), 'task')} changed meanwhile; run again for those.",)
        return WriteReport(written, len(outcomes) - len(ids), problems, notes)

    def differing(self, results: Push, progress: Progress = no_progress) -> list[int]:
        """The tasks that still have the pulled work, but not these results, worst first."""
        outcomes = self._outcomes(results)
        ids = [
            task["id"]
            for task in self._each(list(outcomes), "Comparing", progress)
            if (outcome := outcomes[task["id"]]).scored == self._snapshot(task)
            and outcome.change(task, outcome.scored)
        ]
        return sorted(ids, key=lambda task_id: outcomes[task_id].urgency)

    def clean(self, progress: Progress = no_progress) -> WriteReport:
        """Remove all that is ours from the whole project, whichever tab is named."""
        self.webhook.remove()
        self.tabs.remove()
        ours = {t["id"]: bool(without_ours(t)) for t in self._every_task(progress, "predictions")}
        ids = [task_id for task_id, has_ours in ours.items() if has_ours]
        patcher = Patcher(self.tasks, without_ours, self._skips_finish)
        written, problems = patcher.write(ids, lambda done: progress("Cleaning", done, len(ids)))
        self.tabs.remove_empty_columns()
        notes = ("If `annograde serve` is running, it stops scoring this project until restarted.",)
        return WriteReport(written, len(ours) - len(ids), problems, notes if ids else ())

    def _recall_choice(self) -> None:
        choice = remembered_choice(self.tasks.newest_with([tab.key for tab in TABS]))
        if choice and self._config.stored_choice(choice):
            self._options = replace(self._options, accept_choice=choice)
            self._notes = (f"the choice '{choice}' accepts, as at the last push",)

    def _outcomes(self, results: Push, untold: Collection[int] | None = None) -> dict[int, Outcome]:
        by_task: dict[Snapshot, list[ImageResult]] = defaultdict(list)
        for image in results.images:
            by_task[image.record.origin.snapshot].append(image)
        settings = self._settings(results.region_fields)
        shared = results, settings, self._options.accept_choice, self._mark
        return {
            s.task_id: Outcome(s, own, *shared, None if untold is None else s.task_id in untold)
            for s, own in by_task.items()
        }

    def _mark(self, task: Json, flags: Sequence[Flag]) -> list[Json]:
        # The editor starts from a prediction where a task has no annotation, or if it is told to.
        if self._prefills_ours or not submitted(task, predictions=False):
            return []
        given = submitted(task, self._options.predictions)
        return Marker(task, given, self._config).results(flags)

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
        reader = TaskReader(
            options, self._names, self._config.layout, image_at, str(self.address), self._config
        )
        for task in tasks:
            self._learn_names(task)
            number = task["id"]
            reader.add(task, f"task {number}", self.address.link(number), self._snapshot(task))
        vocabularies = self._config.vocabularies(options.accept_choice)
        read = reader.dataset()
        dataset = replace(
            read,
            classes=self._config.classes(),
            vocabularies=vocabularies,
            notes=(*self._notes, *read.notes),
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
        latest = {work["id"] for _, work in latest_each(given)}
        digests = (digest([w["id"], w["id"] in latest, author_of(w), w["result"]]) for w in given)
        layout = self._config.layout(task["data"], [])
        accept = self._options.accept_choice
        judged = [work for _, work in counting(given, accept)] if accept else []
        covered = frozenset((v.key, v.marks) for v in verdicts_on(task, given, judged, accept))
        return Snapshot(task["id"], digest(layout), frozenset(digests), covered)

    def _settings(self, region_fields: Sequence[str]) -> str:
        """Changes with anything but the task itself that could change its results."""
        options = self._options
        versions = version("annograde"), FORMAT_VERSION
        return digest([*versions, region_fields, options.free_text, options.accept_choice])

    def _standing(self, task: Json, settings: str) -> Standing:
        work, details = submitted(task, self._options.predictions), details_of(task)
        if details:
            now = self._snapshot(task)
            stored = (
                details.get("fingerprint"),
                details.get("settings"),
                details.get("accepted", {}),
            )
            needs = stored != (fingerprint(now), settings, accepted(now))
            needs = needs or bool(counter_repairs(task, self._skips_finish))
        else:
            drawn = any(tool_of(result) for own in work for result in results_of(own))
            needs = bool(drawn or len(work) > 1 or without_ours(task))
        return Standing(bool(work), bool(details), not needs, bool(details.get("untold")))

    def _needing(self, change: Change, tasks: Iterable[Json]) -> list[int]:
        """Tasks to change, and those of ours whose counters a run that was killed left wrong."""
        return [
            task["id"]
            for task in tasks
            if change(task) or (details_of(task) and counter_repairs(task, self._skips_finish))
        ]

    def _save_tab(self, outcomes: Iterable[Outcome]) -> tuple[str, ...]:
        """Save it once. A service thus leaves it deleted, and can tell when `clean` has run."""
        # A tab that filters on a column which no task has shows the project as empty.
        present = {key for outcome in outcomes for key in outcome.fields}
        tab = next((tab for tab in TABS if tab.key in present), None)
        if tab is None:
            return ()
        if not (self._following and tab in self._saved_tabs):
            tab_id, title = self.tabs.ensure(tab)
            self._saved_tabs[tab] = f"{title}: {self.address}/data?tab={tab_id}"
        return (self._saved_tabs[tab],)
