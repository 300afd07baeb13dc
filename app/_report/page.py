"""`annograde.write_report`."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from markupsafe import Markup

from annograde._agree.result import AgreeResult
from annograde._outputs.guard import Outputs, PathLike
from annograde._score.result import ScoreResult
from annograde.core import collector_paused, written_whole

from .cards import cards, flagged_facets, most_needed
from .facets import Filters
from .keywords import keyword_part
from .people import agreement_part
from .regions import region_part
from .rendering import rendered
from .steps import next_steps
from .summary import summary_part

_MOST_BYTES = 9_900_000
_MOST_CARDS = 400


@collector_paused()
def write_report(result: ScoreResult | AgreeResult, path: PathLike) -> None:
    """Write one self-contained HTML page of what `score`, `audit` or `agree` found."""
    target = Outputs().report(path)
    agreement = result.agreement if isinstance(result, ScoreResult) else result
    content: dict[str, Any] = {
        "made": datetime.now().astimezone(),
        "version": version("annograde"),
        "steps": next_steps(result),
    }
    content |= summary_part(result) | agreement_part(agreement) | keyword_part(agreement)
    if isinstance(result, ScoreResult):
        content |= region_part(result)
        content |= _gallery(result, content)
    with written_whole(target) as draft:
        draft.write_bytes(_encoded(rendered("page.html", **content)))


def _gallery(scores: ScoreResult, rest: dict[str, Any]) -> dict[str, Any]:
    """As many cards as the page has room for: the dataset's, then the likeliest first."""
    if not (flagged := flagged_facets(scores)):
        return {}
    gallery = {
        "flagged": len(flagged),
        "filters": Filters.of(list(flagged.values())),
        "columns": list(scores.findings.columns),
    }
    room = _MOST_BYTES - len(_encoded(rendered("page.html", **rest, **gallery, cards=[])))
    fitting = {}
    for card in cards(scores, most_needed(flagged)[:_MOST_CARDS]):
        html = rendered("card.html", card=card, decidable=True)
        if (size := len(_encoded(html))) <= room:
            fitting[card.finding.image is not None, card.position] = Markup(html)
            room -= size
    return gallery | {"cards": [html for _, html in sorted(fitting.items())]}


def _encoded(html: str) -> bytes:
    return html.encode(errors="replace")
