"""The keywords to write: the annotators' consensus, with the edits made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from annograde.agreement import with_keyword_results
from annograde.core import FIX, Dataset, ImageResult, ItemError, Keyword, Problem, keyword_text

from .edits import Action, Correction, Edit, State, correction, edits_of

_Consensus = dict[str, dict[Keyword, float | None]]


def with_consensus(
    images: Sequence[ImageResult], dataset: Dataset, people: frozenset[str] | None
) -> list[ImageResult]:
    """The results with the consensus of these annotators, or of all."""
    if people is not None:
        records = tuple(
            replace(r, annotations=tuple(a for a in r.annotations if a.annotator in people))
            for r in dataset.images
        )
        dataset = replace(dataset, images=records)
    voted = with_keyword_results([ImageResult(record) for record in dataset.images], dataset)
    return [
        replace(image, fields=vote.fields, consensus=vote.consensus)
        for image, vote in zip(images, voted, strict=True)
    ]


class KeywordEditor:
    """A finding names no question, so that is told from its keywords. It collects `unapplied`."""

    def __init__(self, dataset: Dataset, wanted: frozenset[str] | None) -> None:
        self.unapplied: list[Problem] = []
        self._wanted = wanted
        self._known: defaultdict[str, dict[str, Keyword]] = defaultdict(dict)
        self._take_several = set()
        for question, listed in dataset.vocabularies.items():
            self._known[question].update((keyword_text(keyword), keyword) for keyword in listed)
        for record in dataset.images:
            for answer in (answer for work in record.annotations for answer in work.keyword_sets):
                self._known[answer.question].update((keyword_text(k), k) for k in answer.keywords)
                if len(answer.keywords) > 1:
                    self._take_several.add(answer.question)

    def edited(self, image: ImageResult) -> tuple[ImageResult, list[Correction]]:
        """The image with its edits made, and then cut down to the keywords that are wanted."""
        consensus = {question: dict(winners) for question, winners in image.consensus.items()}
        made: list[Correction] = []
        for edit in edits_of(image.record, FIX):
            try:
                made += self._made(edit, consensus, image.record.name)
            except ItemError as error:
                if edit.confidence is None:
                    self.unapplied.append(Problem(edit.origin or image.record.name, str(error)))
        if (wanted := self._wanted) is not None:
            consensus = {
                question: {k: value for k, value in winners.items() if not wanted.isdisjoint(k)}
                for question, winners in consensus.items()
            }
        return replace(image, consensus=consensus), made

    def _made(self, edit: Edit, consensus: _Consensus, image: str) -> Iterator[Correction]:
        won = [q for q in consensus if self._known[q].get(edit.label or "") in consensus[q]]
        # A keyword that lost the vote needs no correcting, unless a reviewer names the right one.
        if edit.label and not won and (edit.confidence or edit.kind != "wrong_class"):
            return
        for question in (
            won if edit.kind == "similar_classes" else [self._question(edit, won or [*consensus])]
        ):
            known, winners = self._known[question], consensus[question]
            old = [known[edit.label]] if edit.label and question in won else []
            text = edit.suggested_label
            new = known.get(text, (text,)) if text else None
            if new and question not in self._take_several:
                old = list(winners)
            gone = [keyword for keyword in old if keyword != new]
            for keyword in gone:
                del winners[keyword]
            added = new if new and new not in winners else None
            if added:
                winners[added] = None
            if gone or added:
                action: Action = "removed" if not added else "relabelled" if gone else "added"
                before = State(", ".join(map(keyword_text, gone))) if gone else None
                after = State(keyword_text(added)) if added else None
                yield correction(image, action, edit)._replace(before=before, after=after)

    def _question(self, edit: Edit, questions: list[str]) -> str:
        for text in filter(None, (edit.label, edit.suggested_label)):
            questions = [q for q in questions if text in self._known[q]] or questions
        if len(questions) != 1:
            raise ItemError("its keywords do not tell which question is meant")
        return questions[0]
