import numpy as np
import pandas as pd

from annograde.core import Box
from training.validate import change, over_two


def mean(rows, column):
    return rows[column].mean()


def test_only_close_neighbours_of_one_class_share_a_box():
    boxes = [
        ("cat", Box(0, 0, 40, 40)),
        ("cat", Box(45, 0, 40, 40)),
        ("dog", Box(0, 45, 40, 40)),
        ("cat", Box(300, 0, 40, 40)),
    ]
    assert list(over_two(boxes)) == [Box(0, 0, 85, 40)]


def test_a_small_steady_change_shows_through_a_wide_spread():
    random = np.random.default_rng(0)
    before = random.uniform(0, 1, 200)
    after = before + random.normal(0.01, 0.01, 200)
    low, high = change(pd.DataFrame({"object": range(200), "before": before, "fit": after}), mean)
    assert 0.005 < low < high < 0.015


def test_repeats_of_one_object_add_no_certainty():
    rows = pd.DataFrame({"object": range(10), "before": 0.0, "fit": np.linspace(-1, 1.2, 10)})
    low, high = change(pd.concat([rows] * 100, ignore_index=True), mean)
    assert low < -0.2 < 0.4 < high
