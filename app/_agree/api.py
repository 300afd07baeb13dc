"""`annograde.agree`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import annograde
from annograde._outputs.guard import Outputs, PathLike
from annograde.agreement import KeywordSettings, compare_regions
from annograde.connectors import SourceLike, match_images, open_source, writable
from annograde.connectors.tables import DEFAULT_QUESTION, read_gold, read_synonyms, read_vocabulary
from annograde.core import (
    AGREEMENT_FIELDS,
    Dataset,
    ImageRecord,
    ImageResult,
    InputError,
    Keyword,
    Progress,
    Push,
    ReadOptions,
    RegionResult,
    collector_paused,
    counted,
    no_progress,
)

from .result import AgreeResult
from .summary import SUMMARY_FILE, TABLE_FILES, write_results


def agree(
    source: SourceLike,
    *,
    out: PathLike | None = None,
    expert: str | None = None,
    gold: PathLike | None = None,
    vocabulary: PathLike | None = None,
    synonyms: PathLike | None = None,
    min_seconds: float | None = None,
    group_by: str | None = None,
    report: PathLike | None = None,
    push: bool = False,
    progress: Progress = no_progress,
    **reading: Any,
) -> AgreeResult:
    """Measure how far annotators agree on keywords and regions. No pixels are read.

    Args:
        source: Files or folders, a Label Studio project address, `"fiftyone:NAME"`, or a
            FiftyOne dataset or view.
        out: A folder for `summary.json` and the tables.
        expert: The annotator whose keywords are taken to be right.
        gold: A table `image,keyword` of the right keywords, in place of an expert.
        vocabulary: A file of the listed keywords, one a line. Any other counts as typed.
        synonyms: A table `variant,keyword` of spellings to merge.
        min_seconds: Reject annotations that took less time than this.
        group_by: Compare the images by this field, or by their consensus on this question.
        report: An HTML file for the report.
        push: Write each image's agreement, and FiftyOne's consensus labels, as `ag_` fields.
        progress: Called with a stage's name, the items done, and the items in all.
        **reading: The fields of `ReadOptions`, such as `free_text="tags"`.
    """
    if expert is not None and gold is not None:
        raise InputError("give either --expert or --gold, not both")
    lists = tuple(Path(path).expanduser() for path in (gold, vocabulary, synonyms) if path)
    outputs = Outputs(source, lists)
    folder = None if out is None else _out_folder(Path(out).expanduser(), outputs)
    report_path = outputs.report(report) if report else None
    options = ReadOptions.of(**reading)
    opened = open_source(source, replace(options, passed_over=(*options.passed_over, *lists)))
    target = writable(opened) if push else None
    with collector_paused():
        truth = read_gold(Path(gold).expanduser(), options) if gold else Dataset(())
        listed = read_vocabulary(Path(vocabulary).expanduser()) if vocabulary else {}
        merges = read_synonyms(Path(synonyms).expanduser()) if synonyms else {}
        pulled = opened.pull(progress)
        outputs.protect(pulled)
        dataset = _without_hasty(pulled, min_seconds, expert) if min_seconds else pulled
        matched = _gold_by_name(truth, dataset)
        dataset = _with_remarks_on_gold(dataset, truth, len(matched))
        settings = KeywordSettings(expert, _gold_answers(matched), listed, merges)
        compared = _compared(dataset, progress)
        result = AgreeResult(dataset, compared, settings=settings, group_by=group_by)
        if (gold or expert) and not result.judged_images:
            raise InputError(
                f"{gold or expert}: has keywords for none of the images and questions that the "
                "annotators answered"
            )
        progress("Measuring", 0, 0)
        result.summary  # noqa: B018 - A bad group_by is refused before anything is written.
        if folder:
            write_results(result, folder)
    if report_path:
        annograde.write_report(result, report_path)
    if target:
        images = [replace(i, record=r) for i, r in zip(result.images, pulled.images, strict=True)]
        result.pushed = target.push(Push(images, AGREEMENT_FIELDS), progress)
    return result


def _out_folder(folder: Path, outputs: Outputs) -> Path:
    if folder.is_file():
        raise InputError(f"{folder}: is a file; --out names a folder for the tables")
    for name in (SUMMARY_FILE, *TABLE_FILES):
        outputs.file(folder / name)
    return folder


def _gold_by_name(gold: Dataset, dataset: Dataset) -> dict[str, ImageRecord]:
    """The gold records, under the dataset's names for their images."""
    matches = match_images(dataset.images, gold.images)
    return {dataset.images[at].name: gold.images[other] for at, other in matches.items()}


def _gold_answers(gold: Mapping[str, ImageRecord]) -> dict[str, dict[str, frozenset[Keyword]]]:
    found: defaultdict[str, dict[str, frozenset[Keyword]]] = defaultdict(dict)
    for name, record in gold.items():
        for work in record.annotations:
            for answer in work.keyword_sets:
                question = "" if answer.question == DEFAULT_QUESTION else answer.question
                found[question][name] = answer.keywords
    return found


def _with_remarks_on_gold(dataset: Dataset, gold: Dataset, matched: int) -> Dataset:
    notes = [*dataset.notes, *gold.notes]
    if (unmatched := len(gold.images) - matched) > 0:
        notes.append(f"--gold names {counted(unmatched, 'image')} that the source does not have")
    return replace(dataset, problems=dataset.problems + gold.problems, notes=tuple(notes))


def _without_hasty(dataset: Dataset, least: float, expert: str | None) -> Dataset:
    """Less the annotations done too quickly. Those without a time stay, and the expert's."""
    if all(work.seconds is None for record in dataset.images for work in record.annotations):
        raise InputError("--min-seconds: the source does not say how long any annotation took")
    records, rejected = [], 0
    for record in dataset.images:
        kept = tuple(
            work
            for work in record.annotations
            if work.seconds is None
            or work.seconds >= least
            or work.annotator.casefold() == (expert or "").casefold()
        )
        hasty = len(record.annotations) - len(kept)
        records.append(replace(record, annotations=kept) if hasty else record)
        rejected += hasty
    note = f"rejected {counted(rejected, 'annotation')} done in under {least:g} seconds"
    return replace(dataset, images=tuple(records), notes=(*dataset.notes, note))


def _compared(dataset: Dataset, progress: Progress) -> list[ImageResult]:
    results = []
    for done, record in enumerate(dataset.images, 1):
        drawn = any(work.regions for work in record.annotations)
        if not drawn and any(work.keyword_sets for work in record.annotations):
            results.append(ImageResult(record))
        else:
            results.append(_compare(record))
            progress("Comparing regions", done, len(dataset.images))
    return results


def _compare(record: ImageRecord) -> ImageResult:
    drawn = list(record.regions())
    found = compare_regions(record, [None] * len(drawn))
    regions = tuple(
        RegionResult(
            work, region, {} if peer is None else {"peer": peer}, object_index=index, best=best
        )
        for (work, region), peer, index, best in zip(
            drawn, found.peer, found.object_index, found.best, strict=True
        )
    )
    fields = {} if found.agreement is None else {"agreement": found.agreement}
    return ImageResult(record, regions, fields, pairs=found.pairs)
