"""From tasks to image records."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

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
from ._geometry import Json, stated_size
from ._layout import Layout, by_image, images_meant
from ._results import (
    Unread,
    acceptances,
    as_text,
    group,
    has_relations,
    is_verdict,
    listed,
    read_keywords,
    read_regions,
    results_of,
)

_LONGEST_FIELD = 1000


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A live task as it was read, in digests: its `images`, and the `work` that counts."""

    task_id: int
    images: str
    work: frozenset[str]


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a record comes from: its image's address in task data and, if live, its task."""

    address: str | None
    snapshot: Snapshot | None


def source_address(record: ImageRecord) -> str | None:
    """The address by which Label Studio knows a record's image. It cannot show a bare file name."""
    address = record.origin.address if isinstance(record.origin, Origin) else None
    if address and (address.startswith("/") or parse_address(address).kind != "path"):
        return address
    return None


def task_id(record: ImageRecord) -> int:
    """The id of the task that a record was pulled from."""
    return int(record.origin.snapshot.task_id)


def submitted(task: Json, predictions: bool) -> list[Json]:
    """A task's annotations without the skips or, if asked for, its predictions."""
    given = task.get("annotations", task.get("completions"))
    return [
        work
        for work in listed(task.get("predictions") if predictions else given)
        if isinstance(work, dict) and not (work.get("was_cancelled") or work.get("skipped"))
    ]


def latest_each(annotations: list[Json]) -> list[Json]:
    """Each person's or model's most recently saved annotation, in order of creation."""
    latest = {}
    for position, work in sorted(enumerate(annotations), key=lambda pair: _recency(pair[1])):
        latest[author_of(work) or position] = position
    kept = [annotations[position] for position in sorted(latest.values())]
    return sorted(kept, key=lambda work: _recency(work)[1])


def author_of(annotation: Json) -> str:
    """The user's id or the model's version, as text. Empty if the annotation names nobody."""
    author = annotation.get("completed_by")
    if isinstance(author, dict):
        author = author.get("id") or author.get("email")
    return str(annotation.get("model_version") or "") if author is None else as_text(author)


def user_names(users: Iterable[Json]) -> dict[str, str]:
    """Each user's full name, by id. Those without one, or with a namesake, go by e-mail."""
    by_id = {author_of({"completed_by": user}): user for user in users}
    full = {
        key: f"{user.get('first_name') or ''} {user.get('last_name') or ''}".strip()
        for key, user in by_id.items()
    }
    uses = Counter(full.values())
    return {
        key: name if name and uses[name] == 1 else str(by_id[key].get("email") or key)
        for key, name in full.items()
    }


@dataclass
class TaskReader:
    """Collects the records of tasks, which are given one at a time and not kept."""

    options: ReadOptions
    names: Mapping[str, str]
    layout_of: Callable[[Json, list[Json]], Layout]
    file_at: Callable[[str, Address], ImageFile | None]
    where: str
    _records: list[tuple[Address | None, ImageRecord]] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)
    _unread: Unread = field(default_factory=Unread)
    _superseded: int = 0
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
        # A reviewer's bare verdict is no annotation, and replaces none made under the same login.
        labelling = [work for work in given if not is_verdict(work, accept)]
        annotations = latest_each(labelling)
        self._superseded += len(labelling) - len(annotations)
        if not given and (task.get("predictions") or task.get("total_predictions")):
            self._only_predicted += 1
        results = [results_of(annotation) for annotation in annotations]
        layout = self.layout_of(data, [result for own in results for result in own])
        on_image = by_image(results, layout)
        verdicts = [result for work in given for result in acceptances(work, accept)]
        accepted = {text for result in verdicts for text in images_meant(result, layout)}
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
            work = self._annotations(annotations, own_results, size, text in accepted)
            file = self.file_at(text, address) if text and address else None
            relative = size is None and any(annotation.regions for annotation in work)
            name, origin = address.name if address else title, Origin(text, snapshot)
            yield address, ImageRecord(name, work, file, size, relative, None, link, fields, origin)

    def _annotations(
        self, annotations: list[Json], results: list[list[Json]], size: Size | None, accepted: bool
    ) -> tuple[Annotation, ...]:
        read = []
        unnamed = 0
        for annotation, work in zip(annotations, map(group, results), strict=True):
            prediction = annotation if self.options.predictions else None
            regions = read_regions(
                work, size or RELATIVE_FRAME, self.options.accept_choice, accepted, prediction
            )
            keywords = tuple(read_keywords(work, self.options, self._unread))
            if has_relations(annotation):
                self._unread.others.add("relations")
            if not (author := author_of(annotation)):
                unnamed += 1
                author = UNNAMED_ANNOTATOR + (f" {unnamed}" if unnamed > 1 else "")
            seconds = annotation.get("lead_time")
            timed = isinstance(seconds, int | float) and 0 < seconds < 1e9
            name = self.names.get(author, author)
            read.append(
                Annotation(
                    name, regions, keywords, seconds if timed else None, annotation.get("id")
                )
            )
        return _with_blanks(read)


def _with_blanks(annotations: list[Annotation]) -> tuple[Annotation, ...]:
    """The editor saves nothing for a question left blank. Beside others' answers, it means none."""
    asked = {s.question: s.method for work in annotations for s in work.keyword_sets}
    filled = []
    for work in annotations:
        answered = {answer.question for answer in work.keyword_sets}
        blanks = [KeywordSet(q, frozenset(), m) for q, m in asked.items() if q not in answered]
        filled.append(replace(work, keyword_sets=(*work.keyword_sets, *blanks)) if blanks else work)
    return tuple(filled)


def _recency(annotation: Json) -> tuple[str, int]:
    number = annotation.get("id")
    return str(annotation.get("updated_at") or ""), number if isinstance(number, int) else 0


def _agreed_size(results: list[Json]) -> Size | None:
    """The size that the results state. None where they state none, or contradict each other."""
    sizes = set(filter(None, map(stated_size, results)))
    largest = max(sizes, default=None)
    return largest if largest and all(same_proportions(largest, s) for s in sizes) else None
