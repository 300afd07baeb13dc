"""What `annograde.score` returns."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from annograde._engine.run import Run, problems_of
from annograde._engine.settings import ScoreSettings
from annograde.core import (
    IMAGE_FIELDS,
    KINDS,
    Dataset,
    Finding,
    ImageResult,
    Kind,
    Problem,
    RegionResult,
    WriteReport,
)

if TYPE_CHECKING:
    import pandas as pd

    from annograde._agree.gold import Gold
    from annograde._agree.result import AgreeResult


@dataclass(frozen=True, repr=False)
class ScoreResult:
    """The results of a run. Tables are built when first asked for; no score is `pd.NA`.

    `found` holds the findings as objects, likeliest first. Annotators are judged by any `gold`.
    """

    dataset: Dataset
    images: tuple[ImageResult, ...]
    columns: tuple[str, ...]
    pushed: WriteReport | None = None
    found: tuple[Finding, ...] = ()
    gold: Gold | None = None
    audited: bool = False

    @classmethod
    def of(cls, done: Run, settings: ScoreSettings, gold: Gold | None = None) -> ScoreResult:
        """A run's results. Findings on regions that the source's view hides are not listed."""
        found = (
            finding
            for finding in done.findings
            if finding.image is None
            or finding.region is None
            or not done.images[finding.image].regions[finding.region].region.hidden
        )
        return cls(
            done.dataset,
            done.images,
            settings.columns,
            found=tuple(found),
            gold=gold,
            audited=settings.audits,
        )

    def __repr__(self) -> str:
        regions = sum(1 for _ in self)
        return (
            f"ScoreResult(images={len(self.images)}, regions={regions}, "
            f"grades={dict(self.grades)}, problems={len(self.problems)})"
        )

    def _repr_html_(self) -> str:
        from annograde._report import notebook

        return notebook.of_scores(self)

    def __iter__(self) -> Iterator[tuple[ImageResult, RegionResult]]:
        """Every region's result with its image's, less those that the source's view hides."""
        return ((i, r) for i in self.images for r in i.regions if not r.region.hidden)

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        """Every item that could not be read, scored or pushed."""
        pushing = self.pushed.problems if self.pushed else ()
        return (*self.dataset.problems, *problems_of(self.images), *pushing)

    @cached_property
    def grades(self) -> Counter[str]:
        """How many regions have each grade."""
        return Counter(region.grade for _, region in self if region.grade)

    @cached_property
    def mean_quality(self) -> float | None:
        """The mean over all graded regions. An unusable one counts as 0."""
        qualities = [region.worth for _, region in self if region.worth is not None]
        return fmean(qualities) if qualities else None

    @property
    def headline(self) -> dict[str, float | None]:
        """The figures that `--fail-under` sets a limit to, by name."""
        return {"mean quality": self.mean_quality, **(self.agreement.headline if self.gold else {})}

    @cached_property
    def flagged_share(self) -> float | None:
        """The share of objects that are flagged, which `--max-flagged` sets a limit to.

        They are the graded regions, the objects found missing, and the images of keywords alone.
        """
        undrawn = [f for f in self.found if f.flagged and f.region is None and f.image is not None]
        missing = sum(finding.kind == "missing" for finding in undrawn)
        miscalled = {finding.image for finding in undrawn if finding.kind == "wrong_class"}
        tagged = {
            position
            for position, image in enumerate(self.images)
            if not image.regions and any(work.keyword_sets for work in image.record.annotations)
        }
        objects = self.grades.total() + missing + len(tagged | miscalled)
        flagged = sum(region.flagged for _, region in self) + missing + len(miscalled)
        return flagged / objects if objects else None

    @cached_property
    def flagged_kinds(self) -> dict[Kind, int]:
        """How many findings of each kind are flagged, the dataset's kinds first."""
        counts = Counter(finding.kind for finding in self.found if finding.flagged)
        return {kind: counts[kind] for kind in KINDS if kind in counts}

    @property
    def has_keywords(self) -> bool:
        return any(a.keyword_sets for image in self.images for a in image.record.annotations)

    @property
    def has_only_keywords(self) -> bool:
        return self.has_keywords and not any(self)

    @cached_property
    def why_nothing_scored(self) -> str | None:
        """Why no scorer saw a region, if that is so and something is amiss."""
        regions = [result for _, result in self]
        if any(result.scored or "peer" in result.scores for result in regions):
            return None
        if self.has_only_keywords:
            why = "the source has only keywords, which annograde agree and annograde audit judge"
            return None if self.audited else why
        if not regions:
            return "the source has none" if self.images else "the source has no images"
        causes = Counter(_why_unscored(image, result) for image, result in self)
        return "; ".join(f"{count:,} {cause}" for cause, count in causes.most_common())

    def worst(self, count: int = 10) -> list[tuple[ImageResult, RegionResult]]:
        """The flagged regions that have a quality, likeliest errors first."""
        scored = (pair for pair in self if pair[1].flagged and pair[1].quality is not None)
        return heapq.nsmallest(count, scored, key=lambda p: (-p[1].confidence, p[1].quality))

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each region, in the source's order."""
        from .tables import region_table

        return region_table(list(self), self.columns)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each finding, likeliest first. `docs/findings.md` explains the columns."""
        from .tables import finding_table

        return finding_table(self.found, self.images, self.dataset)

    @cached_property
    def agreement(self) -> AgreeResult:
        """All that `annograde.agree` measures, on the same images."""
        from annograde._agree.result import AgreeResult

        return AgreeResult(self.dataset, self.images, gold=self.gold)

    @property
    def annotators(self) -> pd.DataFrame:
        """A row for each annotator, worst first."""
        return self.agreement.annotators

    @cached_property
    def per_image(self) -> pd.DataFrame:
        """A row for each image: the fields that a push writes, without their prefix."""
        import pandas as pd

        table = pd.DataFrame(
            {"image": [image.record.name for image in self.images]}, dtype="string"
        )
        for name in IMAGE_FIELDS:
            cells = [image.fields.get(name) for image in self.images]
            table[name] = pd.Series(cells, dtype="Int64" if name == "flagged" else "Float64")
        return table


def _why_unscored(image: ImageResult, result: RegionResult) -> str:
    region = result.region
    if result.unusable:
        return "unusable"
    if region.crowd:
        return "marked as crowds"
    if not region.scorable:
        return f"drawn as {region.shape.kind}s"
    return "on images that cannot be read" if image.failure else "that no chosen scorer could judge"
