"""Writing the keyword table."""

import csv
import io
from collections.abc import Iterable

from annograde.connectors.common.samples import Output, TrainingSet
from annograde.core import keyword_text, spreadsheet_safe


def write(chosen: TrainingSet) -> Output:
    """A row for each winning keyword, and one without a keyword where none applies."""
    split = any(sample.split for sample in chosen.samples)
    rows: list[tuple[object, ...]] = [("image", "question", "keyword", "confidence", "split")]
    for sample in chosen.samples:
        for question, winners in sample.image.consensus.items():
            cells = [(keyword_text(k), "" if v is None else f"{v:.4g}") for k, v in winners.items()]
            name = sample.image.record.name
            rows += [(name, question, *pair, sample.split) for pair in cells or [("", "")]]
    yield "keywords.csv", csv_bytes(row if split else row[:-1] for row in rows)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A table in which no cell is a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(spreadsheet_safe, row) for row in rows)
    return text.getvalue().encode()
