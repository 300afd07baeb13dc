"""A table as the templates take it: bounded, and knowing how much was cut."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

MOST_ROWS = 300


@dataclass(frozen=True, slots=True)
class Table:
    """The first `rows` of `total`, with None for an empty cell, and the columns that have any."""

    rows: list[dict[Any, Any]]
    columns: list[str]
    total: int


def table(frame: pd.DataFrame, most: int = MOST_ROWS, *, total: int | None = None) -> Table | None:
    """None if there is nothing to show. `total` counts rows that were cut before."""
    shown = frame.head(most).dropna(axis=1, how="all")
    if shown.empty:
        return None
    rows = shown.astype(object).where(shown.notna(), None).to_dict("records")
    return Table(rows, list(shown.columns), total or len(frame))
