"""From scored images to all that an export will hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from annograde.connectors import (
    EXPORT_FORMATS,
    NAMELESS_CLASS,
    Sample,
    TrainingSet,
)
from annograde.core import (
    FINE,
    KINDS,
    Dataset,
    Finding,
    ImageRecord,
    ImageResult,
    Problem,
    Progress,
    counted,
)

from .correcting import Corrected
from .filters import Filters, is_unflagged
from .images import ImageFacts, examine
from .keywords import KeywordEditor
from .naming import file_names
from .selection import Verdict, select
from .splitting import assign_splits, count_leaks, existing_splits, is_divided
from .task import KEYWORDS, REJECTS
from .threads import in_threads

_YOLO_SHARES = (0.8, 0.2)
_ALL_TO_TRAIN = (1.0,)
_NO_IMAGE = ImageFacts("", "")


@dataclass(frozen=True, slots=True)
class Plan:
    """`verdicts` cover every image of the source; `facts` follow the samples of `chosen`."""

    format: str
    drop: str
    verdicts: Sequence[Verdict]
    chosen: TrainingSet
    facts: Sequence[ImageFacts]
    notes: tuple[str, ...]
    unapplied: Sequence[Problem]


def make_plan(
    dataset: Dataset,
    corrected: Corrected,
    name: str,
    filters: Filters,
    shares: Sequence[float] | None,
    seed: int,
    progress: Progress,
) -> Plan:
    """Check the images, select, and give each image its split and its file name."""
    form, images = EXPORT_FORMATS[name], corrected.images

    def checked(image: ImageResult) -> tuple[ImageResult, ImageFacts | None]:
        if form.image_path(Sample(image, (), "")):
            return examine(image, common_formats_only=form.by_stem)
        return image, None

    examined = in_threads(checked, images, "Checking images", progress)
    facts = [known or _NO_IMAGE for _, known in examined]
    region_filters = replace(filters, labels=None) if name == KEYWORDS else filters
    verdicts = select([image for image, _ in examined], region_filters, form)
    for verdict in verdicts:
        _adjust(verdict, name, filters)
    unapplied = _edit_keywords(verdicts, dataset, filters) if name == KEYWORDS else []
    splits = _splits(images, name, shares, seed)
    written = [at for at, verdict in enumerate(verdicts) if not verdict.left_out]
    names = [""] * len(verdicts)
    for split in {splits[at] for at in written}:
        members = [at for at in written if splits[at] == split]
        wanted = [(verdicts[at].image.record.name, facts[at].suffix) for at in members]
        for at, file_name in zip(members, file_names(wanted, by_stem=form.by_stem), strict=True):
            names[at] = file_name
    samples = [
        Sample(verdicts[at].image, verdicts[at].regions(filters.drop), names[at], splits[at])
        for at in written
    ]
    rewritten = Counter(why for at in written if (why := facts[at].rewrite))
    return Plan(
        name,
        filters.drop,
        verdicts,
        TrainingSet(samples, _classes(dataset, samples, form.first_class), rewritten, dataset),
        [facts[at] for at in written],
        (*corrected.notes, *_notes(name, dataset, verdicts, samples, splits, filters, shares)),
        [*corrected.unapplied, *unapplied],
    )


def _adjust(verdict: Verdict, name: str, filters: Filters) -> None:
    """Each format needs its kind of work, and Label Studio is sent what the others leave out."""
    if name not in (KEYWORDS, REJECTS) and not verdict.drawn:
        verdict.left_out = verdict.left_out or "has keywords, but nobody was asked to draw"
    if name == KEYWORDS and not verdict.image.consensus:
        verdict.left_out = verdict.left_out or "no keywords"
    if name == REJECTS:
        if filters.keep is is_unflagged and not verdict.left_out:
            verdict.rejected |= any(finding.flagged for finding in _not_fine(verdict.image))
        verdict.left_out = None if verdict.rejected else verdict.left_out or "passed the filter"
        verdict.faults, verdict.passed_over = {}, []


def _not_fine(image: ImageResult) -> Iterator[Finding]:
    """The findings on its missing objects and keywords, less those that a reviewer has passed."""
    fine = [decision for decision in image.record.decisions if decision.ruling == FINE]
    for finding in image.findings:
        if KINDS[finding.kind].about == "object" and not any(d.concerns(finding) for d in fine):
            yield finding


def _edit_keywords(
    verdicts: Sequence[Verdict], dataset: Dataset, filters: Filters
) -> list[Problem]:
    editor = KeywordEditor(dataset, filters.labels)
    for verdict in verdicts:
        verdict.image, made = editor.edited(verdict.image)
        verdict.corrections += made
    return editor.unapplied


def has_splits(records: Sequence[ImageRecord], name: str, shares: Sequence[float] | None) -> bool:
    """Whether the export will hold some images out from others."""
    return is_divided(records) or max(_shares(records, name, shares) or [1]) < 1


def _shares(
    records: Sequence[ImageRecord], name: str, asked: Sequence[float] | None
) -> Sequence[float] | None:
    """YOLO cannot be trained on without a validation set, so it gets one unasked."""
    if name == REJECTS:
        return None
    if asked or is_divided(records):
        return asked or _ALL_TO_TRAIN
    return _YOLO_SHARES if name.startswith("yolo") and not any(existing_splits(records)) else None


def _splits(
    images: Sequence[ImageResult], name: str, asked: Sequence[float] | None, seed: int
) -> list[str | None]:
    records = [image.record for image in images]
    if shares := _shares(records, name, asked):
        return assign_splits(images, shares, seed)
    only = next(filter(None, existing_splits(records)), None) if name.startswith("yolo") else None
    return [only] * len(images)


def _classes(dataset: Dataset, samples: Sequence[Sample], first: int | None) -> dict[str, int]:
    """The source's class ids, then one for each undeclared label. No filter has a say in them.

    Last come the labels that a reviewer has brought in.
    """
    regions = (region for record in dataset.images for _, region in record.regions())
    # Only COCO, which keeps its own ids, gives a crowd a class.
    drawn = {region.label for region in regions if first is None or not region.crowd}
    labels = {NAMELESS_CLASS} if drawn == {None} else {label for label in drawn if label}
    undeclared = sorted(labels - dataset.classes.keys()) + _brought_in(dataset, samples)
    free = count(max(dataset.classes.values(), default=0) + 1)
    classes = {**dataset.classes, **dict(zip(undeclared, free, strict=False))}
    if first is None:
        return classes
    return {label: n for n, label in enumerate(sorted(classes, key=classes.__getitem__), first)}


def _brought_in(dataset: Dataset, samples: Sequence[Sample]) -> list[str]:
    edited = {r.label for sample in samples for r in sample.regions if r.label and r.decisions}
    drawn = (
        r.label for record in dataset.images for _, r in record.regions() if edited and not r.crowd
    )
    return sorted(edited.difference(dataset.classes, drawn))


def _notes(
    name: str,
    dataset: Dataset,
    verdicts: Sequence[Verdict],
    samples: Sequence[Sample],
    splits: Sequence[str | None],
    filters: Filters,
    shares: Sequence[float] | None,
) -> Iterator[str]:
    if shares and is_divided(dataset.images):
        yield "the source's splits were kept; --split applies only to images that have none"
    if filters.any_limit and (whole := sum(v.whole and not v.left_out for v in verdicts)):
        yield (
            f"the source's val and test, {counted(whole, 'image')}, were not filtered, so that "
            "results on them stay comparable; --filter-held-out filters them too"
        )
    if new := _brought_in(dataset, samples):
        yield f"the decisions bring in classes that the source lacks: {', '.join(new)}"
    if spared := sum(v.spared and not v.left_out for v in verdicts):
        yield (
            f"a reviewer's regions keep {counted(spared, 'image')} that the filters reject; any "
            "rejected regions there go alone, unless --drop ignore marks them"
        )
    copies = sum(v.image.original is not None for v in verdicts)
    if leaks := count_leaks(samples):
        yield f"train has a copy of {counted(leaks, 'image')} of the source's val or test"
    elif copies and has_splits(dataset.images, name, shares) and not is_divided(dataset.images):
        yield f"each picture's copies were put in one split; {copies:,} images have a copy"
    if not samples:
        yield "no image is left to write"
    elif emptied := set(splits) - {sample.split for sample in samples} - {None}:
        yield f"no image is left in: {', '.join(sorted(map(str, emptied)))}"
    if name.startswith("yolo") and "val" not in splits:
        remedy = "give the source one" if is_divided(dataset.images) else "--split 80/20 makes one"
        yield f"data.yaml has no val split, which training needs; {remedy}"
    alone = sum("agreement" not in sample.image.fields for sample in samples)
    if filters.min_agreement is not None and alone:
        yield f"--min-agreement lets {counted(alone, 'image')} pass that had only one annotator"
