"""What a scoring run computes, and where."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points

from annograde.checks import CHECKS, Check
from annograde.core import InputError
from annograde.scorers import BUILT_IN, FINGERPRINT, FIT, Scorer

DEFAULT_SCORERS = (FIT, "peer", "edge", "matting", "points", "size")
IDENTITY_COLUMNS = ("image", "region_id", "annotator", "label", "shape")
ENTRY_POINT_GROUP = "annograde.scorers"

ALL_SCORERS = (*DEFAULT_SCORERS, "proposal", "final")
_RESERVED = {*ALL_SCORERS, *IDENTITY_COLUMNS, "quality", "grade", "reason"}

ScorerChoice = str | Sequence[str | Scorer] | Mapping[str, Scorer] | None
"""Names (or one string of them, with commas) and functions; or functions by column name."""


@dataclass(frozen=True, slots=True)
class ScoreSettings:
    """`names` are our scorers to report and `own` the user's. No `workers` means one a core.

    `of_image` are the scorers that describe whole images, for the `checks`. Those of an audit
    also judge keywords.
    """

    names: tuple[str, ...] = DEFAULT_SCORERS
    own: Mapping[str, Scorer] = field(default_factory=dict)
    workers: int | None = None
    scheduler: str | None = None
    of_image: tuple[str, ...] = (FINGERPRINT,)
    checks: tuple[Check, ...] = CHECKS
    audits: bool = False

    @classmethod
    def of(
        cls, scorers: ScorerChoice = None, workers: int | None = None, scheduler: str | None = None
    ) -> ScoreSettings:
        """Resolve a caller's choice. Functions given without any name run beside the defaults."""
        if workers is not None and workers < 0:
            raise InputError(f"workers must be 0 or more, not {workers}")
        names, own = _names_and_functions(scorers)
        if own and workers is None:
            # A function may hold a model or other state that is costly or impossible to copy.
            workers = 0
        own |= {name: _installed(name) for name in names if name.lower() not in ALL_SCORERS}
        for name in own:
            if name in _RESERVED or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise InputError(
                    f"'{name}' cannot name a scorer's column; name it as in scorers={{'mine': f}}"
                )
        wanted = {name.lower() for name in names or DEFAULT_SCORERS}
        if FIT in wanted:
            wanted.add("peer")
        return cls(tuple(name for name in ALL_SCORERS if name in wanted), own, workers, scheduler)

    @property
    def graded(self) -> bool:
        """Whether regions get a quality and a grade."""
        return FIT in self.names

    @property
    def built_in(self) -> tuple[str, ...]:
        """Our scorers that must see the pixels."""
        needed = {*self.names, *(("edge", "matting") if "final" in self.names else ())}
        return tuple(name for name in BUILT_IN if name in needed)

    @property
    def columns(self) -> tuple[str, ...]:
        """The measured columns of the region table."""
        headline = ("quality", "grade") if self.graded else ()
        return (*headline, "reason", *self.names, *self.own)


def _names_and_functions(scorers: ScorerChoice) -> tuple[list[str], dict[str, Scorer]]:
    if isinstance(scorers, Mapping):
        return [], dict(scorers)
    items = re.findall(r"[^,;\s]+", scorers) if isinstance(scorers, str) else scorers or ()
    names = [item for item in items if isinstance(item, str)]
    functions = [item for item in items if not isinstance(item, str)]
    own = {getattr(f, "__name__", type(f).__name__): f for f in functions}
    if len(own) < len(functions):
        raise InputError("two scorers share a name; name them as in scorers={'mine': f}")
    return names, own


def _installed(name: str) -> Scorer:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = [*ALL_SCORERS, *sorted(installed.names)]
        hint = "".join(f" (did you mean {n}?)" for n in difflib.get_close_matches(name, known, 1))
        raise InputError(f"no scorer is named '{name}'{hint}; there are: {', '.join(known)}")
    try:
        scorer: Scorer = installed[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"scorer '{name}' cannot be loaded: {error}") from error
    return scorer
