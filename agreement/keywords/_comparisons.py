"""Welch's t-tests between methods, rules of validity and groups of images."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Floats
from .._frames import as_table, rows_as_table

_COLUMNS = (
    *("between", "measure", "first", "second", "count_first", "count_second", "mean_first"),
    *("mean_second", "t", "p", "note"),
)
_LEVEL = 0.05
_MOST_TESTED = 10


def t_tests(between: str, measure: str, samples: Mapping[str, Floats]) -> list[dict[str, Any]]:
    """A row for each two samples that have values, or a note on why they cannot be tested."""
    present = {name: values[~np.isnan(values)] for name, values in samples.items()}
    return [
        {
            "between": between,
            "measure": measure,
            "first": first,
            "second": second,
            "count_first": len(a),
            "count_second": len(b),
            "mean_first": a.mean(),
            "mean_second": b.mean(),
            **_welch(a, b),
        }
        for (first, a), (second, b) in combinations(present.items(), 2)
        if len(a) and len(b)
    ]


def compare_groups(
    per_image: pd.DataFrame, groups: Sequence[str | None]
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Each group's mean of every per-image figure, and t-tests among the ten largest groups."""
    figures = per_image.select_dtypes("Float64").dropna(axis=1, how="all")
    grouped = figures.groupby(pd.Series(np.array(groups, dtype=object), dtype="string"), sort=True)
    sizes = grouped.size().sort_values(ascending=False, kind="stable")
    means = grouped.mean().loc[sizes.index]
    columns = {str(name): means[name].to_numpy(float, na_value=np.nan) for name in means}
    table = as_table({"group": sizes.index, "images": sizes.to_numpy(np.int64), **columns})
    largest = {str(name): grouped.get_group(name) for name in sizes.index[:_MOST_TESTED]}
    tests = []
    for measure in columns:
        samples = {n: rows[measure].to_numpy(float, na_value=np.nan) for n, rows in largest.items()}
        tests += t_tests("groups", measure, samples)
    return table, tests


def comparison_table(tests: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """The tests as a table, with whether each is `significant` at the paper's 5% level."""
    table = rows_as_table(tests, _COLUMNS)
    return table.assign(significant=table["p"] < _LEVEL)


def _welch(a: Floats, b: Floats) -> dict[str, Any]:
    if min(len(a), len(b)) < 2:
        return {"note": "a test needs two values on each side"}
    deviations = a.std(ddof=1), b.std(ddof=1)
    if max(deviations) < 1e-10:
        return {"note": "the values do not vary"}
    from scipy.stats import ttest_ind_from_stats

    sides = (a.mean(), deviations[0], len(a), b.mean(), deviations[1], len(b))
    test = ttest_ind_from_stats(*sides, equal_var=False)
    return {"t": float(test.statistic), "p": float(test.pvalue)}
