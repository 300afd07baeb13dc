"""The sheets of a workbook, as rows of text."""

import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from annograde.connectors.common.text import read_bytes
from annograde.core import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

MAX_WORKBOOK_BYTES = 1 << 30
"""Bytes in a workbook, packed or unpacked."""


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet that Excel shows, from its first. Raises `InputError`."""
    import python_calamine as calamine

    content = BytesIO(read_bytes(path, MAX_WORKBOOK_BYTES))
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
        if sum(part.file_size for part in zipfile.ZipFile(content).filelist) > MAX_WORKBOOK_BYTES:
            limit = MAX_WORKBOOK_BYTES >> 20
            raise InputError(f"{path}: unpacks to more than the limit of {limit:,} MB")
    content.seek(0)
    sheets, merges = {}, path.suffix.lower() != ".ods"
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(content)
        for about in workbook.sheets_metadata:
            shown = about.visible == calamine.SheetVisibleEnum.Visible
            if shown and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
                cells = sheet.to_python(skip_empty_area=False)
                sheets[about.name] = rows = [list(map(_as_text, row)) for row in cells]
                for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                    _fill_down(rows[top : bottom + 1], left)
    except calamine.PasswordError as error:
        raise InputError(f"{path}: is protected by a password; save it without one") from error
    except (calamine.CalamineError, OSError) as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from error
    return sheets


def _as_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _fill_down(rows: list[list[str]], column: int) -> None:
    """A cell that is merged over several rows, as an image's name often is, holds for each."""
    for row in rows[1:]:
        row[column : column + 1] = rows[0][column : column + 1]
