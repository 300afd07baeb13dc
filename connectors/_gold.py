"""Reading the right answers, from any source."""

from dataclasses import replace

from annograde.core import Dataset, Progress, ReadOptions

from . import label_studio, tables
from ._open import SourceLike, open_source, source_paths, with_field


def pull_gold(source: SourceLike, options: ReadOptions, progress: Progress) -> Dataset:
    """Read gold for a source that is read with these `options`.

    `fiftyone:NAME:FIELD` names one field. A table of keywords needs no annotators.
    """
    paths = source_paths(source)
    is_table = len(paths) == 1 and paths[0].suffix.lower() in (*tables.TABLE_SUFFIXES, ".txt")
    if is_table and not label_studio.TABLE_READER.recognises(None, paths[0]):
        return tables.read_gold(paths[0], options)
    source, fields = with_field(source)
    # FiftyOne's free text is named by field, and these are other fields.
    free_text = () if fields else options.free_text
    own = ReadOptions(images=options.images, free_text=free_text, fields=fields)
    gold = open_source(source, own).pull(progress)
    # What FiftyOne says of its other fields, the annotators' among them, is no news.
    return replace(gold, notes=()) if fields else gold
