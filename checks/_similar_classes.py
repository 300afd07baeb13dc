"""Two names that are probably one class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from annograde.core import Finding, counted

from ._evidence import Evidence

_SAME_NAME = 0.9
_MISSPELT = 0.6
# Short words are often a letter apart: cat and car, horse and house, lizard and wizard.
_SHORTEST_MISSPELT = 7
_RARER_BY = 10
_LONGEST_COMPARED = 60


def similar_classes(evidence: Evidence) -> Iterator[Finding]:
    """A finding on the rarer of two names that differ in case, spacing, plural or a slip.

    Region labels are compared with each other, and so are the listed keywords of each question.
    """
    counts: defaultdict[object, Counter[str]] = defaultdict(Counter)
    for record in evidence.dataset.images:
        for work in record.annotations:
            counts[None].update(region.label for region in work.regions if region.label)
            for answer in work.keyword_sets:
                if answer.method == "vocabulary":
                    counts[answer.question].update(keyword[-1] for keyword in answer.keywords)
    for names in counts.values():
        yield from _among(names)


def _among(counts: Counter[str]) -> Iterator[Finding]:
    commonest: dict[str, str] = {}
    by_omission: dict[str, str] = {}
    for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        keys = _keys(name)
        if same := next((commonest[key] for key in keys if key in commonest), None):
            yield _finding(name, same, counts, _SAME_NAME)
            continue
        commonest |= dict.fromkeys(keys, name)
        omissions = _omissions(keys[0])
        near = (by_omission[omission] for omission in omissions if omission in by_omission)
        if meant := next((o for o in near if _is_slip(name, o, count, counts[o])), None):
            yield _finding(name, meant, counts, _MISSPELT)
        for omission in omissions:
            by_omission.setdefault(omission, name)


def _keys(name: str) -> list[str]:
    """The name without spacing or invisible characters, then what its singular may be."""
    text = unicodedata.normalize("NFKC", name)
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf").strip()
    # A sign, or a gap between digits, is part of the name: "B-", "1_12".
    text = re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d_])", "", text)
    # Letters and units, such as "a" and "A", are classes that differ by case alone.
    text = text.casefold() if len(text) > 2 else text
    endings = (("ies", "y"), ("(?<=[sxz])es|(?<=[cs]h)es", ""), (r"(?<=[^\W\d]{2}[^\W\ds])s", ""))
    return [text, *(re.sub(f"(?:{ending})$", singular, text) for ending, singular in endings)]


def _omissions(text: str) -> list[str]:
    """Two words that are a slip apart share one of these."""
    if not _SHORTEST_MISSPELT - 1 <= len(text) <= _LONGEST_COMPARED:
        return []
    return [text, *(text[:at] + text[at + 1 :] for at in range(len(text)))]


def _is_slip(name: str, meant: str, count: int, count_of_meant: int) -> bool:
    """A rare name, one letter off within a long word. Numbers and marks tell classes apart."""
    words = zip(*(re.split(r"[\W_]+", text.casefold()) for text in (name, meant)), strict=False)
    differing = [(one, other) for one, other in words if one != other]
    if count * _RARER_BY > count_of_meant or len(differing) != 1:
        return False
    one, other = differing[0]
    within = one[0:1] == other[0:1] and (one + other).isalpha()
    return within and len(other) >= _SHORTEST_MISSPELT and OSA.distance(one, other) == 1


def _finding(name: str, usual: str, counts: Counter[str], confidence: float) -> Finding:
    detail = f"{counted(counts[name], 'use')}, beside '{usual}' ({counts[usual]:,})"
    if unicodedata.normalize("NFKC", name) == unicodedata.normalize("NFKC", usual):
        detail += ", which is the same in other Unicode characters"
    return Finding("similar_classes", confidence, detail, label=name, suggested_label=usual)
