"""Deciding which images and regions are written, with a reason for each that is not."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from annograde.agreement import Assignments
from annograde.connectors import ExportFormat
from annograde.core import DROP, FINE, FIX, ImageResult, Invalid, Region

from .edits import Correction, correction, edits_of
from .filters import Candidate, Filters
from .objects import UNREADABLE, Vote, choose, in_the_running
from .splitting import held_out


@dataclass(slots=True)
class Verdict:
    """What becomes of one image.

    `objects` are those that the caller wants, and `faults` says, by position, why some are not
    good enough. `passed_over` are regions that no filter is to blame for, and `unwritable` those
    that the format cannot hold. With `left_out`, the image is not written, and `rejected` tells
    whether that is for the state of its labels. No limit applies to an image that stays `whole`.
    Unless it was `drawn` on, or looked at for that, it is not known to be empty. It is `spared`
    if it stays only for the sake of a region that a reviewer has kept.
    """

    image: ImageResult
    objects: list[Candidate] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    passed_over: list[tuple[Candidate, str]] = field(default_factory=list)
    unwritable: list[tuple[Candidate, str]] = field(default_factory=list)
    left_out: str | None = None
    rejected: bool = False
    whole: bool = False
    drawn: bool = True
    votes: Counter[Vote] = field(default_factory=Counter)
    corrections: list[Correction] = field(default_factory=list)
    spared: bool = False

    def regions(self, drop: str) -> tuple[Region, ...]:
        """The regions to write, if the image is."""
        regions = []
        for at, member in enumerate(self.objects):
            scores = {"ag_quality": member.quality} if member.quality is not None else {}
            region = member.region
            if scores:
                region = replace(region, attributes={**region.attributes, **scores})
            if at not in self.faults:
                regions.append(region)
            elif drop == "ignore" and not isinstance(region.shape, Invalid):
                regions.append(replace(region, crowd=True, attributes={**scores, "ignore": 1}))
        return tuple(regions)


_Entrant = tuple[Verdict, int, float]
"""An image, the position of the region by which it is ranked, and that region's quality."""


def select(images: Sequence[ImageResult], filters: Filters, form: ExportFormat) -> list[Verdict]:
    """A verdict for each image, in order. The source's own val and test stay whole."""
    labelled = any(region.label for image in images for _, region in image.record.regions())
    held = held_out([image.record for image in images])
    lenient = filters.without_limits()
    verdicts = [
        Verdict(image, whole=is_held and not filters.filter_held_out)
        for image, is_held in zip(images, held, strict=True)
    ]
    running = [in_the_running(v.image, lenient if v.whole else filters) for v in verdicts]
    assignments = Assignments([image for image, _ in running])
    for verdict, (image, set_aside) in zip(verdicts, running, strict=True):
        chosen, passed_over, verdict.votes, verdict.corrections = choose(
            image, assignments, filters
        )
        verdict.passed_over = set_aside + passed_over
        verdict.drawn = bool(assignments.drawing(image.record))
        _sort_out(verdict, chosen, filters, form, labelled=labelled)
    usable = [verdict for verdict in verdicts if not verdict.left_out]
    if filters.keep_top is not None:
        rank = _rank_images if filters.drop == "image" else _rank_regions
        rank(usable, filters.keep_top)
    for verdict in usable:
        _apply_thresholds(verdict, lenient if verdict.whole else filters)
    return verdicts


def _sort_out(
    verdict: Verdict,
    chosen: Sequence[Candidate],
    filters: Filters,
    form: ExportFormat,
    *,
    labelled: bool,
) -> None:
    """Settle all that needs no threshold."""
    image = verdict.image
    for member in chosen:
        region = member.region
        if filters.labels is not None and member.label and member.label not in filters.labels:
            verdict.passed_over.append((member, "label not chosen"))
        elif why := _unwritable(region, form):
            verdict.unwritable.append((member, why))
        else:
            if fault := _fault(region, labelled=labelled):
                verdict.faults[len(verdict.objects)] = fault
            verdict.objects.append(member)
    annotators = {work.annotator for work in image.record.annotations}
    if not annotators:
        verdict.left_out = "unlabelled or skipped"
    elif filters.annotators is not None and annotators.isdisjoint(filters.annotators):
        verdict.left_out = "not labelled by the chosen annotators"
    elif drops := edits_of(image.record, DROP):
        verdict.left_out = drops[0].why
        verdict.corrections = [correction(image.record.name, "image left out", drops[0])]
    elif image.failure:
        verdict.left_out = UNREADABLE
    elif verdict.unwritable and not (verdict.objects or verdict.whole):
        verdict.left_out = "the format can hold none of its regions"


