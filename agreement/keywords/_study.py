"""Everything that is measured on a dataset's keywords."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from annograde.core import AGREEMENT_FIELDS, Dataset, ImageResult, keyword_text

from .._arrays import Floats, Ints, mean, share, total
from .._frames import as_table, stacked
from .._gold import GoldTally
from .._standing import Standing, standings
from ._coding import code_keywords
from ._comparisons import t_tests
from ._consensus import Consensus, keyword_consensus
from ._expert import annotator_references, expert_named, experts_for, gold_references
from ._marks import crowd_marks, gold_tallies
from ._measures import ANSWER_RATIOS, Terms, answer_terms, further_item_terms, pooled
from ._pairs import keyword_pairs
from ._pushed import image_figures, merged_results
from ._settings import KeywordSettings
from ._spammers import spam_verdicts
from ._tables import (
    consensus_table,
    keyword_table,
    proposal_table,
    question_table,
    spelling_table,
)
from ._votes import Votes

_METHODS = ("vocabulary", "hierarchy", "free")


class KeywordStudy:
    """The paper's measures and ours, as tables that are computed when first asked for.

    `results` are those of `dataset.images`, with any agreement of their regions. An expert is
    left out of every figure about the crowd, but not out of the two that are pushed or of `pairs`.
    """

    def __init__(
        self,
        dataset: Dataset,
        results: Sequence[ImageResult],
        settings: KeywordSettings | None = None,
    ) -> None:
        settings = settings or KeywordSettings()
        coded = code_keywords(dataset, settings)
        self._results, self._images, self._people = results, coded.images, coded.annotators
        self._everyone = self._crowd = coded.questions
        self.expert = expert_named(settings.expert, self._people)
        if self.expert is None:
            references = gold_references(settings.gold, coded.images)
        else:
            references = annotator_references(dataset, self.expert)
            without = (votes.without(self._people.index(self.expert)) for votes in self._everyone)
            self._crowd = [votes for votes in without if votes.items]
        self._experts = experts_for(self._crowd, references)

    @cached_property
    def questions(self) -> pd.DataFrame:
        """A row for each question and method, with its coefficients and a verdict."""
        return question_table(self._decided, self._experts, self._image_rank)

    @cached_property
    def keywords(self) -> pd.DataFrame:
        """A row for each keyword that was given or declared."""
        return keyword_table(self._crowd, self._image_rank)

    @cached_property
    def consensus(self) -> pd.DataFrame:
        """A row for each winning keyword."""
        return consensus_table(self._decided, self._images)

    @cached_property
    def proposals(self) -> pd.DataFrame:
        """Free keywords that several people gave and no vocabulary has, commonest first."""
        return proposal_table(self._crowd)

    @cached_property
    def spellings(self) -> pd.DataFrame:
        """Keywords that may be misspellings of others, in the form of a synonyms file."""
        return spelling_table(self._crowd)

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """A row for each annotator, if there are keywords at all."""
        count, crowd = len(self._people), self._crowd
        groups = [votes.answer_annotator for votes in crowd]
        columns: dict[str, Any] = {"annotator": self._people}
        if not crowd:
            return as_table(columns)
        given = sum(total(v.answer_annotator[v.vote_answer], v.vote_chosen, count) for v in crowd)
        columns["keywords"] = np.asarray(given, dtype=np.int64)
        columns["consistency"], skipped = self._consistency(range(len(crowd)))
        columns["consistency_skipped"] = skipped.astype(np.int64)
        columns |= {name: pooled(groups, self._terms, name, count) for name in ANSWER_RATIOS}
        columns["skill"], verdicts = spam_verdicts(crowd, self._shared_images)
        columns["verdict"] = [
            verdict if answered else None
            for verdict, answered in zip(
                verdicts, total(np.concatenate(groups), 1, count), strict=True
            )
        ]
        return as_table(columns)

    @cached_property
    def standings(self) -> dict[str, Standing]:
        """Each annotator's standing, by their agreement with the majority of the others."""
        if not self._crowd:
            return {}
        images = dict(zip(self._people, self._shared_images.astype(int).tolist(), strict=True))
        return standings(crowd_marks(self._crowd, self._terms, self._people), images)

    @cached_property
    def gold(self) -> dict[str, GoldTally]:
        """Each annotator's keywords against those of the expert or the gold."""
        return gold_tallies(self._crowd, self._experts, self._people)

    @cached_property
    def methods(self) -> pd.DataFrame:
        """Each annotator's consistency by each method that they used."""
        parts = []
        for method in _METHODS:
            these = [at for at, votes in enumerate(self._crowd) if votes.lexicon.method == method]
            if these:
                voters = [
                    v.answer_annotator[v.vote_answer] for v in (self._crowd[a] for a in these)
                ]
                users = np.flatnonzero(np.bincount(np.concatenate(voters)))
                names = np.array(self._people, dtype=object)[users]
                consistency = self._consistency(these)[0][users]
                parts.append({"annotator": names, "method": method, "consistency": consistency})
        return stacked(parts, ("annotator", "method", "consistency"))

    @cached_property
    def per_image(self) -> pd.DataFrame:
        """A row for each of the dataset's images."""
        groups = [votes.item_image for votes in self._crowd]
        terms = list(map(further_item_terms, self._crowd, self._experts, strict=True))
        names = ("invalid_expert", "accuracy_expert", "accuracy_majority", "free_share")
        columns = dict(zip(AGREEMENT_FIELDS, self._figures, strict=True))
        columns |= {name: pooled(groups, terms, name, len(self._images)) for name in names}
        counts = np.array([len(result.record.annotations) for result in self._results], np.int64)
        return as_table({"image": self._images, "annotators": counts, **columns})

    @cached_property
    def comparisons(self) -> list[dict[str, Any]]:
        """The t-tests between methods, and between the two rules for invalid keywords."""
        by_method = {
            str(method): rows["consistency"].to_numpy(float, na_value=np.nan)
            for method, rows in self.methods.groupby("method", sort=False)
        }
        by_rule = {
            rule: self.annotators[f"invalid_{rule}"].to_numpy(float, na_value=np.nan)
            for rule in (("majority", "expert") if self._crowd else ())
        }
        return t_tests("methods", "consistency", by_method) + t_tests("rules", "invalid", by_rule)

    def images_with(self, question: str, keyword: str) -> list[int]:
        """The positions of the images on which a row of `keywords` was counted."""
        found: set[int] = set()
        for votes in (votes for votes in self._crowd if votes.question == question):
            names = map(keyword_text, votes.lexicon.keywords)
            given = np.isin(votes.cell_keyword, [n for n, k in enumerate(names) if k == keyword])
            found.update(votes.item_image[votes.cell_item[given]].tolist())
        return sorted(found)

    def pairs(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """For each two of these annotators, their keywords' F1 and the images that they share."""
        if not self._everyone:
            return np.full((len(names),) * 2, np.nan), np.zeros((len(names),) * 2)
        people = pd.Index(self._people).get_indexer(pd.Index(names)).astype(np.int64)
        return keyword_pairs(self._everyone, people, len(self._people))

    def results(self) -> list[ImageResult]:
        """The results that were given, with the fields to push and the consensus."""
        return merged_results(self._results, *self._figures, self._decided)

    @cached_property
    def _figures(self) -> tuple[Floats, Floats]:
        return image_figures(self._everyone, self._results)

    @cached_property
    def _decided(self) -> list[tuple[Votes, Consensus]]:
        return [(votes, keyword_consensus(votes)) for votes in self._crowd]

    @cached_property
    def _terms(self) -> list[Terms]:
        return list(map(answer_terms, self._crowd, self._experts, strict=True))

    @cached_property
    def _shared_images(self) -> Floats:
        """How many images each annotator shares with somebody."""
        seen = np.concatenate([self._sittings(v)[v.answer_shared] for v in self._crowd])
        return total(pd.unique(seen) % len(self._people), 1, len(self._people))

    @cached_property
    def _image_rank(self) -> Ints:
        """Images in order of name, so that no interval depends on the order of a file's rows."""
        return np.argsort(sorted(range(len(self._images)), key=self._images.__getitem__))

    def _sittings(self, votes: Votes) -> Ints:
        """For each answer, one number for its image and annotator."""
        return votes.item_image[votes.answer_item] * len(self._people) + votes.answer_annotator

    def _consistency(self, questions: Sequence[int]) -> tuple[Floats, Floats]:
        """Each annotator's mean over images, and how many images had no valid keyword."""
        codes = np.concatenate([self._sittings(self._crowd[at]) for at in questions])
        sittings, group = np.unique(codes, return_inverse=True)
        terms = [self._terms[at]["consistency"] for at in questions]
        found, valid = (total(group, np.concatenate(side), 0) for side in zip(*terms, strict=True))
        who, count = sittings % len(self._people), len(self._people)
        return mean(who, share(found, valid), count), total(who, valid == 0, count)
