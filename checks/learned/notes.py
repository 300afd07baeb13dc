"""Lines for the summary, on what the learned checks could not judge."""

from collections import Counter
from collections.abc import Iterator, Sequence

from annograde.core import ItemError, counted

from .naming import FEWEST_EXAMPLES

_MOST_NAMES = 8


def too_rare(counts: Counter[str | None], noun: str) -> Iterator[str]:
    if counts:
        names = sorted(label or "(no label)" for label in counts)
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        yield (
            f"{counted(counts.total(), noun)} not audited, for want of {FEWEST_EXAMPLES} examples "
            f"of the class in other images: {', '.join(names[:_MOST_NAMES])}{more}"
        )


def unseen(failures: Sequence[tuple[str, ItemError]]) -> Iterator[str]:
    if failures:
        name, error = failures[0]
        yield f"{counted(len(failures), 'image')} could not be audited, such as {name}: {error}"