def _unwritable(region: Region, form: ExportFormat) -> str | None:
    if region.crowd and not form.crowds:
        return "the format cannot hold crowd regions"
    if form.holds(region) or isinstance(region.shape, Invalid):
        return None
    return f"the format cannot hold {region.shape.kind}s"


def _fault(region: Region, *, labelled: bool) -> str | None:
    if region.hidden:
        return "hidden by the view"
    if isinstance(region.shape, Invalid):
        return "unusable shape"
    return "no label" if labelled and not region.label else None


def judged(verdict: Verdict) -> Iterable[tuple[int, Candidate]]:
    """The objects that filters apply to: not accepted regions, points, lines or crowds."""
    for at, member in enumerate(() if verdict.whole else verdict.objects):
        if member.region.scorable and not member.region.accepted and at not in verdict.faults:
            yield at, member


def _rank_regions(verdicts: Sequence[Verdict], share: float) -> None:
    by_label: dict[str | None, list[_Entrant]] = defaultdict(list)
    for verdict in verdicts:
        for at, member in judged(verdict):
            by_label[member.label].append((verdict, at, member.quality or 0.0))
    _fault_the_rest(by_label.values(), share)


def _rank_images(verdicts: Sequence[Verdict], share: float) -> None:
    """Rank images by their worst region, each among those that share its rarest label."""
    sound = [(verdict, list(judged(verdict))) for verdict in verdicts if not verdict.faults]
    images = Counter(label for _, members in sound for label in {m.label for _, m in members})
    by_label: dict[str | None, list[_Entrant]] = defaultdict(list)
    for verdict, members in sound:
        if members:
            rarest = min((m.label for _, m in members), key=lambda name: (images[name], name or ""))
            quality, at = min((member.quality or 0.0, at) for at, member in members)
            by_label[rarest].append((verdict, at, quality))
    _fault_the_rest(by_label.values(), share)


def _fault_the_rest(groups: Iterable[list[_Entrant]], share: float) -> None:
    """Keep `share` of each group, at least one, and round so that the total is right too."""
    ranked = [sorted(group, key=lambda entrant: -entrant[2]) for group in groups]
    due = [round(len(group) * share, 9) for group in ranked]
    kept = [max(math.floor(amount), 1) for amount in due]
    short = [at for at, amount in enumerate(due) if amount > kept[at]]
    short.sort(key=lambda at: (kept[at] - due[at], -ranked[at][kept[at]][2]))
    for at in short[: max(math.ceil(round(sum(due), 6)) - sum(kept), 0)]:
        kept[at] += 1
    for group, count in zip(ranked, kept, strict=True):
        for verdict, at, _ in group[count:]:
            verdict.faults[at] = f"not in the top {share * 100:g}%"


def _apply_thresholds(verdict: Verdict, filters: Filters) -> None:
    for at, member in judged(verdict):
        if filters.min_quality is not None and (member.quality or 0.0) < filters.min_quality:
            verdict.faults[at] = f"quality below {filters.min_quality:g}"
        elif filters.keep and not filters.keep(member):
            verdict.faults[at] = "refused by keep="
    fatal = [
        why
        for at, why in verdict.faults.items()
        if _takes_its_image(verdict.objects[at].region, filters.drop, whole=verdict.whole)
    ]
    agreement = verdict.image.fields.get("agreement", 1.0)
    if filters.min_agreement is not None and agreement < filters.min_agreement:
        fatal.append(f"agreement below {filters.min_agreement:g}")
    verdict.rejected = bool(fatal or verdict.faults)
    verdict.spared = bool(fatal) and any(map(_is_kept, verdict.objects))
    verdict.left_out = fatal[0] if fatal and not verdict.spared else None


def _is_kept(member: Candidate) -> bool:
    """Whether a reviewer has passed, corrected or added this very region."""
    region = member.region
    edits = (*edits_of(region, FINE), *edits_of(region, FIX))
    usable = not (region.hidden or isinstance(region.shape, Invalid))
    return usable and region.accepted and any(edit.confidence is None for edit in edits)


def _takes_its_image(region: Region, drop: str, *, whole: bool) -> bool:
    if whole and not region.hidden:
        return False
    # A region that has no place cannot be marked as one to ignore.
    return drop == "image" or (drop == "ignore" and isinstance(region.shape, Invalid))
