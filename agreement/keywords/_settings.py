"""What a user can say about how keywords are to be measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annograde.core import Keyword


@dataclass(frozen=True, slots=True)
class KeywordSettings:
    """`docs/agreement.md` explains each.

    `gold` gives the right keywords by question and image name, and `vocabulary` the listed
    keywords by question. In both, the question "" means whichever questions they fit.
    """

    expert: str | None = None
    gold: Mapping[str, Mapping[str, frozenset[Keyword]]] = field(default_factory=dict)
    vocabulary: Mapping[str, Sequence[Keyword]] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)
