"""What `annograde.agree` returns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from annograde.agreement import (
    REGION_FIGURES,
    SCORE_FIGURES,
    Assignments,
    GoldTally,
    KeywordSettings,
    KeywordStudy,
    annotator_table,
    as_table,
    compare_groups,
    comparison_table,
    expert_regions,
    find_disputes,
    gold_figures,
    gold_tallies,
    rows_as_table,
)
from annograde.core import (
    Dataset,
    Finding,
    ImageRecord,
    ImageResult,
    InputError,
    Problem,
    WriteReport,
)

from .gold import Gold

MOST_IN_MATRIX = 300


class AgreeResult:
    """The results of a run. Tables are built when first asked for; no figure is `pd.NA`.

    `docs/agreement.md` lists their columns. `compared` holds a result for each of the dataset's
    images, with its regions matched.
    """

    def __init__(
        self,
        dataset: Dataset,
        compared: Sequence[ImageResult],
        *,
        gold: Gold | None = None,
        settings: KeywordSettings | None = None,
        group_by: str | None = None,
    ) -> None:
        self.dataset = dataset
        self.group_by = group_by
        self.pushed: WriteReport | None = None
        self.compared = compared
        self._gold = gold = gold or Gold()
        settings = replace(settings or KeywordSettings(), expert=gold.expert, gold=gold.keywords)
        self._study = KeywordStudy(dataset, compared, settings)

    def __repr__(self) -> str:
        return (
            f"AgreeResult(images={len(self.dataset.images)}, annotators={len(self.annotators)}, "
            f"questions={len(self.questions)}, problems={len(self.problems)})"
        )

    def _repr_html_(self) -> str:
        from annograde._report import notebook

        return notebook.of_agreement(self)

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Every item that could not be read or pushed."""
        return (*self.dataset.problems, *(self.pushed.problems if self.pushed else ()))

    @cached_property
    def gold(self) -> dict[str, float | None] | None:
        """Everybody's work against the gold or the expert's, if any could be compared."""
        figures = gold_figures(self._on_gold.values(), self._study.gold.values())
        names = (*SCORE_FIGURES, *REGION_FIGURES)
        found = {name: round(figures[name], 6) if name in figures else None for name in names}
        return found if figures["images"] else None

    @property
    def judged_images(self) -> int:
        """How many images were compared with the gold or the expert's work."""
        return int(self.gold["images"] or 0) if self.gold else 0

    def require_gold(self) -> None:
        """Raise `InputError` if the gold or the expert says nothing of anybody's work."""
        if not self.gold:
            raise InputError(
                f"{self._gold.expert or '--gold'}: has regions or keywords for none of the images "
                "and questions that the annotators worked on"
            )

    @property
    def headline(self) -> dict[str, float | None]:
        """The figure that `--fail-under` sets a limit to, by name."""
        if self.gold:
            return {"score on gold": self.gold["score"]}
        return {"mean agreement": self.summary["agreement"]}

    @cached_property
    def found(self) -> tuple[Finding, ...]:
        """Findings of `empty_images`, since people who all hand in nothing agree perfectly."""
        from annograde.checks import Evidence, empty_images

        return tuple(empty_images(Evidence(self.dataset, self.compared, (), lambda *_: ())))

    @cached_property
    def images(self) -> tuple[ImageResult, ...]:
        """Each image's fields and consensus keywords, as they are pushed."""
        return tuple(replace(r, regions=()) if r.regions else r for r in self._study.results())

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """A row for each annotator, worst first."""
        return annotator_table(self.compared, self._assignments, self._study, self._on_gold)

    @property
    def per_image(self) -> pd.DataFrame:
        """A row for each image."""
        return self._study.per_image

    @property
    def questions(self) -> pd.DataFrame:
        """A row for each question and method, with its coefficients and a verdict."""
        return self._study.questions

    @property
    def keywords(self) -> pd.DataFrame:
        """A row for each keyword that was given or declared."""
        return self._study.keywords

    def images_with(self, question: str, keyword: str) -> list[ImageRecord]:
        """The images to which anyone gave a keyword, as `keywords` names it."""
        return [self.dataset.images[at] for at in self._study.images_with(question, keyword)]

    @property
    def consensus(self) -> pd.DataFrame:
        """A row for each winning keyword of each image."""
        return self._study.consensus

    @property
    def methods(self) -> pd.DataFrame:
        """Each annotator's consistency by each method that they used."""
        return self._study.methods

    @property
    def proposals(self) -> pd.DataFrame:
        """Free keywords that several people gave and no vocabulary has, commonest first."""
        return self._study.proposals

    @property
    def spellings(self) -> pd.DataFrame:
        """Keywords that may be misspellings of others, in the form of a synonyms file."""
        return self._study.spellings

    @property
    def groups(self) -> pd.DataFrame:
        """The mean figures of each group of images, under `group_by`."""
        return self._grouped[0]

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The t-tests: between methods, between the rules for invalid keywords, between groups."""
        return comparison_table([*self._study.comparisons, *self._grouped[1]])

    @cached_property
    def disputes(self) -> pd.DataFrame:
        """A row for each object that somebody missed, drew against the rest, or labelled apart."""
        rows = [
            {
                "image": result.record.name,
                "kind": dispute.kind,
                "annotator": dispute.annotator,
                "region_id": dispute.region.region.id,
                "label": dispute.region.region.label,
                "detail": dispute.detail,
            }
            for result in self.compared
            for dispute in find_disputes(result, self._assignments)
            if not dispute.region.region.hidden
        ]
        return rows_as_table(rows, ("image", "kind", "annotator", "region_id", "label", "detail"))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each two annotators who share an image, among the 300 busiest."""
        names = sorted(self.annotators.nlargest(MOST_IN_MATRIX, "images")["annotator"])
        keywords, shared = self._study.pairs(names)
        sums, counts = np.zeros((2, len(names), len(names)))
        at = {name: position for position, name in enumerate(names)}
        for result in self.compared:
            for (one, other), value in result.pairs.items():
                if one in at and other in at:
                    sums[at[one], at[other]] += value
                    counts[at[one], at[other]] += 1
        sums, counts = sums + sums.T, counts + counts.T
        regions = sums / np.where(counts > 0, counts, np.nan)
        shared = np.maximum(shared, counts).astype(np.int64)
        first, second = np.nonzero(np.triu(shared, 1))
        table = as_table(
            {
                "annotator": [names[row] for row in first],
                "other": [names[column] for column in second],
                "images": shared[first, second],
                "keyword_agreement": keywords[first, second],
                "region_agreement": regions[first, second],
            }
        )
        both = table.filter(like="_agreement").mean(axis=1).astype("Float64")
        return table.assign(agreement=both.round(6))

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """`pairs` as a square of `agreement`, annotator by annotator."""
        mirrored = self.pairs.rename(columns={"annotator": "other", "other": "annotator"})
        both_ways = pd.concat([self.pairs, mirrored])
        square = both_ways.pivot(index="annotator", columns="other", values="agreement")
        return square.rename_axis(columns=None)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The headline figures, as `summary.json` holds them. What does not exist is None."""
        from .summary import summarised

        return summarised(self)

    @cached_property
    def _on_gold(self) -> dict[str, GoldTally]:
        records, expert = self.dataset.images, self._study.expert
        right = self._gold.regions if expert is None else expert_regions(records, expert)
        return gold_tallies(records, right, expert)

    @cached_property
    def _assignments(self) -> Assignments:
        return Assignments(self.compared)

    @cached_property
    def _grouped(self) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
        if self.group_by is None:
            return rows_as_table([], ("group", "images")), []
        return compare_groups(self.per_image, self.image_groups)

    @cached_property
    def image_groups(self) -> list[str | None]:
        """Each image's group under `group_by`: a field, its split, or a question's consensus."""
        name, records = self.group_by, self.dataset.images
        if name is None:
            return [None] * len(records)
        fields = {key for record in records for key in record.fields}
        known = sorted({*fields, *self.questions["question"]})
        known += ["split"] if any(record.split for record in records) else []
        found = name if name in known else {k.casefold(): k for k in known}.get(name.casefold())
        if found is None:
            choices = ", ".join(known[:30]) or "none"
            raise InputError(f"--group-by: the images have no field '{name}'; they have {choices}")
        if found in fields:
            values = (record.fields.get(found) for record in records)
            return [None if value is None else str(value) for value in values]
        if found not in set(self.questions["question"]):
            return [record.split for record in records]
        winners = (image.consensus.get(found, ()) for image in self.images)
        return [", ".join(sorted(keyword[-1] for keyword in won)) or None for won in winners]
