"""When two spellings are one keyword, and when they might be."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping

from rapidfuzz.distance import OSA

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_NOT_A_LETTER = re.compile(r"[\W_]+")
_DIGITS = re.compile(r"\d+")
_SHORTEST, _LONGEST, _LONG = 4, 40, 9
_RARE, _RARER = 3, 10


def tidied(text: str) -> str:
    """The text with its Unicode forms and its spaces made regular."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def folded(text: str) -> str:
    """The form in which keywords are compared.

    >>> folded(" Red  WINE") == folded("red wine")
    True
    """
    return tidied(text).casefold()


def likely_misspellings(counts: Mapping[str, int], known: Collection[str]) -> dict[str, str]:
    """For each word that is not `known`, a known or more frequent word that is very like it.

    Words are alike if they differ in accents, spaces, punctuation or a final "s". A rare word is
    also like one that is a slip of the hand away, or two if it is long. Words with different
    numbers never are. Two words a slip apart become equal when each drops at most one letter, so
    they are looked up, not compared with all others.
    """
    ranked = sorted({*counts, *known}, key=lambda w: (w not in known, -counts.get(w, 0), w))
    skeletons = [_skeleton(word) for word in ranked]
    first_with: dict[tuple[str, str], int] = {}
    found = {}
    for rank, (word, skeleton) in enumerate(zip(ranked, skeletons, strict=True)):
        numbers = " ".join(_DIGITS.findall(word))
        keys = [(numbers, key) for key in _shortenings(skeleton)]
        earlier = sorted({first_with[key] for key in keys if key in first_with})
        slips = 2 if len(skeleton) >= _LONG else 1
        alike = (at for at in earlier if OSA.distance(skeleton, skeletons[at]) <= slips)
        plausible = (
            at
            for at in alike
            if skeleton.removesuffix("s") == skeletons[at].removesuffix("s")
            or counts.get(word, 0) <= max(_RARE, counts.get(ranked[at], 0) / _RARER)
        )
        if word not in known and (target := next(plausible, None)) is not None:
            found[word] = ranked[target]
        else:
            for key in keys:
                first_with.setdefault(key, rank)
    return found


def _skeleton(word: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFD", word.casefold())) or word


def _shortenings(skeleton: str) -> Iterator[str]:
    yield skeleton
    if _SHORTEST <= len(skeleton) <= _LONGEST:
        yield from (skeleton[:at] + skeleton[at + 1 :] for at in range(len(skeleton)))
