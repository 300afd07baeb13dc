"""One spelling for each class and keyword, and one that can be written for each name."""

import unicodedata
from dataclasses import replace

from annograde.core import Annotation, Dataset, ImageRecord, Keyword

from .names import well_formed


def with_well_formed_names(dataset: Dataset) -> Dataset:
    """Images and annotators may be named after files, whose names need not be valid text."""
    return replace(dataset, images=tuple(map(_well_named, dataset.images)))


def _well_named(record: ImageRecord) -> ImageRecord:
    names = record.name + "".join(w.annotator + (w.file or "") for w in record.annotations)
    if names.isprintable():
        return record
    works = (
        replace(w, annotator=well_formed(w.annotator), file=w.file and well_formed(w.file))
        for w in record.annotations
    )
    return replace(record, name=well_formed(record.name), annotations=tuple(works))


def with_composed_labels(dataset: Dataset) -> Dataset:
    """The dataset in Unicode's composed form: macOS writes "é" as two characters, others as one."""
    work = [annotation for record in dataset.images for annotation in record.annotations]
    keywords = {keyword for a in work for answer in a.keyword_sets for keyword in answer.keywords}
    keywords.update(*dataset.vocabularies.values())
    labels = {region.label or "" for annotation in work for region in annotation.regions}
    if all(label == _composed(label) for label in labels.union(dataset.classes, *keywords)):
        return dataset
    classes: dict[str, int] = {}
    for label, number in dataset.classes.items():
        classes.setdefault(_composed(label), number)
    return replace(
        dataset,
        images=tuple(
            replace(record, annotations=tuple(map(_annotation, record.annotations)))
            for record in dataset.images
        ),
        classes=classes,
        vocabularies={
            question: tuple(dict.fromkeys(map(_keyword, listed)))
            for question, listed in dataset.vocabularies.items()
        },
    )


def _annotation(work: Annotation) -> Annotation:
    return replace(
        work,
        regions=tuple(replace(r, label=r.label and _composed(r.label)) for r in work.regions),
        keyword_sets=tuple(
            replace(answer, keywords=frozenset(map(_keyword, answer.keywords)))
            for answer in work.keyword_sets
        ),
    )


def _keyword(keyword: Keyword) -> Keyword:
    return tuple(map(_composed, keyword))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
