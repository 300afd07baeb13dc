"""The prediction that shows a reviewer what is flagged, in the project's own tools and labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from annograde.core import Area, Box, Finding, ImageRecord, Polygon, RegionResult, keyword_text

from ._authors import MODEL_VERSION
from ._config import Config, Control
from ._drawing import drawn, sized
from ._flags import Flag
from ._format import digest
from ._geometry import Json
from ._layout import Layout, by_image
from ._results import group, listed, results_of

_KEPT_KEYS = (
    *("from_name", "to_name", "type", "value", "item_index"),
    *("original_width", "original_height", "image_rotation"),
)


def our_predictions(task: Json) -> list[Json]:
    """A task has one at most, unless a request was repeated."""
    return [p for p in listed(task.get("predictions")) if p.get("model_version") == MODEL_VERSION]


def shows(task: Json, results: Sequence[Json]) -> bool:
    """Whether a task has this prediction, whatever its scores. No results stand for none."""
    present = [{r.get("id") for r in results_of(p)} for p in our_predictions(task)]
    return present == ([{result["id"] for result in results}] if results else [])


@dataclass(frozen=True)
class Marker:
    """Marks flags on a `task`, whose annotations or predictions are `given`."""

    task: Json
    given: Sequence[Json]
    config: Config

    def results(self, flags: Sequence[Flag]) -> list[Json]:
        """A region for each flag that has a place, with the reason as its note."""
        results = []
        said: Counter[str] = Counter()
        for flag in flags:
            members = list(self._members(flag))
            said[flag.note] += 1
            # The id stays while a confidence or a suggested box drifts, which is worth no write.
            of_work = [member["value"] for member in members] if flag.result else None
            name = digest([flag.note, said[flag.note], of_work])
            note = {"score": round(flag.confidence, 2), "meta": {"text": [flag.note]}}
            results += [m | note | {"id": name} for m in members]
        return results

    @cached_property
    def _layout(self) -> Layout:
        return self.config.layout(self.task["data"], [])

    def _members(self, flag: Flag) -> Iterator[Json]:
        record = flag.image.record
        if flag.result and flag.placed:
            yield from self._copy(flag.result, record)
        elif flag.finding and flag.finding.suggestion:
            yield from self._missing(flag.finding.suggestion, flag.finding.suggested_label, record)
        elif flag.finding and flag.finding.suggested_label:
            yield from self._keyword(flag.finding, record)

    def _copy(self, result: RegionResult, record: ImageRecord) -> Iterator[Json]:
        """The region's own results: they suit the configuration, whichever tool drew it."""
        work = next(work for work in self.given if work["id"] == result.annotation.origin)
        (own,) = by_image([results_of(work)], self._layout)[record.origin.address]
        _, members = group(own).drawn[result.region.origin]
        yield from ({key: m[key] for key in _KEPT_KEYS if key in m} for m in members)

    def _missing(self, shape: Area, label: str | None, record: ImageRecord) -> Iterator[Json]:
        place, size = self._place(record), record.frame
        controls = self.config.controls(place.get("to_name"))
        tools = [control for control in controls if control.tool]
        if not (tools and size):
            return
        tool = min(tools, key=lambda c: (not c.offers(label), c.tool != "rectangle"))
        box = Box.from_bounds(shape.bounds.clipped(size))
        # The editor goes by a value's keys, so any tool can show a box.
        outline = Polygon.from_rings(box.outline) if tool.tool == "polygon" else box
        _, value = drawn(outline, size)
        naming = (c for c in controls if c.kind == "labels" and c.offers(label))
        for control in [tool] if tool.offers(label) else [tool, *list(naming)[:1]]:
            labels = [label] if control.offers(label) else []
            named = {control.kind: labels} if control.kind.endswith("labels") else {}
            yield _result(control, value | named) | place | sized(size)

    def _keyword(self, finding: Finding, record: ImageRecord) -> Iterator[Json]:
        place = self._place(record)
        for control in self.config.controls(place.get("to_name")):
            paths = [p for p in control.keywords if keyword_text(p) == finding.suggested_label]
            if paths and not control.per_region:
                nested = control.kind == "taxonomy" or len(paths[0]) > 1
                chosen = list(paths[0]) if nested else paths[0][0]
                yield _result(control, {control.kind: [chosen]}) | {"to_name": place["to_name"]}
                return

    def _place(self, record: ImageRecord) -> Json:
        """The keys that put a result on a record's image."""
        for tag, addresses in self._layout.items():
            if (address := record.origin.address) in addresses:
                index = {"item_index": addresses.index(address)} if len(addresses) > 1 else {}
                return {"to_name": tag} | index
        return {}


def _result(control: Control, value: Json) -> Json:
    return {"from_name": control.name, "type": control.kind, "value": value}
