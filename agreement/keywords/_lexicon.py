"""The keywords of one question and method, and the number that each spelling stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from annograde.core import InputError, Keyword, Method, keyword_text

from ._spelling import folded, tidied

MAX_LEVELS = 50
_TYPED_SEPARATOR = re.compile(r"[,;\n]")


def resolved_synonyms(synonyms: Mapping[str, str]) -> dict[str, str]:
    """Each folded variant with the keyword at the end of its chain."""
    steps = {folded(variant): target for variant, target in synonyms.items()}
    ends = {}
    for variant, target in steps.items():
        seen = {variant}
        while (key := folded(target)) in steps and folded(steps[key]) != key:
            if key in seen:
                raise InputError(f"the synonyms lead from '{variant}' back to itself")
            seen.add(key)
            target = steps[key]
        ends[variant] = target
    return ends


class Lexicon:
    """Numbers keywords as they are met, after the `declared` ones.

    Spellings that fold alike are one keyword, unless they are declared apart. In a hierarchy a
    node may be called by its own name alone. With `listed` True or False, only keywords that are,
    or are not, declared belong here: that is how one column is parted into picked and typed.
    """

    def __init__(
        self,
        method: Method,
        declared: Sequence[Keyword],
        synonyms: Mapping[str, str],
        *,
        given: Iterable[Keyword] = (),
        listed: bool | None = None,
    ) -> None:
        self.method: Method = method
        self.keywords: list[Keyword] = []
        self.parents: list[int] = []
        self._synonyms = synonyms
        self._listed = listed
        self._numbers: dict[Keyword, int] = {}
        self.declared_names = {name for path in declared for name in path}
        names = Counter(map(folded, set(map(tidied, self.declared_names))))
        self._exact = {name for name, spellings in names.items() if spellings > 1}
        self._declared = {self._key(node[-1:]) for path in declared for node in _lineage(path)}
        self._nodes = self._nodes_by_name([*declared, *given]) if method == "hierarchy" else {}
        for path in () if method == "free" else declared:
            self._number(path if method == "hierarchy" else path[-1:])
        self.declared_count = len(self.keywords)

    def chosen(self, keyword: Keyword) -> list[int]:
        """The numbers of what one entry chooses, without ancestors."""
        return [self._number(path) for path in self._paths(keyword)]

    def with_ancestors(self, numbers: Iterable[int]) -> set[int]:
        found = set()
        for number in numbers:
            while number >= 0:
                found.add(number)
                number = self.parents[number]
        return found

    def knows(self, keyword: Keyword) -> bool:
        return any(self._key(path) in self._numbers for path in self._paths(keyword))

    def _paths(self, keyword: Keyword) -> list[Keyword]:
        if self._listed is not None and self._listed != self._is_declared(keyword):
            return []
        if self.method == "free":
            typed = map(tidied, _TYPED_SEPARATOR.split(keyword_text(keyword)))
            return [(self._preferred(text).lower(),) for text in typed if text]
        path = tuple(self._preferred(name.strip()) for name in keyword if name.strip())
        if self.method == "vocabulary":
            path = path[-1:]
        return [self._nodes.get(self._key(path), path)] if path else []

    def _is_declared(self, keyword: Keyword) -> bool:
        return self._key(tuple(map(self._preferred, keyword[-1:]))) in self._declared

    def _preferred(self, name: str) -> str:
        return self._synonyms.get(folded(name), name) if self._synonyms else name

    def _key(self, path: Keyword) -> Keyword:
        return tuple(tidied(n) if (key := folded(n)) in self._exact else key for n in path)

    def _number(self, path: Keyword) -> int:
        number = -1
        spelled: Keyword = ()
        for node in _lineage(path):
            parent = number
            number = self._numbers.setdefault(self._key(node), len(self.keywords))
            if number == len(self.keywords):
                self.keywords.append((*spelled, node[-1]))
                self.parents.append(parent)
            spelled = self.keywords[number]
        return number

    def _nodes_by_name(self, paths: Iterable[Keyword]) -> dict[Keyword, Keyword]:
        """The nodes below the top whose name nothing else in the hierarchy has."""
        nodes = {self._key(n): n for path in paths if len(path) > 1 for n in _lineage(path)}
        uses = Counter(key[-1:] for key in nodes)
        return {key[-1:]: node for key, node in nodes.items() if uses[key[-1:]] == 1}


def _lineage(path: Keyword) -> list[Keyword]:
    if len(path) > MAX_LEVELS:
        raise InputError(f"the keyword under '{path[0][:40]}' has more than {MAX_LEVELS} levels")
    return [path[:depth] for depth in range(1, len(path) + 1)]
