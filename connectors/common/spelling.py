"""One spelling for each class and keyword."""

import unicodedata
from dataclasses import replace

from annograde.core import Annotation, Dataset, Keyword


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
