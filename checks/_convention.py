"""Classes that score low throughout."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from annograde.core import Finding, Place
from annograde.scorers import FIT, shortfall

from ._baselines import COMMON_CLASS, baselines
from ._evidence import Evidence

_LEAST_SHARE = 1 / 3
_SUREST = 0.9
_EXAMPLES = 3


def convention(evidence: Evidence) -> Iterator[Finding]:
    """One finding for a class whose regions `placement` would mostly flag by the fixed limits.

    The cause may be a margin, objects that are hard to see, or careless work. Its confidence is
    the share of the class that is low.
    """
    usual = evidence.learned(baselines)
    sizes: Counter[str | None] = Counter()
    low: defaultdict[str | None, list[tuple[float, Place]]] = defaultdict(list)
    for place, result in evidence.regions():
        shape, label = result.region.scorable, result.region.label
        alone = FIT in result.scores and "peer" not in result.scores
        if shape and alone and usual.judges(shape):
            sizes[label] += 1
            if (short := shortfall(result.scores[FIT], shape)) > 0:
                low[label].append((short, place))
    for label, members in low.items():
        if sizes[label] >= COMMON_CLASS and (share := len(members) / sizes[label]) >= _LEAST_SHARE:
            places = tuple(place for _, place in sorted(members))
            detail = f"{len(places):,} of {sizes[label]:,} score low, {_typical(evidence, places)}"
            yield Finding("convention", min(share, _SUREST), detail, label=label, covers=places)


def _typical(evidence: Evidence, places: tuple[Place, ...]) -> str:
    """The commonest reason, with examples of it from the middle of the low scores."""
    reasons = [evidence.measured[image].regions[at].reason for image, at in places]
    ((commonest, _),) = Counter(reasons).most_common(1)
    alike = [place for place, reason in zip(places, reasons, strict=True) if reason == commonest]
    examples = (
        f"{evidence.images[image].record.name} ({evidence.images[image].regions[at].region.id})"
        for image, at in alike[len(alike) // 2 :][:_EXAMPLES]
    )
    return f"most often {commonest}, as in {', '.join(examples)}"
