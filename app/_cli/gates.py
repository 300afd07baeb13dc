"""The conditions on which a command fails, so that a pipeline can refuse a delivery."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import typer

import annograde

if TYPE_CHECKING:
    from annograde.core import Finding, Kind

# These spoil a training set however good its single regions are.
_FATAL: tuple[Kind, ...] = ("coordinates", "empty_images", "leak")


def share_option(metavar: str, meaning: str) -> Any:
    """An option that takes `5%` or `0.05`."""
    return typer.Option(metavar=metavar, parser=_share, help=meaning)


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return round(share, 12)
    raise typer.BadParameter(f"'{text}' is no share from 0 to 1; write it as 5% or 0.05")


@dataclass(frozen=True, slots=True)
class Gates:
    """The limits that the user set. A figure that could not be measured misses its limit."""

    fail_under: float | None = None
    max_flagged: float | None = None

    @property
    def options(self) -> list[str]:
        """Those that are set, as they are typed."""
        limits = {"--fail-under": self.fail_under, "--max-flagged": self.max_flagged}
        return [name for name, limit in limits.items() if limit is not None]

    def missed(self, result: annograde.ScoreResult | annograde.AgreeResult) -> Iterator[str]:
        """A line for each reason to fail."""
        if not self.options:
            return
        if self.fail_under is not None:
            for name, figure in result.headline.items():
                if figure is None or figure < self.fail_under:
                    shown = "absent" if figure is None else f"{figure:.3f}"
                    yield f"the {name} is {shown}, which misses --fail-under {self.fail_under:g}"
        if self.max_flagged is not None and isinstance(result, annograde.ScoreResult):
            share = result.flagged_share
            if share is None or share > self.max_flagged:
                shown = "absent" if share is None else f"{share:.2%}"
                limit = f"{100 * self.max_flagged:g}%"
                yield f"the flagged share is {shown}, which misses --max-flagged {limit}"
        yield from self._fatal(result.found)

    def _fatal(self, findings: Sequence[Finding]) -> Iterator[str]:
        for kind in _FATAL:
            if own := [f for f in findings if f.kind == kind and f.flagged]:
                more = f" (and {len(own) - 1:,} more)" if len(own) > 1 else ""
                yield f"{kind} is flagged, which fails {self.options[0]}: {own[0].detail}{more}"
