"""`annograde.evaluate`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from annograde._engine.run import run
from annograde._engine.settings import ALL_SCORERS, ScorerChoice, ScoreSettings
from annograde._outputs.guard import Outputs, PathLike
from annograde._outputs.tables import write_table
from annograde._score.result import ScoreResult
from annograde.connectors import SourceLike, open_source, source_paths
from annograde.core import (
    Area,
    Dataset,
    ImageRecord,
    ImageResult,
    InputError,
    Invalid,
    ItemError,
    Problem,
    Progress,
    ReadOptions,
    Region,
    Size,
    counted,
    no_progress,
)
from annograde.scorers import ground_truth, why_unusable

from .pairing import pair_images, pair_regions
from .result import Evaluation


def evaluate(
    source: SourceLike,
    *,
    truth: SourceLike,
    truth_format: str | None = None,
    truth_field: str | None = None,
    scorers: ScorerChoice = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Evaluation:
    """Measure how well each scorer ranks regions, against careful annotations of some of them.

    Only images that have a truth are scored. A region is paired by its `truth_id` where it has
    one, and otherwise by overlap.

    Args:
        source: The annotations to score, as for `score`.
        truth: The careful annotations, from any kind of source.
        truth_format: The format of the truth's files, if it is not recognised.
        truth_field: The label field that holds the truth, in a FiftyOne dataset.
        scorers: As for `score`, but all of ours by default.
        out: A `.csv`, `.json` or `.parquet` file for the figures, overall and per label.
        workers: As for `score`.
        scheduler: As for `score`.
        progress: As for `score`.
        **reading: How to read `source`. Of these, only `images` also serves for the truth.
    """
    settings = ScoreSettings.of(scorers or ALL_SCORERS, workers, scheduler)
    outputs = Outputs(source, truth)
    table_path = None if out is None else outputs.table(out)
    options = ReadOptions.of(**reading)
    truth_options = ReadOptions.of(
        images=options.images, source_format=truth_format, fields=truth_field
    )
    # A truth that lies in the source's folder is no annotator.
    options = replace(options, passed_over=tuple(source_paths(truth)))
    drawn = open_source(source, options).pull(progress)
    careful = open_source(truth, truth_options).pull(progress)
    outputs.protect(drawn, careful)
    paired = pair_images(drawn.images, [record for record in careful.images if record.annotations])
    if not paired:
        raise InputError("no image of the source has the name of an annotated image of the truth")

    subset = replace(drawn, images=tuple(record for record, _ in paired))
    scored = ScoreResult.of(run(subset, settings, progress), settings)
    problems = [*scored.problems, *careful.problems]
    pairs = [
        pair
        for image, (_, truth_record) in zip(scored.images, paired, strict=True)
        for pair in _pairs(image, truth_record, problems)
    ]
    evaluation = Evaluation(
        _with_truth(scored.regions, pairs, progress, problems),
        tuple(name for name in settings.columns if name not in ("grade", "reason")),
        unpaired=sum(pair.drawn is not None and pair.truth is None for pair in pairs),
        problems=tuple(dict.fromkeys(problems)),
        notes=(*drawn.notes, *_notes(drawn, paired)),
    )
    if table_path:
        write_table(pd.concat([evaluation.overall, evaluation.per_label]), table_path)
    return evaluation


class _Truth(NamedTuple):
    """A careful region, and a key that tells it from those of all images."""

    key: tuple[str, int]
    id: str
    shape: Area


class _Pair(NamedTuple):
    """A row of the region table: its shape if it was scored, and its truth if it has one."""

    drawn: Area | None
    truth: _Truth | None


def _pairs(image: ImageResult, truth: ImageRecord, problems: list[Problem]) -> Iterator[_Pair]:
    shapes = [r.region.scorable if r.scored else None for r in image.regions]
    size = image.record.size
    careful = _careful_regions(truth, size, problems) if size and any(shapes) else []
    places = pair_regions(image.record, careful)
    for result, shape, at in zip(image.regions, shapes, places, strict=True):
        if result.region.hidden:
            continue
        if shape and at is not None and (target := careful[at].scorable):
            yield _Pair(shape, _Truth((truth.name, at), careful[at].id, target))
        else:
            yield _Pair(shape, None)


def _careful_regions(truth: ImageRecord, size: Size, problems: list[Problem]) -> list[Region]:
    """The usable regions of the first annotator who drew on the image, in its pixels."""
    try:
        annotations = truth.fitted(size).annotations
    except ItemError as error:
        problems.append(Problem(f"truth {truth.name}", str(error)))
        return []
    usable = []
    for region in next((work.regions for work in annotations if work.regions), ()):
        shape = region.scorable
        malformed = region.shape.why if isinstance(region.shape, Invalid) else None
        if why := why_unusable(shape, size) if shape else malformed:
            problems.append(Problem(f"truth {truth.name}, region {region.id}", why))
        elif shape and not region.hidden:
            usable.append(region)
    return usable


def _with_truth(
    table: pd.DataFrame, pairs: Sequence[_Pair], progress: Progress, problems: Sequence[Problem]
) -> pd.DataFrame:
    """The paired rows of the region table, with the columns of their ground truth."""
    found = {row: (p.drawn, p.truth) for row, p in enumerate(pairs) if p.drawn and p.truth}
    if not found:
        cause = problems[0] if problems else "none overlaps one, or names one by its truth_id"
        raise InputError(f"no region could be paired with a region of the truth: {cause}")

    def shapes() -> Iterator[tuple[Area, Area]]:
        for done, (drawn, truth) in enumerate(found.values(), 1):
            yield drawn, truth.shape
            progress("Comparing", done, len(found))

    measured = ground_truth(shapes())
    truths = [truth for _, truth in found.values()]
    numbers: dict[tuple[str, int], int] = {}
    return (
        table.iloc[list(found)]
        .reset_index(drop=True)
        .assign(
            object=[numbers.setdefault(truth.key, len(numbers)) for truth in truths],
            truth_id=pd.Series([truth.id for truth in truths], dtype="string"),
            true_iou=measured.iou,
            true_distance=measured.distance,
            true_score=measured.score,
        )
    )


def _notes(drawn: Dataset, paired: Sequence[tuple[ImageRecord, ImageRecord]]) -> Iterator[str]:
    if without := len(drawn.images) - len(paired):
        yield f"left out {counted(without, 'image')} with no truth"
    if shared := sum(sum(bool(w.regions) for w in truth.annotations) > 1 for _, truth in paired):
        yield f"the truth has several annotators on {counted(shared, 'image')}; the first was taken"
