"""Regions that do not fit their objects."""

import math
from collections.abc import Iterator

from annograde.core import POOR_FROM, Area, Finding, RegionResult
from annograde.scorers import FIT, shortfall

from ._baselines import Baselines, baselines
from ._evidence import Evidence

_POOR_LOG_ODDS = math.log(POOR_FROM / (1 - POOR_FROM))
# Above the limit of `good`, errors soon become rare.
_STEEPER_WHEN_GOOD = 4.0
_UNUSUAL_DEVIATIONS = 2.3
_LOG_ODDS_PER_DEVIATION = 0.7
_WEIGHT_OF_PROPORTIONS = 0.5


def placement(evidence: Evidence) -> Iterator[Finding]:
    """Judge each quality by the fixed limits and, where no peer drew the object, by its like.

    The pixels alone mislead on hard objects, and where a class is drawn with a margin. So such a
    region is flagged only if it is also unusually low for its class and size. Proportions that are
    odd for its class count against it. A margin may be meant, so only a person takes a suggestion.
    """
    usual = evidence.learned(baselines)
    for position, image in enumerate(evidence.images):
        best = {r.object_index: r.region.scorable for r in image.regions if r.best and r.scored}
        for at, result in enumerate(image.regions):
            if not (shape := result.region.scorable) or result.quality is None:
                continue
            found = evidence.measured[position].regions[at]
            detail, better = found.reason or "fits badly", found.suggestion
            if "peer" in result.scores and shortfall(result.scores[FIT], shape) <= 0:
                # A clean outline of the wrong thing is put right by a peer, not by its own pixels.
                detail = "differs from others"
                better = None if result.best else best.get(result.object_index)
            chance = 0.5 + math.tanh(_log_odds(result, shape, result.quality, usual) / 2) / 2
            yield Finding("misplaced", chance, detail, position, at, suggestion=better, rough=True)


def _log_odds(result: RegionResult, shape: Area, quality: float, usual: Baselines) -> float:
    short = shortfall(quality, shape)
    fixed = short * _POOR_LOG_ODDS * (1 if short > 0 else _STEEPER_WHEN_GOOD)
    if "peer" in result.scores or not usual.judges(shape):
        return fixed
    under = usual.deviations_under(result, shape)
    under += _WEIGHT_OF_PROPORTIONS * usual.oddness(result, shape)
    return min(fixed, (under - _UNUSUAL_DEVIATIONS) * _LOG_ODDS_PER_DEVIATION)
