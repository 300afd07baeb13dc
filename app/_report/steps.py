"""What to do next: sentences, each perhaps with the words to type."""

from collections.abc import Iterator

from annograde._agree.result import AgreeResult
from annograde._score.result import ScoreResult
from annograde.core import KINDS

Step = tuple[str, str | None]


def next_steps(result: ScoreResult | AgreeResult) -> list[Step]:
    if isinstance(result, AgreeResult):
        return list(_on_agreement(result))
    return [*_on_findings(result), *_on_agreement(result.agreement)]


def _on_findings(scores: ScoreResult) -> Iterator[Step]:
    if not scores.flagged_kinds:
        return
    if any(KINDS[kind].about == "dataset" for kind in scores.flagged_kinds):
        yield "Settle the findings on the whole dataset, which may explain many others.", None
    yield "Go through the cards below, likeliest first, and mark each fine, fix or drop.", None
    form = "coco" if any(scores) else "keywords"
    yield (
        "Press “Save decisions”, and write a training set that follows them:",
        f"annograde export SOURCE --decisions decisions.csv --format {form} --out training-set",
    )
    yield "To let it also correct what an audit is sure of, add", "--fix"


def _on_agreement(agreement: AgreeResult) -> Iterator[Step]:
    summary = agreement.summary
    if summary["spammers"] or summary["weak"]:
        yield (
            "Look at the work of the annotators named above. To leave it out of an export, add",
            "--without-annotators A,B",
        )
    if any(question["verdict"] == "unreliable" for question in summary["questions"]):
        yield (
            "Where answers are unreliable, make the instructions clearer or ask more people. "
            "The plots under “Keywords” show where people differ.",
            None,
        )
    if len(agreement.spellings):
        yield (
            "Check the possible misspellings, and merge them with",
            "annograde agree --synonyms FILE",
        )
    if summary["disputes"]:
        yield "Look at the objects in dispute: they show where the instructions are unclear.", None
