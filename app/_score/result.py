"""What `annograde.score` returns."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from annograde._engine.judging import IMAGE_FIELDS
from annograde._engine.pipeline import problems_of
from annograde.core import Dataset, ImageResult, Problem, RegionResult, WriteReport

if TYPE_CHECKING:
    import pandas as pd

    from annograde._agree.result import AgreeResult


@dataclass(frozen=True, repr=False)
class ScoreResult:
    """The results of a run. Tables are built when first asked for; no score is `pd.NA`."""

    dataset: Dataset
    images: tuple[ImageResult, ...]
    columns: tuple[str, ...]
    pushed: WriteReport | None = None

    def __repr__(self) -> str:
        regions = sum(1 for _ in self)
        return (
            f"ScoreResult(images={len(self.images)}, regions={regions}, "
            f"grades={dict(self.grades)}, problems={len(self.problems)})"
        )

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
        """The mean over all regions that have a quality."""
        qualities = [region.quality for _, region in self if region.quality is not None]
        return fmean(qualities) if qualities else None

    def worst(self, count: int = 10) -> list[tuple[ImageResult, RegionResult]]:
        """The flagged regions of lowest quality, those graded poor first."""
        scored = (pair for pair in self if pair[1].flagged and pair[1].quality is not None)
        return heapq.nsmallest(count, scored, key=lambda p: (p[1].grade != "poor", p[1].quality))

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each region, in the source's order."""
        pairs = list(self)
        results = [region for _, region in pairs]
        text: dict[str, list[str | None]] = {
            "image": [image.record.name for image, _ in pairs],
            "region_id": [r.region.id for r in results],
            "annotator": [r.annotation.annotator for r in results],
            "label": [r.region.label for r in results],
            "shape": [r.region.shape.kind for r in results],
        }
        verdicts: dict[str, list[str | None]] = {
            "grade": [r.grade for r in results],
            "reason": [r.reason for r in results],
        }
        import pandas as pd

        columns = {name: pd.Series(cells, dtype="string") for name, cells in text.items()}
        measured = {
            name: pd.Series(verdicts[name], dtype="string")
            if name in verdicts
            else pd.Series([r.scores.get(name) for r in results], dtype="Float64")
            for name in self.columns
        }
        return pd.DataFrame(columns | measured)

    @cached_property
    def agreement(self) -> AgreeResult:
        """All that `annograde.agree` measures, on the same images."""
        from annograde._agree.result import AgreeResult

        return AgreeResult(self.dataset, self.images)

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
        for name in (*IMAGE_FIELDS, "agreement", "invalid_share"):
            cells = [image.fields.get(name) for image in self.images]
            table[name] = pd.Series(cells, dtype="Int64" if name == "flagged" else "Float64")
        return table
