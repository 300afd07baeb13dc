"""Handing one file to the reader of its format, or saying what to do with one that has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from annograde.connectors.common.documents import parse_json, parse_xml
from annograde.connectors.common.readers import (
    FileReader,
    Reader,
    Syntax,
    TreeReader,
    UnknownFormatError,
)
from annograde.connectors.common.text import Text, read_text
from annograde.connectors.tables import TABLE_SUFFIXES
from annograde.core import IMAGE_SUFFIXES, Dataset, InputError, ReadOptions

SYNTAXES: dict[str, Syntax] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".manifest"), "json"),
    ".xml": "xml",
    ".txt": "text",
    **dict.fromkeys(TABLE_SUFFIXES, "csv"),
}
"""By suffix. In a folder, files with any other are not looked at."""

_ADVICE = {
    **dict.fromkeys((".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"), "is an archive; unpack it"),
    **dict.fromkeys(IMAGE_SUFFIXES, "is an image; name the annotations, and add --images"),
    ".numbers": "is a Numbers workbook; export it as Excel or CSV",
}
_EXPORT_AS_COCO = "which is not read; export it as COCO"
# By the keys of the document, or of its first entry.
_NOT_READ = {
    ("image_id", "category_id"): "holds COCO detections without the list of their images",
    ("project", "metadata", "file"): f"is a project of VIA 3, {_EXPORT_AS_COCO}",
    ("items", "categories"): f"is Datumaro's JSON, {_EXPORT_AS_COCO}",
    ("objects", "size"): f"is Supervisely's JSON, {_EXPORT_AS_COCO}",
    ("data_row",): f"is Labelbox's JSON, {_EXPORT_AS_COCO}",
    ("item", "annotations"): f"is V7 Darwin's JSON, {_EXPORT_AS_COCO}",
}


@dataclass(frozen=True, slots=True)
class ReadFile:
    """The records of a file, before their images are sought; or of a tree, with them.

    `per_image` files are one of many. `encoding` holds a note on any but UTF-8.
    """

    reader: Reader
    path: Path
    dataset: Dataset
    per_image: bool = False
    encoding: tuple[str, ...] = ()


class Recogniser:
    """The readers that may be tried, in order: those that `--from` names, or else all."""

    def __init__(self, readers: Sequence[Reader], options: ReadOptions) -> None:
        name = _format_named(options.source_format, readers)
        self.options = replace(options, source_format=name)
        self.readers = [reader for reader in readers if _is_wanted(reader, name)]

    def tree_of(self, path: Path) -> TreeReader | None:
        """The reader of the tree that a named file is part of, if it is. Raises `InputError`."""
        if advice := _ADVICE.get(path.suffix.lower()):
            raise InputError(f"{path}: {advice}")
        trees = (reader for reader in self.readers if isinstance(reader, TreeReader))
        return next((t for t in trees if self.options.source_format or t.claims(path)), None)

    def read_tree(self, reader: TreeReader, paths: Sequence[Path]) -> ReadFile:
        """Read a folder, or files of one folder."""
        path = paths[0] if paths[0].is_dir() else paths[0].parent
        return ReadFile(reader, path, reader.read(paths, self.options))

    def read_file(self, path: Path, syntax: Syntax | None = None) -> ReadFile:
        """Read a file, by default in the syntax that its name or its first character shows."""
        by_name = SYNTAXES.get(path.suffix.lower())
        syntax = syntax or ("csv" if self.options.source_format == "csv" else None)
        text = None if (syntax or by_name) == "csv" else read_text(path)
        syntax = syntax or (by_name if by_name != "text" else None) or self._sniffed(text)
        content = _parsed(text, syntax)
        candidates = self._of(syntax)
        if syntax == "csv" and _names_columns(self.options):
            candidates = [reader for reader in candidates if reader.name == "csv"]
        reader = next((r for r in candidates if r.recognises(content, path)), None)
        if reader is None:
            raise UnknownFormatError(f"{path}: {self._why_unknown(content, candidates)}")
        dataset = reader.read(content, path, self.options)
        return ReadFile(
            reader,
            path,
            replace(dataset, files=(path, *dataset.files)),
            reader.per_image(content, path),
            text.notes if text and syntax != "csv" else (),
        )

    def _of(self, syntax: Syntax) -> list[FileReader]:
        return [r for r in self.readers if isinstance(r, FileReader) and r.syntax == syntax]

    def _sniffed(self, text: Text | None) -> Syntax:
        assert text
        if (first := text.content.lstrip()[:1]) in ("{", "[", "<"):
            return "xml" if first == "<" else "json"
        known = any(reader.recognises(text.content, text.path) for reader in self._of("text"))
        return "text" if known else "csv"

    def _why_unknown(self, content: Any, candidates: Sequence[FileReader]) -> str:
        if isinstance(content, list | dict):
            first = content[0] if isinstance(content, list) and content else content
            keys = first.keys() if isinstance(first, dict) else ()
            if why := next((w for k, w in _NOT_READ.items() if set(k) <= set(keys)), None):
                return why
            if not content:
                return "holds no annotations"
        *others, last = dict.fromkeys(r.title for r in candidates) or [self.options.source_format]
        return f"is not {', '.join(map(str, others))}{' or ' if others else ''}{last}"


def _parsed(text: Text | None, syntax: Syntax) -> Any:
    if text is None or syntax == "csv":
        return None
    return (
        text.content if syntax == "text" else (parse_xml if syntax == "xml" else parse_json)(text)
    )


def _names_columns(options: ReadOptions) -> bool:
    """Then any table is read as a plain one, whichever tool wrote it."""
    return bool(options.image_column or options.annotator_column or options.keyword_column)


def _is_wanted(reader: Reader, name: str | None) -> bool:
    """`--from csv` means any table."""
    if isinstance(reader, TreeReader):
        return reader.name == name if name else reader.automatic
    return name in (None, reader.name, reader.syntax)


def _format_named(name: str | None, readers: Sequence[Reader]) -> str | None:
    if name is None:
        return None
    plain = name.strip().lower().replace("-", "").replace("_", "").replace(" ", "")
    known = {reader.name.replace("-", ""): reader.name for reader in readers}
    if plain not in known:
        raise InputError(f"--from: '{name}' is unknown; there are: {', '.join(known.values())}")
    return known[plain]
