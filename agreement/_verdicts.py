"""From the evidence on annotators to a verdict on each, and the one order in which they stand."""

from collections.abc import Iterable, Mapping, Sequence
from math import hypot, sqrt
from statistics import fmean
from typing import NamedTuple

from ._gold import Z_95, GoldTally
from ._standing import Standing, standings

# A smaller difference from colleagues is not worth acting on.
_MARGIN = 0.1
_FEWEST_MARKS = 3
# Of a person's verdicts on regions and on keywords, the first of these stands.
_PRECEDENCE = ("expert", "spammer", "weak", "ok", "uncertain")


class Judgement(NamedTuple):
    """What one annotator's regions, or their keywords, say of them."""

    standing: Standing | None = None
    verdict: str | None = None


class Ranked(NamedTuple):
    """An annotator's standing, its 95% interval and their verdict, as in the annotator table."""

    annotator: str
    standing: float | None
    low: float | None
    high: float | None
    verdict: str | None


def by_standing(found: Mapping[str, Standing]) -> dict[str, Judgement]:
    """Verdicts that rest on the comparison with colleagues alone."""
    return {name: Judgement(standing, _verdict(standing)) for name, standing in found.items()}


def with_gold(
    judged: Mapping[str, Judgement], gold: Mapping[str, GoldTally], bar: float
) -> dict[str, Judgement]:
    """The judgements, overruled by gold as far as there is some. A score under `bar` is weak."""
    marks = (marks for tally in gold.values() for marks in tally.marks)
    on_gold = standings(marks, {name: len(tally.images) for name, tally in gold.items()})
    overruled = dict(judged)
    for name, tally in gold.items():
        if score := tally.score:
            other, standing = judged.get(name, Judgement()), on_gold.get(name)
            overruled[name] = _on_gold(score, bar, standing, other)
    return overruled


def ranked(names: Iterable[str], *sides: Mapping[str, Judgement]) -> list[Ranked]:
    """Worst first: spammers, then by standing, then those who have none, and last the expert."""
    rows = [_row(name, [side[name] for side in sides if name in side]) for name in names]
    return sorted(
        rows,
        key=lambda row: (
            row.verdict != "spammer",
            row.verdict == "expert",
            row.standing is None and row.verdict != "weak",
            row.standing or 0.0,
            row.annotator,
        ),
    )


def _verdict(standing: Standing) -> str:
    reach = Z_95 * standing.error
    if (
        standing.value <= -_MARGIN
        and standing.value + reach < 0
        and standing.marks >= _FEWEST_MARKS
    ):
        return "weak"
    return "ok" if standing.value - reach > -_MARGIN else "uncertain"


def _on_gold(
    score: tuple[float, float, float], bar: float, standing: Standing | None, other: Judgement
) -> Judgement:
    """With too little gold to be sure, the `other` evidence decides if gold leans the same way."""
    value, low, high = score
    both = _blended(standing, other.standing)
    if value >= bar and (standing is None or standing.value > -_MARGIN):
        if low > bar or (other.verdict == "ok" and (both is None or both.value > -_MARGIN)):
            return Judgement(both, "ok")
        weak = False
    else:
        weak = high < bar or (both is not None and _verdict(both) == "weak")
    if other.verdict == "spammer":
        return Judgement(both, "spammer")
    return Judgement(both, "weak" if weak else "uncertain")


def _blended(gold: Standing | None, other: Standing | None) -> Standing | None:
    """The less gold there is, the nearer to the other standing, in place of 0."""
    if gold is None or other is None:
        return gold or other
    rest = 1 - gold.weight
    error = sqrt(gold.weight * gold.error**2 + rest * other.error**2)
    return Standing(gold.value + rest * other.value, error, gold.marks)


def _row(name: str, judgements: Sequence[Judgement]) -> Ranked:
    verdicts = {judgement.verdict for judgement in judgements}
    verdict = next((word for word in _PRECEDENCE if word in verdicts), None)
    found = [judgement.standing for judgement in judgements if judgement.standing]
    if not found:
        return Ranked(name, None, None, None, verdict)
    value = fmean(standing.value for standing in found)
    reach = Z_95 * hypot(*(standing.error for standing in found)) / len(found)
    return Ranked(name, round(value, 6), round(value - reach, 6), round(value + reach, 6), verdict)
