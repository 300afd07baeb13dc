"""The templates, which escape whatever they are given."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from annograde.core import KINDS, POOR_FROM, UNNAMED_ANNOTATOR, counted

from .words import cell, shortened

_LONGEST_LINK = 2000


def rendered(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(**content)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "counted": counted, "shortened": shortened}
    environment.tests["web_address"] = _is_web_address
    environment.globals |= {
        "KINDS": KINDS,
        "POOR_FROM": POOR_FROM,
        "UNNAMED_ANNOTATOR": UNNAMED_ANNOTATOR,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _is_web_address(link: str | None) -> bool:
    return bool(link and link.startswith(("http://", "https://")) and len(link) < _LONGEST_LINK)
