"""Label Studio's export files, as formats among the others."""

from dataclasses import replace
from pathlib import Path

from annograde.connectors.common.readers import FileReader
from annograde.connectors.tables import read_rows
from annograde.core import Dataset, ReadOptions

from ._exports import is_csv_export, is_export, read_csv_export, read_export

_MARKS = ("annotation_id",)


def _read_table(content: None, path: Path, options: ReadOptions) -> Dataset:
    table = read_rows(path, names=_MARKS)
    dataset = read_csv_export([table.header, *(cells for _, cells in table.rows)], path, options)
    return replace(dataset, notes=(*table.notes, *dataset.notes))


JSON_READER = FileReader(
    "label-studio",
    "Label Studio",
    "json",
    lambda document, path: is_export(document),
    read_export,
    per_image=lambda document, path: isinstance(document, dict),
)
TABLE_READER = FileReader(
    "label-studio",
    "Label Studio",
    "csv",
    lambda content, path: is_csv_export(read_rows(path, names=_MARKS).header),
    _read_table,
)
