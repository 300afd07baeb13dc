"""What `annograde.export` returns."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from annograde.connectors import NAMELESS_CLASS
from annograde.core import Invalid, Problem, counted, keyword_text

from .edits import Correction, State
from .filters import Candidate
from .selection import Verdict

if TYPE_CHECKING:
    import pandas as pd


_SIZES = {"small (under 32 px)": 32, "medium (32 to 96 px)": 96, "large (96 px or more)": math.inf}
"""COCO's limits, for the side of a square as large as the box."""


class LabelCount(NamedTuple):
    """How many of a label's objects, or of a keyword's images, were written and lost."""

    kept: int
    lost: int


class Exclusion(NamedTuple):
    """An image, or with `region_id` a region, that was not written as drawn, and why."""

    image: str
    reason: str
    region_id: str | None = None
    annotator: str | None = None
    label: str | None = None
    quality: float | None = None
    detail: str | None = None


@dataclass(frozen=True, repr=False)
class ExportResult:
    """What an export wrote, or in a dry run would write, and what it lost.

    Regions are counted once for each object. `splits` counts the images written, and `changes`
    what the format made us alter. For `label-studio`, kept means sent back. Among several
    annotators, `objects_outvoted` were drawn by too few to be counted as objects at all,
    `classes_outvoted` took the majority's class over another, and `classes_tied` had no majority.

    `corrected` lists what `fix` and the decisions changed, and `unapplied` the decisions that were
    not carried out. `sizes` counts the objects by the size of their box, if any was rejected.
    """

    out: Path | None
    format: str
    dry_run: bool
    images_kept: int
    images_lost: int
    regions_kept: int
    regions_lost: int
    labels: Mapping[str, LabelCount]
    splits: Mapping[str, int]
    excluded: Sequence[Exclusion]
    changes: Mapping[str, int]
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]
    objects_outvoted: int = 0
    classes_outvoted: int = 0
    classes_tied: int = 0
    corrected: Sequence[Correction] = ()
    unapplied: Sequence[Problem] = ()
    sizes: Mapping[str, LabelCount] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"ExportResult(format={self.format!r}, images_kept={self.images_kept}, "
            f"images_lost={self.images_lost}, regions_kept={self.regions_kept}, "
            f"regions_lost={self.regions_lost})"
        )

    def _repr_html_(self) -> str:
        from annograde._report import notebook

        return notebook.of_export(self)

    def summary(self) -> str:
        """A sentence on what was written, and one each on any votes and corrections."""
        images = f"{self.images_kept:,} of {counted(self.images_kept + self.images_lost, 'image')}"
        objects = self.regions_kept + self.regions_lost
        regions = f" and {self.regions_kept:,} of {counted(objects, 'region')}" if objects else ""
        splits = ", ".join(f"{count:,} {name}" for name, count in self.splits.items())
        where = f" to {self.out}" if self.out else ""
        return (
            f"{'Would write' if self.dry_run else 'Wrote'} {images}{regions} as {self.format}"
            f"{where}{f' ({splits})' if splits else ''}.{self._votes()}{self._corrections()}"
        )

    def _votes(self) -> str:
        outcomes = {
            "left out {} that most annotators did not draw": self.objects_outvoted,
            "gave {} the majority's class": self.classes_outvoted,
            "tied on the class of {}, where the best region's stands": self.classes_tied,
        }
        said = [text.format(counted(count, "object")) for text, count in outcomes.items() if count]
        return f" The vote {'; '.join(said)}." if said else ""

    def _corrections(self) -> str:
        actions = Counter(entry.action for entry in self.corrected)
        said = ", ".join(f"{count:,} {action}" for action, count in actions.most_common())
        return f" Corrections: {said}." if said else ""

    @cached_property
    def corrections(self) -> pd.DataFrame:
        """`corrected` as a table, with columns such as `label_before` and `box_after`."""
        import pandas as pd

        nothing = State(None)
        rows = [(*c[:-2], *(c.before or nothing), *(c.after or nothing)) for c in self.corrected]
        *own, before, after = Correction._fields
        states = [f"{name}_{when}" for when in (before, after) for name in State._fields]
        return pd.DataFrame(rows, columns=[*own, *states]).convert_dtypes()

    @cached_property
    def by_label(self) -> pd.DataFrame:
        """A row for each label: `label`, `kept`, `lost`."""
        import pandas as pd

        rows = [(label, *count) for label, count in self.labels.items()]
        return pd.DataFrame(rows, columns=["label", *LabelCount._fields])

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """`excluded` as a table."""
        import pandas as pd

        return pd.DataFrame(list(self.excluded), columns=list(Exclusion._fields)).convert_dtypes()


def exclusions(verdict: Verdict, drop: str) -> Iterator[Exclusion]:
    """An entry for the image if it is left out, and for each region that is."""
    name = verdict.image.record.name
    if verdict.left_out:
        yield Exclusion(name, verdict.left_out, detail=verdict.image.failure)
    marked = ", marked to ignore" if drop == "ignore" and not verdict.left_out else ""
    for at, member in enumerate(verdict.objects):
        if at in verdict.faults:
            yield _of_region(member, verdict.faults[at] + marked)
        elif verdict.left_out:
            yield _of_region(member, "its image is left out")
    for member, why in (*verdict.unwritable, *verdict.passed_over):
        yield _of_region(member, why)


def _of_region(member: Candidate, why: str) -> Exclusion:
    shape = member.region.shape
    detail = shape.why if isinstance(shape, Invalid) else member.reason
    return Exclusion(
        member.image, why, member.region_id, member.annotator, member.label, member.quality, detail
    )


def region_counts(verdicts: Sequence[Verdict]) -> dict[str, LabelCount]:
    """Each label's objects."""
    return _counts(Counter((m.label or NAMELESS_CLASS, kept) for m, kept in _fates(verdicts)))


def size_counts(verdicts: Sequence[Verdict]) -> dict[str, LabelCount]:
    """The boxes and outlines of each size, smallest first, on the images that a filter judged."""
    if not any(verdict.rejected for verdict in verdicts):
        return {}
    fates: Counter[tuple[str, bool]] = Counter()
    for member, kept in _fates([v for v in verdicts if v.rejected or not (v.left_out or v.whole)]):
        if shape := member.region.scorable:
            side = math.sqrt(shape.bounds.width * shape.bounds.height)
            fates[next(name for name, limit in _SIZES.items() if side < limit), kept] += 1
    counts = _counts(fates)
    return {name: counts[name] for name in _SIZES if name in counts}


def _fates(verdicts: Sequence[Verdict]) -> Iterator[tuple[Candidate, bool]]:
    for verdict in verdicts:
        for at, member in enumerate(verdict.objects):
            yield member, not (verdict.left_out or at in verdict.faults)
        yield from ((member, False) for member, _ in verdict.unwritable)


def corrections(verdict: Verdict) -> list[Correction]:
    """Of an image that is not written, only the decision that left it out."""
    return [c for c in verdict.corrections if not verdict.left_out or c.action == "image left out"]


def keyword_counts(verdicts: Sequence[Verdict]) -> dict[str, LabelCount]:
    """Each keyword's images."""
    return _counts(
        Counter(
            (keyword_text(keyword), not verdict.left_out)
            for verdict in verdicts
            for winners in verdict.image.consensus.values()
            for keyword in winners
        )
    )


def _counts(fates: Counter[tuple[str, bool]]) -> dict[str, LabelCount]:
    return {
        label: LabelCount(fates[label, True], fates[label, False]) for label, _ in sorted(fates)
    }
