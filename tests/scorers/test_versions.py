"""A scorer that gives other results needs another version, or users keep its old ones."""

import numpy as np
import pytest

from annograde import scorers
from annograde.core import Box
from support.scenes import outline, scene

# The version, then the scores of an outline and of a box.
RECORDED = {
    "fit": (2, 0.842, 0.704),
    "edge": (1, 0.333, None),
    "matting": (1, 0.292, None),
    "points": (1, 32.0, None),
    "size": (1, 0.146, 0.258),
    "proposal": (1, 1.0, None),
}


def test_every_scorer_is_recorded():
    assert RECORDED.keys() == scorers.BUILT_IN.keys()


@pytest.mark.parametrize("name", RECORDED)
def test_scores_change_only_with_the_version(name):
    shapes = [outline(shift=6), Box(55, 40, 118, 84)]
    found = [one.scores[name] for one in scorers.measure(scene(), shapes, [name], {})]
    version, *expected = RECORDED[name]
    assert scorers.BUILT_IN[name] == version
    assert np.array(found, float) == pytest.approx(np.array(expected, float), rel=0.02, nan_ok=True)
