"""The labelling configuration of a new project, with every label and answer of the source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from annograde.core import FIELD_PREFIX, Dataset, Keyword, Region, one_line

from ._config import Control
from ._results import MORE_LABELS, listed
from ._tasks import Origin

IMAGE = "image"
NO_LABEL = "object"

_ACCEPT = "Looks fine"
_MOST_CHOICES = 30
_TOOL_TAGS = {
    "rectangle": "RectangleLabels",
    "polygon": "PolygonLabels",
    "ellipse": "EllipseLabels",
    "keypoint": "KeyPointLabels",
    "brush": "BrushLabels",
    "vector": "VectorLabels",
}
_TAGS = {"choices": "Choices", "taxonomy": "Taxonomy", "textarea": "TextArea", "number": "Number"}
_KINDS = {"vocabulary": "choices", "hierarchy": "taxonomy", "free": "textarea"}


@dataclass(frozen=True, slots=True)
class Form:
    """The controls for each of the source's `questions`, and each of its regions' `attributes`.

    A reviewer ticks the choice `accept`, on the image or on a region.
    """

    labels: tuple[str, ...]
    questions: Mapping[str, Control]
    attributes: Mapping[str, Control]
    accept: str
    accepts_image: Control
    accepts_region: Control

    @classmethod
    def of(cls, source: Dataset) -> Form:
        origins = (r.origin for r in source.images if isinstance(r.origin, Origin))
        origin = next(origins, Origin(None, None))
        accept = origin.accept_choice or _ACCEPT
        regions = [region for record in source.images for _, region in record.regions()]
        drawn = sorted({label for region in regions for label in labels_of(region)})
        taken = {IMAGE, *_TOOL_TAGS}

        def control(name: str, kind: str, paths: Iterable[Keyword], *, per_region: bool) -> Control:
            name = one_line(name)
            while name in taken:
                name += "_keywords"
            taken.add(name)
            return Control(name, kind, tuple(dict.fromkeys(paths)), per_region)

        declared = {c.name: c for c in origin.config.questions()} if origin.config else None
        return cls(
            tuple(dict.fromkeys([*map(one_line, source.classes), *drawn])),
            {own[0]: control(*own, per_region=False) for own in _questions(source)},
            {
                own[0]: control(*own, per_region=True)
                for own in _attributes(regions, declared, accept)
            },
            accept,
            control("review", "choices", [(accept,)], per_region=False),
            control("region_review", "choices", [(accept,)], per_region=True),
        )

    def xml(self, tools: Iterable[str]) -> str:
        """The configuration, with these drawing tools. Each offers every label."""
        view = Element("View")
        SubElement(view, "Image", name=IMAGE, value=f"${IMAGE}", zoomControl="true")
        for tool in sorted(set(tools) or ({"rectangle"} if self.labels else ())):
            tag = SubElement(view, _TOOL_TAGS[tool], name=tool, toName=IMAGE)
            for label in self.labels:
                SubElement(tag, "Label", value=label)
        of_regions = [*self.attributes.values(), self.accepts_region] if self.labels else []
        for control in (*self.questions.values(), *of_regions, self.accepts_image):
            _add_control(view, control)
        indent(view)
        return tostring(view, encoding="unicode") + "\n"


def labels_of(region: Region) -> list[str]:
    more = region.attributes.get(MORE_LABELS)
    return list(
        map(one_line, more if more and isinstance(more, list) else [region.label or NO_LABEL])
    )


def paths_in(answer: Any, accept: str) -> list[Keyword]:
    """A region's answer as keywords, less the reviewer's choice. Other structures give none."""
    entries = [listed(entry) for entry in listed(answer)]
    plain = (e for e in entries if e and all(isinstance(step, str | int | float) for step in e))
    paths = (tuple(map(one_line, entry)) for entry in plain)
    return [path for path in paths if path[-1] and path[-1].casefold() != accept.casefold()]


def _questions(source: Dataset) -> Iterator[tuple[str, str, list[Keyword]]]:
    used: defaultdict[str, set[Keyword]] = defaultdict(set)
    kinds = {}
    for record in source.images:
        for answer in (answer for work in record.annotations for answer in work.keyword_sets):
            used[answer.question] |= answer.keywords
            kinds[answer.question] = _KINDS[answer.method]
    for question in dict.fromkeys([*source.vocabularies, *used]):
        paths = [*source.vocabularies.get(question, ()), *sorted(used[question])]
        kind = kinds.get(question) or _kind_of(paths)
        yield question, kind, [tuple(map(one_line, path)) for path in paths]


def _attributes(
    regions: Iterable[Region], declared: Mapping[str, Control] | None, accept: str
) -> Iterator[tuple[str, str, list[Keyword]]]:
    """Where no configuration has `declared` the choices, a few recurring answers are taken so."""
    answers = defaultdict(list)
    for region in regions:
        for name, answer in region.attributes.items():
            if name != MORE_LABELS and not name.startswith(FIELD_PREFIX):
                answers[name].append(answer)
    offered = {name: c.keywords for name, c in (declared or {}).items() if c.per_region}
    for name in dict.fromkeys([*offered, *answers]):
        used = sorted({path for answer in answers[name] for path in paths_in(answer, accept)})
        paths = paths_in(list(map(list, offered.get(name, ()))), accept) + used
        if not paths:
            continue
        if name in offered:
            yield name, declared[name].kind if declared else "choices", paths
        elif all(type(answer) in (int, float) for answer in answers[name]):
            yield name, "number", []
        else:
            listable = declared is None and len(paths) <= _MOST_CHOICES
            yield name, _kind_of(paths) if listable else "textarea", paths


def _kind_of(paths: Iterable[Keyword]) -> str:
    return "taxonomy" if any(len(path) > 1 for path in paths) else "choices"


def _add_control(view: Element, control: Control) -> None:
    tag = SubElement(view, _TAGS[control.kind], name=control.name, toName=IMAGE)
    if control.per_region:
        tag.set("perRegion", "true")
    if control.kind == "choices":
        tag.set("choice", "multiple")
    nodes: dict[Keyword, Element] = {(): tag}
    for whole in control.keywords if control.kind in ("choices", "taxonomy") else ():
        for path in (whole[: depth + 1] for depth in range(len(whole))):
            if path not in nodes:
                nodes[path] = SubElement(nodes[path[:-1]], "Choice", value=path[-1])
