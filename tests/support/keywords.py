"""Datasets of keywords, written briefly."""

import numpy as np
import pandas as pd

from annograde.agreement import KeywordSettings, KeywordStudy
from annograde.core import Annotation, Dataset, ImageRecord, ImageResult, KeywordSet


def answer(words, question="q", method="vocabulary"):
    """A keyword set from a string of words, or a list of them; `/` parts a hierarchy's levels."""
    words = words.split() if isinstance(words, str) else words
    return KeywordSet(question, frozenset(tuple(word.split("/")) for word in words), method)


def keyword_dataset(*images, method="vocabulary", **rest):
    """Images 0, 1, ..., each a dict from annotator to words, or to a tuple of keyword sets."""
    records = (
        ImageRecord(
            str(at),
            tuple(
                Annotation(
                    name, (), sets if isinstance(sets, tuple) else (answer(sets, "q", method),)
                )
                for name, sets in image.items()
            ),
        )
        for at, image in enumerate(images)
    )
    return Dataset(tuple(records), **rest)


def study(*images, method="vocabulary", vocabularies=None, **settings):
    dataset = keyword_dataset(*images, method=method, vocabularies=vocabularies or {})
    results = [ImageResult(record) for record in dataset.images]
    return KeywordStudy(dataset, results, KeywordSettings(**settings))


def column(table, name, by):
    """One column as a dict, with None for what does not exist."""
    return {k: None if pd.isna(v) else v for k, v in zip(table[by], table[name], strict=True)}


def simulated(people, *, images=200, classes=4, shares=None, seed=0):
    """Single choices and their truths. A person is an accuracy, or a function of the truth."""
    random = np.random.default_rng(seed)
    truths = random.choice(classes, images, p=shares)

    def choose(person, truth):
        if callable(person):
            return person(truth)
        return truth if random.random() < person else random.integers(classes)

    answers = [{name: f"k{choose(p, truth)}" for name, p in people.items()} for truth in truths]
    return answers, [f"k{truth}" for truth in truths]
