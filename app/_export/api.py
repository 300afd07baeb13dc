"""`annograde.export`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from annograde._decisions.review import DecidedRows, DecisionFiles, Review, unapplied_notes
from annograde._engine.run import problems_of
from annograde._engine.settings import ScoreSettings
from annograde._engine.views import widened
from annograde._outputs.guard import PathLike
from annograde._score.result import ScoreResult
from annograde.connectors import EXPORT_FORMATS, SourceLike, open_source, passing_over, source_paths
from annograde.core import Dataset, InputError, Progress, ReadOptions, no_progress

from .correcting import with_edits
from .filters import Candidate, Filters, Names, as_share, is_unflagged, known_names, one_of
from .folder import ExportFolder
from .plan import Plan, has_splits, make_plan
from .protection import protect_earlier, protect_source
from .result import (
    ExportResult,
    corrections,
    exclusions,
    keyword_counts,
    region_counts,
    size_counts,
)
from .scores import Needs, check_content, results_for
from .splitting import Shares, as_shares
from .task import KEYWORDS, REJECTS
from .writing import manifest_head, rehearse, write


def export(
    source: SourceLike | ScoreResult,
    *,
    format: str,  # noqa: A002 (named as the command's option)
    out: PathLike | None = None,
    fix: bool = False,
    decisions: DecisionFiles = None,
    model: str | Path | None = None,
    detections: SourceLike | None = None,
    min_quality: float | None = None,
    keep_top: str | float | None = None,
    min_agreement: float | None = None,
    labels: Names = (),
    annotators: Names = (),
    without_annotators: Names = (),
    keep: Callable[[Candidate], object] | None = None,
    drop: str = "image",
    choose: str = "best",
    vote: bool = True,
    filter_held_out: bool = False,
    split: Shares | None = None,
    seed: int = 0,
    link: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ExportResult:
    """Write a training set with one region for each object, corrected and filtered as asked.

    Args:
        source: Whatever `score` takes, or the result of `score` or `audit`.
        format: `coco`, `yolo`, `yolo-seg`, `yolo-obb`, `masks`, `keywords`, or `label-studio`,
            which writes the rejected images instead, as tasks.
        out: The folder to write. An earlier export there is replaced; other files are left.
        fix: Audit, and correct in the export what is surely wrong. A result is not audited again:
            its own findings are used.
        decisions: A table of findings with its `decision` column filled, or several.
        model: For `fix`, as in `audit`, like `detections`.
        min_quality: Reject regions of lower quality.
        keep_top: Keep only this share of each label, such as `"50%"` or `0.5`.
        min_agreement: Leave out images whose annotators agree less.
        labels: Write only these labels, under the ids that they always have.
        annotators: Use only these annotators' work.
        without_annotators: Use everybody's work but theirs.
        keep: Called with each `Candidate`; a false result rejects it.
        drop: What goes with a rejected region: its `image`, only the `region`, or nothing, the
            region being marked as one to `ignore`.
        choose: Of several regions of one object, the `best` or their `consensus`.
        vote: Write the majority's class, and no object that most of its annotators left out.
        filter_held_out: Filter the source's own `val` and `test` too. They otherwise stay whole.
        split: Shares for training, validation and testing, such as `"80/10/10"`.
        seed: Picks which images go to which split.
        link: Make hard links to the images, instead of copies.
        dry_run: Write nothing, and give the same result.
        workers: As in `score`, like `scheduler`, `progress` and `**reading`.

    Accepted regions, points, lines and crowd regions pass every filter on quality, and `keep`.
    """
    name = one_of(format.strip().lower(), EXPORT_FORMATS, "--format")
    filters = Filters(
        min_quality,
        as_share(keep_top),
        min_agreement,
        keep=keep,
        drop=drop,
        choose=choose,
        # Those who correct the rejects must see all that was drawn, in every split.
        vote=vote and name != REJECTS,
        filter_held_out=filter_held_out or name == REJECTS,
    )
    if drop == "ignore" and name not in ("coco", "masks"):
        raise InputError(f"{name} cannot mark regions to ignore; use coco, or another --drop")
    auditing = fix and not isinstance(source, ScoreResult)
    _check_fix(name, fix=fix, unused=not auditing and (model, detections) != (None, None))
    decided = DecidedRows(decisions)
    shares = None if split is None else as_shares(split)
    path = None if out is None else Path(out).expanduser()
    given = [] if isinstance(source, ScoreResult) else source_paths(source)
    if not (path or dry_run):
        raise InputError("name the folder to write with --out")
    folder = ExportFolder(path, EXPORT_FORMATS[name].entries) if path else None
    options = passing_over(ReadOptions.of(**reading), detections, *decided.paths)
    if isinstance(source, ScoreResult):
        if reading:
            raise InputError(f"give {', '.join(reading)} to score(); its result is already read")
        dataset, earlier = source.dataset, source
    else:
        dataset, earlier = open_source(source, options).pull(progress), None
    audit = None
    if auditing:
        # The encoder's libraries take a second to load.
        from annograde._audit.settings import with_audit, with_detections

        whole, detected = with_detections(widened(dataset, progress), detections, progress)
        dataset = replace(dataset, notes=whole.notes, problems=whole.problems, files=whole.files)
        audit = partial(with_audit, model=model, progress=progress, detections=detected)
    if folder:
        protect_source(folder, dataset, [*given, *filter(None, [options.images])])
    filters = _with_names(filters, dataset, name, labels, annotators, without_annotators)
    if name == REJECTS and not filters.any_limit:
        filters = replace(filters, keep=is_unflagged)
    settings = ScoreSettings.of(None, workers, scheduler)
    check_content(dataset, name)
    review = decided.review(dataset)
    needs = Needs(name, filters, review, audit, has_splits(dataset.images, name, shares))
    dataset, images = results_for(dataset, earlier, needs, settings, progress)
    corrected = with_edits(dataset, images, name, review, fix=fix)
    plan = make_plan(dataset, corrected, name, filters, shares, seed, progress)
    if folder:
        protect_earlier(folder, dataset, plan)
    if folder is None or dry_run:
        rehearse(plan)
        return _result(plan, dataset, review, path, dry_run=True)
    result = _result(plan, dataset, review, path, dry_run=False)
    asked = {"fix": fix, "decisions": decided.paths, "model": model}
    asked["detections"] = None if detections is None else source_paths(detections)
    head = manifest_head(filters, given, **asked, split=shares, seed=seed, reading=reading)
    write(plan, result, folder, head, link=link, progress=progress)
    return result


def _check_fix(form: str, *, fix: bool, unused: bool) -> None:
    """`unused` says that a model or detections were given, and no audit will run."""
    if fix and form == REJECTS:
        raise InputError(f"--fix corrects a training set; {REJECTS} sends tasks back as drawn")
    if unused and fix:
        raise InputError("give model and detections to audit(); its result is not audited again")
    if unused:
        raise InputError("--model and --detections serve only --fix")


def _with_names(
    filters: Filters, dataset: Dataset, form: str, labels: Names, only: Names, without: Names
) -> Filters:
    """The filters with the labels and annotators that were asked for, if the source has them."""
    work = [annotation for record in dataset.images for annotation in record.annotations]
    if labels and form == KEYWORDS:
        chosen = {
            step for a in work for s in a.keyword_sets for path in s.keywords for step in path
        }
        filters = replace(filters, labels=known_names(labels, sorted(chosen), "--labels"))
    elif labels:
        drawn = {region.label for a in work for region in a.regions if region.label}
        known = sorted(drawn | dataset.classes.keys())
        filters = replace(filters, labels=known_names(labels, known, "--labels"))
    if only or without:
        people = sorted({annotation.annotator for annotation in work})
        wanted = known_names(only or people, people, "--annotators")
        unwanted = known_names(without, people, "--without-annotators")
        filters = replace(filters, annotators=wanted - unwanted)
    return filters


def _result(
    plan: Plan, dataset: Dataset, review: Review, out: Path | None, *, dry_run: bool
) -> ExportResult:
    regions = region_counts(plan.verdicts)
    samples = plan.chosen.samples
    votes = Counter(vote for verdict in plan.verdicts for vote in verdict.votes.elements())
    return ExportResult(
        out=out,
        format=plan.format,
        dry_run=dry_run,
        images_kept=len(samples),
        images_lost=len(plan.verdicts) - len(samples),
        regions_kept=sum(count.kept for count in regions.values()),
        regions_lost=sum(count.lost for count in regions.values()),
        labels=keyword_counts(plan.verdicts) if plan.format == KEYWORDS else regions,
        splits=dict(sorted(Counter(s.split for s in samples if s.split).items())),
        excluded=[entry for verdict in plan.verdicts for entry in exclusions(verdict, plan.drop)],
        changes=plan.chosen.changes,  # The writer goes on counting in it.
        notes=(*dataset.notes, *review.notes, *plan.notes, *unapplied_notes(plan.unapplied)),
        problems=(
            *dataset.problems,
            *review.problems,
            *problems_of(v.image for v in plan.verdicts),
        ),
        objects_outvoted=votes["object"],
        classes_outvoted=votes["class"],
        classes_tied=votes["tie"],
        corrected=[entry for verdict in plan.verdicts for entry in corrections(verdict)],
        unapplied=plan.unapplied,
        sizes=size_counts(plan.verdicts) if plan.format not in (KEYWORDS, REJECTS) else {},
    )
