"""Knowing the files that we wrote, in this or an earlier release, by their content."""

import re
from contextlib import suppress
from pathlib import Path

MANIFEST = "manifest.json"
"""The file in which an export describes itself."""

TOOL = "annograde"
"""The value of a manifest's first key, by which we know our own."""

_SUMMARY = "summary.json"
# A table's first columns, or a JSON file's first keys.
_ANYWHERE = (
    "image region_id annotator label shape",
    "image region_id annotator label kind",
    "scorer label regions objects",
    "format_version images shared_images annotators",
)
_BESIDE_SUMMARY = {
    "annotators.csv": "annotator images agreement",
    "images.csv": "image annotators agreement",
    "keywords.csv": "question keyword count",
    "consensus.csv": "image question keyword confidence",
    "annotator_pairs.csv": "annotator other images",
    "proposals.csv": "question keyword count",
    "spellings.csv": "variant keyword variant_count",
    "disputes.csv": "image kind annotator region_id",
}
_REPORT_TITLE = b"<title>Annotation quality report</title>"
_NO_ROWS = b"[\n\n]"
_HEAD_BYTES = 8192
_KEY = re.compile(rb'^\s*"(\w+)":', re.MULTILINE)


def is_own_result(path: Path) -> bool:
    """Whether a file is a table, summary or report of `score`, `agree` or `evaluate`."""
    head = _head(path)
    if head.lstrip().startswith(b"<"):
        return _REPORT_TITLE in head
    names = " ".join([*_first_names(path, head), ""])
    if head == _NO_ROWS or any(names.startswith(f"{start} ") for start in _ANYWHERE):
        return True
    start = _BESIDE_SUMMARY.get(path.name)
    return bool(start) and names.startswith(f"{start} ") and is_own_result(path.with_name(_SUMMARY))


def is_own_manifest(path: Path) -> bool:
    """Whether a file is the manifest of one of our exports."""
    return f'"tool": "{TOOL}"'.encode() in _head(path)[:64]


def _first_names(path: Path, head: bytes) -> list[str]:
    if head.startswith(b"PAR1"):
        from pyarrow import parquet

        with suppress(OSError, ValueError):
            return list(parquet.read_schema(path).names)
    is_json = head.startswith((b"[", b"{"))
    words = _KEY.findall(head) if is_json else re.findall(rb"\w+", head.partition(b"\n")[0])
    return [word.decode() for word in words]


def _head(path: Path) -> bytes:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return file.read(_HEAD_BYTES)
    return b""
