"""`annograde.agree`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import annograde
from annograde._outputs.guard import Outputs, PathLike
from annograde.agreement import KeywordSettings, compare_regions
from annograde.connectors import SourceLike, open_source, passing_over, writable
from annograde.connectors.tables import read_synonyms, read_vocabulary
from annograde.core import (
    AGREEMENT_FIELDS,
    Dataset,
    ImageRecord,
    ImageResult,
    InputError,
    Progress,
    Push,
    ReadOptions,
    RegionResult,
    collector_paused,
    counted,
    no_progress,
)

from .gold import expert_gold, read_gold
from .result import AgreeResult
from .summary import SUMMARY_FILE, TABLE_FILES, write_results


def agree(
    source: SourceLike,
    *,
    out: PathLike | None = None,
    expert: str | None = None,
    gold: SourceLike | None = None,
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
        expert: The annotator whose work is taken to be right.
        gold: Any source of the right regions and keywords of some images, in place of an expert.
        vocabulary: A file of the listed keywords, one a line. Any other counts as typed.
        synonyms: A table `variant,keyword` of spellings to merge.
        min_seconds: Reject annotations that took less time than this.
        group_by: Compare the images by this field, or by their consensus on this question.
        report: An HTML file for the report.
        push: Write each image's agreement, and FiftyOne's consensus labels, as `ag_` fields.
        progress: Called with a stage's name, the items done, and the items in all.
        **reading: The fields of `ReadOptions`, such as `free_text="tags"`.
    """
    right = expert_gold(gold, expert)
    lists = tuple(Path(path).expanduser() for path in (vocabulary, synonyms) if path)
    outputs = Outputs(source, gold, lists)
    folder = None if out is None else _out_folder(Path(out).expanduser(), outputs)
    report_path = outputs.report(report) if report else None
    options = ReadOptions.of(**reading, with_images=False)
    opened = open_source(source, passing_over(options, gold, lists))
    target = writable(opened) if push else None
    with collector_paused():
        listed = read_vocabulary(Path(vocabulary).expanduser()) if vocabulary else {}
        merges = read_synonyms(Path(synonyms).expanduser()) if synonyms else {}
        pulled = opened.pull(progress)
        dataset = _without_hasty(pulled, min_seconds, expert) if min_seconds else pulled
        if gold is not None:
            dataset, right = read_gold(gold, dataset, options, progress)
        outputs.protect(dataset)
        settings = KeywordSettings(vocabulary=listed, synonyms=merges)
        compared = _compared(dataset, progress)
        result = AgreeResult(dataset, compared, gold=right, settings=settings, group_by=group_by)
        if right:
            result.require_gold()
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
    works = sum(len(record.annotations) for record in dataset.images)
    note = (
        f"rejected {rejected:,} of {counted(works, 'annotation')} ({rejected / works:.0%}), "
        f"done in under {least:g} seconds"
    )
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
