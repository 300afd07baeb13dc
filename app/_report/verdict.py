"""What a run found, in a few plain sentences."""

from collections import Counter
from collections.abc import Hashable

import pandas as pd

from annograde._agree.result import AgreeResult
from annograde._score.result import ScoreResult
from annograde.core import GRADES, counted

from .words import TERMS, listed, shortened

_QUESTION_VERDICTS = {
    "reliable": "are reliable",
    "tentative": "agree only well enough for tentative use",
    "unreliable": "are unreliable",
    "uncertain": "are too few to judge",
}
_GOLD_SHARES = {
    "recall": "{:.0%} of the objects were drawn",
    "precision": "{:.0%} of the regions lie on an object",
    "class_accuracy": "{:.0%} of those have the right class",
}
_ANNOTATOR_VERDICTS = {
    "spammer": "The answers of {} seem to ignore the image.",
    "weak": "The work of {} is clearly weak.",
}


def verdict(result: ScoreResult | AgreeResult) -> list[list[str]]:
    """Paragraphs of sentences: on the findings and regions, on agreement, gold and people."""
    if isinstance(result, AgreeResult):
        agreement, paragraphs = result, [_on_agreement(result)]
    else:
        agreement, paragraphs = result.agreement, [_on_findings(result) + _on_regions(result)]
        paragraphs += [_on_agreement(agreement)] if len(agreement.annotators) > 1 else []
    paragraphs += [_on_gold(agreement), _on_people(agreement.annotators)]
    return [sentences for sentences in paragraphs if sentences]


def question_names(questions: pd.DataFrame) -> dict[Hashable, str]:
    """By question and method. One that is answered in two ways is named with the way."""
    methods = Counter(questions["question"])
    return {
        (name, method): f"“{shortened(name)}”" + (f" ({TERMS[method]})" * (methods[name] > 1))
        for name, method in zip(questions["question"], questions["method"], strict=True)
    }


def _on_findings(scores: ScoreResult) -> list[str]:
    places = [finding.image for finding in scores.found if finding.flagged]
    sentences = []
    if general := places.count(None):
        sentences.append(f"The dataset as a whole has {counted(general, 'finding')}: start there.")
    if count := len(places) - general:
        images = f"{len(set(places) - {None}):,} of {counted(len(scores.images), 'image')}"
        sentences.append(f"Flagged for a look: {counted(count, 'likely error')} in {images}.")
    return sentences or ["Nothing is flagged."]


def _on_regions(scores: ScoreResult) -> list[str]:
    if scores.mean_quality is None:
        why = scores.why_nothing_scored
        if scores.has_only_keywords:
            return []
        return [f"No region has a quality score{f': {why}' * bool(why)}."]
    graded = scores.grades.total()
    good, check, poor = (scores.grades[grade] for grade in GRADES)
    return [
        f"Of {counted(graded, 'graded region')}, {good:,} ({good / graded:.0%}) are not flagged, "
        f"{check:,} should be checked and {poor:,} look poor.",
        f"Their mean quality is {scores.mean_quality:.2f}, where 1 is a perfect match with a "
        "careful annotation.",
    ]


def _on_agreement(agreement: AgreeResult) -> list[str]:
    summary, questions = agreement.summary, agreement.questions
    if summary["agreement"] is None:
        return ["No image was annotated by two people, so agreement cannot be measured."]
    sentences = [
        f"On the {counted(summary['shared_images'], 'image')} that several people annotated, "
        f"their mean agreement is {summary['agreement']:.2f}."
    ]
    names = list(question_names(questions).values())
    for word, wording in _QUESTION_VERDICTS.items():
        if own := [
            n for n, q in zip(names, summary["questions"], strict=True) if q["verdict"] == word
        ]:
            sentences.append(f"Answers to {listed(own)} {wording}.")
    return sentences


def _on_gold(agreement: AgreeResult) -> list[str]:
    if not (gold := agreement.gold) or gold["score"] is None:
        return []
    judged = counted(agreement.judged_images, "gold image")
    sentences = [f"On the {judged}, the work scores {gold['score']:.2f} out of 1."]
    if shares := [s.format(gold[n]) for n, s in _GOLD_SHARES.items() if gold[n] is not None]:
        sentences.append(f"There, {listed(shares)}.")
    names = question_names(agreement.questions).values()
    accuracies = zip(names, agreement.questions["consensus_accuracy"], strict=True)
    if right := [
        f"{share:.0%} of the time on {name}" for name, share in accuracies if pd.notna(share)
    ]:
        sentences.append(f"The consensus is right {listed(right)}.")
    return sentences


def _on_people(people: pd.DataFrame) -> list[str]:
    """Names follow the table, so the worst come first."""
    return [
        wording.format(listed(names))
        for word, wording in _ANNOTATOR_VERDICTS.items()
        if (names := list(people["annotator"][people["verdict"].isin([word])]))
    ]
