"""Building the tables that users see."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

_DECIMALS = 6
_TEXT_COLUMNS = frozenset(
    {"image", "annotator", "other", "question", "method", "keyword", "variant", "label", "kind"}
    | {"group", "between", "measure", "first", "second", "verdict", "note", "detail", "region_id"}
)


def as_table(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A table of text, counts and rates, in which whatever does not exist is `pd.NA`."""
    return pd.DataFrame({name: _column(name, cells) for name, cells in columns.items()})


def rows_as_table(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> pd.DataFrame:
    """A table with these columns, even if there are no rows."""
    return as_table({name: [row.get(name) for row in rows] for name in names})


def stacked(parts: Sequence[Mapping[str, Any]], names: Sequence[str]) -> pd.DataFrame:
    """Several sets of columns, one below the other. A single value fills its column."""
    if not parts:
        return rows_as_table([], names)
    whole = pd.concat([pd.DataFrame(dict(part)) for part in parts], ignore_index=True)
    return as_table({name: whole[name].to_numpy() for name in names})


def _column(name: str, cells: Any) -> Any:
    if name in _TEXT_COLUMNS:
        return pd.array(cells, dtype="string")
    if pd.api.types.infer_dtype(cells, skipna=True) == "integer":
        return pd.array(cells, dtype="Int64")
    numbers = np.array(cells, dtype=np.float64)
    if name != "p":
        # Adding zero turns -0.0 into 0.0.
        numbers = numbers.round(_DECIMALS) + 0.0
    return pd.arrays.FloatingArray(numbers, np.isnan(numbers))
