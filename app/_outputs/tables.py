"""Writing tables as CSV, JSON or Parquet."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from annograde.core import InputError, spreadsheet_safe, written_whole

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = (".csv", ".json", ".parquet")
_DECISION = "decision"
_JSON_DECISION = re.compile(rb'"decision":\s*"[^"]')


def check_table_path(path: Path) -> None:
    """Refuse a name that says no format, before any work is done."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a table's name must end in {', '.join(_SUFFIXES)}")


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table, without its index, in the format that its name says; whole or not at all."""
    check_table_path(path)
    with written_whole(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                frame.to_parquet(draft, index=False)
            case ".json":
                frame.to_json(draft, orient="records", indent=1, force_ascii=False)
            case _:
                _without_formulas(frame).to_csv(draft, index=False)


def holds_decisions(path: Path) -> bool:
    """Whether a result of ours has a `decision` column in which somebody has written."""
    match path.suffix.lower():
        case ".parquet":
            from pyarrow import parquet

            cells = parquet.ParquetFile(path).read([_DECISION]).to_pydict().get(_DECISION, ())
            return any(cells)
        case ".json":
            return bool(_JSON_DECISION.search(path.read_bytes()))
        case ".csv":
            from annograde.connectors.tables import read_rows

            table = read_rows(path, names=[_DECISION])
            columns = [at for at, name in enumerate(table.header) if name == _DECISION]
            return any(cells[at] for at in columns for _, cells in table.rows)
    return False


def _without_formulas(frame: "pd.DataFrame") -> "pd.DataFrame":
    safe = frame.copy()
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        distinct = column.dropna().unique().tolist()
        risky = {cell: text for cell in distinct if (text := spreadsheet_safe(cell)) != str(cell)}
        if risky:
            safe[name] = column.map(risky).fillna(column)
    return safe.rename(columns=spreadsheet_safe)
