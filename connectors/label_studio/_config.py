"""What a project's labelling configuration declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from annograde.core import Keyword, ServerError

from ._geometry import TOOLS, Json
from ._layout import Layout, guess_layout
from ._results import listed

_VARIABLE = re.compile(r"\$([\w.\[\]-]+)")
_STEP = re.compile(r"[^.\[\]]+")


@dataclass(frozen=True, slots=True)
class _ImageTag:
    """`value` names the data that it shows. In a repeater, `flag` stands for the item's number."""

    name: str
    value: str
    repeats_on: str | None
    flag: str


@dataclass(frozen=True, slots=True)
class Control:
    """A tag that gives results. `kind` is their type, and `keywords` its labels or choices."""

    name: str
    kind: str
    keywords: tuple[Keyword, ...]
    per_region: bool

    @property
    def tool(self) -> str | None:
        """The tool, if it draws."""
        stem = self.kind.removesuffix("labels")
        return stem if stem in TOOLS else None

    def offers(self, label: str | None) -> bool:
        return (label,) in self.keywords


class Config:
    """The images, labels and keywords of a configuration."""

    def __init__(self, xml: str) -> None:
        try:
            self._root = fromstring(xml or "<View/>")
        except ParseError as error:
            raise ServerError(
                f"the project's labelling configuration is damaged: {error}"
            ) from error
        targets = {
            name.strip() for tag in self._root.iter() for name in tag.get("toName", "").split(",")
        }
        repeaters = {
            image: repeater for repeater in self._tags("repeater") for image in repeater.iter()
        }
        self._images = [
            _ImageTag(
                image.get("name", ""),
                image.get("valueList") or image.get("value", ""),
                repeaters.get(image, Element("")).get("on"),
                repeaters.get(image, Element("")).get("indexFlag", "{{idx}}"),
            )
            for image in self._tags("image")
            if image.get("name") in targets
        ]

    def layout(self, data: Json, results: list[Json]) -> Layout:
        """The images that a task's controls point at."""
        if not self._images:
            return guess_layout(data, results)
        layout = {}
        for tag in self._images:
            count = len(listed(_evaluate(tag.repeats_on, data))) if tag.repeats_on else 1
            for number in map(str, range(count)):
                shown = listed(_evaluate(tag.value.replace(tag.flag, number), data))
                if shown and all(isinstance(address, str) and address for address in shown):
                    layout[tag.name.replace(tag.flag, number)] = shown
        return layout

    def classes(self) -> dict[str, int]:
        """Each label's `category` if all have their own; otherwise its position."""
        declared = {_stored(label): label.get("category", "") for label in self._tags("label")}
        numbers = [int(text) for text in declared.values() if text.isdecimal()]
        complete = len(set(numbers)) == len(declared)
        return dict(zip(declared, numbers if complete else range(len(declared)), strict=True))

    def vocabularies(self, accept_choice: str | None) -> dict[str, tuple[Keyword, ...]]:
        """The keywords of each question about the whole image, less the reviewer's choice."""
        accept = ((accept_choice or "").casefold(),)
        found = {
            control.name: tuple(
                p for p in control.keywords if tuple(map(str.casefold, p)) != accept
            )
            for control in self.questions()
            if not control.per_region
        }
        return {question: paths for question, paths in found.items() if paths}

    def questions(self) -> list[Control]:
        """The controls that offer choices."""
        return [_control(tag) for tag in (*self._tags("choices"), *self._tags("taxonomy"))]

    def controls(self, image: str | None) -> list[Control]:
        """The controls that point at an image's tag. In a repeater, they take its number."""
        flags = {tag.flag for tag in self._images if tag.repeats_on}
        numbers = re.findall(r"\d+", image or "")
        found = []
        for tag in self._root.iter():
            for flag, number in (("", ""), *product(flags, numbers)):
                targets = tag.get("toName", "").replace(flag, number).split(",")
                if image in [target.strip() for target in targets]:
                    name = tag.get("name", "").replace(flag, number)
                    found.append(replace(_control(tag), name=name))
                    break
        return found

    def stored_choice(self, shown: str) -> str | None:
        """What results hold for a choice: its alias, if it has one. None if it is not declared."""
        for choice in self._tags("choice"):
            if shown.casefold() in (choice.get("value", "").casefold(), _stored(choice).casefold()):
                return _stored(choice)
        return None

    def _tags(self, name: str) -> list[Element]:
        return [tag for tag in self._root.iter() if tag.tag.lower() == name]


def _control(tag: Element) -> Control:
    per_region = tag.get("perRegion", "").lower() == "true"
    return Control(tag.get("name", ""), tag.tag.lower(), tuple(_paths(tag)), per_region)


def _stored(tag: Element) -> str:
    return tag.get("alias") or tag.get("value", "")


def _paths(parent: Element, above: Keyword = ()) -> Iterator[Keyword]:
    for child in parent:
        path = (*above, _stored(child)) if child.tag.lower() in ("choice", "label") else above
        if path != above:
            yield path
        yield from _paths(child, path)


def _evaluate(template: str, data: Json) -> Any:
    """The value of `$key`, `$key[0].url`, or text with such variables in it."""
    if template.startswith("$") and template[1:] in data:
        return data[template[1:]]
    if whole := _VARIABLE.fullmatch(template):
        return _lookup(whole[1], data)
    return _VARIABLE.sub(lambda found: str(_lookup(found[1], data) or ""), template)


def _lookup(path: str, data: Any) -> Any:
    try:
        for step in _STEP.findall(path):
            data = data[int(step) if isinstance(data, list) else step]
    except KeyError, IndexError, TypeError, ValueError:
        return None
    return data
