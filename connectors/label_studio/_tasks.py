"""From tasks to image records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from annograde.core import (
    FIELD_PREFIX,
    RELATIVE_FRAME,
    UNNAMED_ANNOTATOR,
    Annotation,
    Dataset,
    ImageFile,
    ImageRecord,
    ItemError,
    KeywordSet,
    Problem,
    ReadOptions,
    Size,
    counted,
    same_proportions,
)

from ._addresses import Address, distinct_names, parse_address
from ._authors import Author, latest_each, submitted
from ._config import Config
from ._geometry import Json, stated_size
from ._layout import Layout, by_image, images_meant
from ._results import (
    Unread,
    group,
    has_relations,
    is_verdict,
    read_keywords,
    read_regions,
    results_of,
)
from ._verdicts import Verdict, verdicts_on

_LONGEST_FIELD = 1000


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A live task as it was read, in digests: its `images`, the `work` that counts, and what
    each verdict has `accepted`.
    """

    task_id: int
    images: str
    work: frozenset[str]
    accepted: frozenset[tuple[str, frozenset[str]]]


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a record comes from: its image's address in task data and, if live, its task and
    its project's configuration. `accept_choice` is the one with which it was read.
    """

    address: str | None
    snapshot: Snapshot | None
    config: Config | None = None
    accept_choice: str | None = None


def source_address(record: ImageRecord) -> str | None:
    """The address by which Label Studio knows a record's image. It cannot show a bare file name."""
    address = record.origin.address if isinstance(record.origin, Origin) else None
    if address and (address.startswith("/") or parse_address(address).kind != "path"):
        return address
    return None


def task_id(record: ImageRecord) -> int:
    """The id of the task that a record was pulled from."""
    return int(record.origin.snapshot.task_id)


def counting(given: list[Json], accept: str | None) -> list[tuple[Author, Json]]:
    """The work that is judged. A reviewer's bare verdict is none, and replaces none."""
    return latest_each([work for work in given if not is_verdict(work, accept)])


