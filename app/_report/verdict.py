"""The findings, in a few plain sentences."""

from collections import Counter

from annograde._agree.result import AgreeResult
from annograde._score.result import ScoreResult
from annograde.core import GRADES, counted

_MOST_NAMES = 5


def region_sentences(scores: ScoreResult) -> list[str]:
    """How good the regions are, and what is most often wrong."""
    graded = scores.grades.total()
    if scores.mean_quality is None:
        return ["No region has a quality score."]
    good, check, poor = (scores.grades[grade] for grade in GRADES)
    sentences = [
        f"Of {counted(graded, 'graded region')}, {good:,} ({good / graded:.0%}) look good, "
        f"{check:,} should be checked and {poor:,} ({poor / graded:.0%}) look poor.",
        f"Their mean quality is {scores.mean_quality:.2f}, where 1 is a perfect match with a "
        "careful annotation.",
    ]
    reasons = Counter(region.reason for _, region in scores if region.flagged).most_common(2)
    if reasons:
        named = ", then ".join(f"“{reason}” ({count:,})" for reason, count in reasons)
        sentences.append(f"The commonest fault is {named}.")
    # Named only when the interval shows that it is no accident of the sample.
    people = scores.annotators
    weak = people["annotator"][(people["quality_high"] < scores.mean_quality).fillna(False)]
    if len(weak):
        sentences.append(f"Clearly below that mean is the work of {_listed(weak.tolist())}.")
    return sentences


def agreement_sentences(agreement: AgreeResult) -> list[str]:
    """How far the annotators agree, and on which questions."""
    summary = agreement.summary
    if summary["agreement"] is None:
        return ["No image was annotated by two people, so agreement cannot be measured."]
    sentences = [
        f"On the {counted(summary['shared_images'], 'image')} that several people annotated, "
        f"their mean agreement is {summary['agreement']:.2f}."
    ]
    for verdict, wording in {
        "reliable": "are reliable",
        "tentative": "agree only well enough for tentative use",
        "unreliable": "are unreliable",
        "uncertain": "are too few to judge",
    }.items():
        if names := [f"“{q['question']}”" for q in summary["questions"] if q["verdict"] == verdict]:
            sentences.append(f"Answers to {_listed(names)} {wording}.")
    if summary["spammers"]:
        sentences.append(f"The answers of {_listed(summary['spammers'])} seem to ignore the image.")
    return sentences


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[:_MOST_NAMES], counted(len(names) - _MOST_NAMES, "other")]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
