"""Tables and workbooks, whose layouts `connectors.tables` knows."""

from pathlib import Path

from annograde.connectors import tables
from annograde.connectors.common.readers import FileReader, UnknownFormatError, always
from annograde.core import Dataset, ReadOptions


def _read(content: None, path: Path, options: ReadOptions) -> Dataset:
    try:
        return tables.read_table(path, options)
    except tables.NotAnnotationsError as error:
        raise UnknownFormatError(str(error)) from error


READER = FileReader("csv", "a table of annotations", "csv", always, _read)