@dataclass
class TaskReader:
    """Collects the records of tasks, which are given one at a time and not kept."""

    options: ReadOptions
    names: Mapping[str, str]
    layout_of: Callable[[Json, list[Json]], Layout]
    file_at: Callable[[str, Address], ImageFile | None]
    where: str
    config: Config | None = None
    _records: list[tuple[Address | None, ImageRecord]] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)
    _unread: Unread = field(default_factory=Unread)
    _superseded: int = 0
    _seated: int = 0
    _only_predicted: int = 0

    def add(
        self, task: Json, title: str, link: str | None = None, snapshot: Snapshot | None = None
    ) -> None:
        """Read a task. One that cannot be read becomes a problem under its `title`."""
        try:
            self._records += list(self._read(task, title, link, snapshot))
        except ItemError as error:
            self._problems.append(Problem(f"{self.where}, {title}", str(error)))

    def dataset(self) -> Dataset:
        """All that was read."""
        names = distinct_names(address for address, _ in self._records if address)
        records = tuple(
            replace(record, name=names[address])
            if address and names[address] != record.name
            else record
            for address, record in self._records
        )
        notes = []
        if areas := ", ".join(sorted(self._unread.text_areas)):
            notes.append(f"text areas count as keywords only if --free-text names them: {areas}")
        if others := ", ".join(sorted(self._unread.others)):
            notes.append(f"passed over results of a kind that is not read: {others}")
        works = (work for record in records for work in record.annotations)
        if notes and not any(work.regions or work.keyword_sets for work in works):
            # Left in, the annotations would say that everyone saw nothing, and agreed on that.
            records = tuple(replace(record, annotations=()) for record in records)
            notes.append("no annotation holds anything else, so the images count as unlabelled")
        if self._superseded:
            earlier = counted(self._superseded, "earlier annotation")
            notes.append(f"passed over {earlier}: each person's latest on a task counts")
        if self._seated:
            imported = counted(self._seated, "annotation")
            notes.append(
                f"{imported}, imported side by side under one login, count as other people's"
            )
        if self._only_predicted:
            tasks = counted(self._only_predicted, "task")
            notes.append(f"{tasks} with predictions alone: --predictions reads those")
        return Dataset(records, problems=tuple(self._problems), notes=tuple(notes))

    def _read(
        self, task: Json, title: str, link: str | None, snapshot: Snapshot | None
    ) -> Iterator[tuple[Address | None, ImageRecord]]:
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        accept = self.options.accept_choice
        given = submitted(task, self.options.predictions)
        authored = counting(given, accept)
        annotations = [work for _, work in authored]
        if len(given) > len(authored):
            self._superseded += sum(not is_verdict(w, accept) for w in given) - len(authored)
        self._seated += sum(bool(author.seat) for author, _ in authored)
        if not given and (task.get("predictions") or task.get("total_predictions")):
            self._only_predicted += 1
        results = [results_of(annotation) for annotation in annotations]
        layout = self.layout_of(data, [result for own in results for result in own])
        on_image = by_image(results, layout)
        verdicts = verdicts_on(task, given, annotations, accept)
        fields = {
            key: value
            for key, value in data.items()
            if isinstance(value, int | float | str)
            and not key.startswith(FIELD_PREFIX)
            and value not in on_image
            and len(str(value)) <= _LONGEST_FIELD
        }
        for text, own_results in on_image.items():
            address = parse_address(text) if text else None
            size = _agreed_size([result for own in own_results for result in own])
            on_it = [verdict for verdict in verdicts if text in images_meant(verdict.tick, layout)]
            work = self._annotations(authored, own_results, size, on_it)
            file = self.file_at(text, address) if text and address else None
            relative = size is None and any(annotation.regions for annotation in work)
            name = address.name if address else title
            origin = Origin(text, snapshot, self.config, accept)
            passed = any(verdict.whole for verdict in on_it)
            record = ImageRecord(
                name, work, file, size, relative, None, link, fields, origin, accepted=passed
            )
            yield address, record

    def _annotations(
        self,
        authored: list[tuple[Author, Json]],
        results: list[list[Json]],
        size: Size | None,
        verdicts: list[Verdict],
    ) -> tuple[Annotation, ...]:
        read = []
        unnamed = 0
        for (author, annotation), work in zip(authored, map(group, results), strict=True):
            prediction = annotation if self.options.predictions else None
            passed = partial(_is_covered, verdicts, annotation)
            regions = read_regions(
                work, size or RELATIVE_FRAME, self.options.accept_choice, passed, prediction
            )
            keywords = tuple(read_keywords(work, self.options, self._unread))
            if has_relations(annotation):
                self._unread.others.add("relations")
            if not (name := self._name(author)):
                unnamed += 1
                name = UNNAMED_ANNOTATOR + (f" {unnamed}" if unnamed > 1 else "")
            seconds = annotation.get("lead_time")
            timed = isinstance(seconds, int | float) and 0 < seconds < 1e9
            read.append(
                Annotation(
                    name, regions, keywords, seconds if timed else None, annotation.get("id")
                )
            )
        return _with_blanks(read)

    def _name(self, author: Author) -> str:
        name = author.name or self.names.get(author.user, author.user)
        return f"{name} (import {author.seat})" if author.seat else name


def _is_covered(verdicts: list[Verdict], annotation: Json, results: list[Json]) -> bool:
    return any(verdict.covers(annotation, results) for verdict in verdicts)


def _with_blanks(annotations: list[Annotation]) -> tuple[Annotation, ...]:
    """The editor saves nothing for a question left blank. Beside others' answers, it means none."""
    asked = {s.question: s.method for work in annotations for s in work.keyword_sets}
    filled = []
    for work in annotations:
        answered = {answer.question for answer in work.keyword_sets}
        blanks = [KeywordSet(q, frozenset(), m) for q, m in asked.items() if q not in answered]
        filled.append(replace(work, keyword_sets=(*work.keyword_sets, *blanks)) if blanks else work)
    return tuple(filled)


def _agreed_size(results: list[Json]) -> Size | None:
    """The size that the results state. None where they state none, or contradict each other."""
    sizes = set(filter(None, map(stated_size, results)))
    largest = max(sizes, default=None)
    return largest if largest and all(same_proportions(largest, s) for s in sizes) else None
