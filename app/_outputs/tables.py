"""Writing tables as CSV, JSON or Parquet, and reading them back."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from annograde.core import InputError, spreadsheet_safe, written_whole

if TYPE_CHECKING:
    import pandas as pd

    from annograde.connectors.tables import Table

_SUFFIXES = (".csv", ".json", ".parquet")
_DECISION = "decision"
_JSON_DECISION = re.compile(rb'"decision":\s*"[^"]')


def check_table_path(path: Path) -> None:
    """Refuse a name that says no format, before any work is done."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a table's name must end in {', '.join(_SUFFIXES)}")


def write_table(frame: pd.DataFrame, path: Path) -> None:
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


def read_result(path: Path) -> Table:
    """A table of ours, as we wrote it or as a spreadsheet saved it. Raises `InputError`."""
    from annograde.connectors.tables import Table, read_rows

    if (suffix := path.suffix.lower()) not in (".json", ".parquet"):
        return read_rows(path, names=[_DECISION])
    import pandas as pd

    try:
        if suffix == ".json":
            frame = pd.DataFrame(json.loads(path.read_bytes()), dtype=object)
        else:
            frame = pd.read_parquet(path)
    except (OSError, ValueError, TypeError, RecursionError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as a table: {why}") from error
    cells = frame.astype("string").fillna("").to_numpy().tolist()
    return Table(path, tuple(map(str, frame.columns)), enumerate(cells, 1))


def holds_decisions(path: Path) -> bool:
    """Whether a result of ours has a `decision` column in which somebody has written."""
    match path.suffix.lower():
        case ".json":
            return bool(_JSON_DECISION.search(path.read_bytes()))
        case ".csv" | ".parquet":
            table = read_result(path)
            columns = [at for at, name in enumerate(table.header) if name == _DECISION]
            return any(cells[at] for at in columns for _, cells in table.rows)
    return False


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy()
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        distinct = column.dropna().unique().tolist()
        risky = {cell: text for cell in distinct if (text := spreadsheet_safe(cell)) != str(cell)}
        if risky:
            safe[name] = column.map(risky).fillna(column)
    return safe.rename(columns=spreadsheet_safe)
