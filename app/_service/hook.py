"""The filter hook: telling a user's function, or a URL, of tasks that score low."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from annograde.connectors.label_studio import post_json, task_id
from annograde.core import Finding, ImageResult, InputError, RegionResult

Event = dict[str, Any]
Hook = Callable[[Event], object] | str
"""A function, its name as `module:function`, or a URL to post to."""

EVENT_VERSION = 2


@dataclass(frozen=True, slots=True)
class Filter:
    """Calls `notify` for images with a region under `below` or, without that, a flagged one.

    A flagged finding that has no region has no quality either, and always counts.
    """

    notify: Callable[[Event], object]
    below: float | None

    @classmethod
    def of(cls, hook: Hook, below: float | None) -> Filter:
        if below is not None and not 0 <= below <= 1:
            raise InputError(f"the hook's threshold must be from 0 to 1, not {below}")
        if not isinstance(hook, str):
            return cls(hook, below)
        if hook.lower().startswith(("http://", "https://")):
            return cls(partial(post_json, hook), below)
        return cls(_imported(hook), below)

    def events(self, project: int, images: Iterable[ImageResult]) -> Iterator[Event]:
        for image in images:
            low = [result for result in image.regions if self._is_low(result)]
            others = [finding for finding in image.findings if finding.flagged]
            if low or others:
                yield {
                    "version": EVENT_VERSION,
                    "project": project,
                    "task": task_id(image.record),
                    "link": image.record.link,
                    "image": image.record.name,
                    "quality_min": image.fields.get("quality_min"),
                    "regions": [_entry(result) for result in low],
                    "findings": [_finding(finding) for finding in others],
                }

    def _is_low(self, result: RegionResult) -> bool:
        if self.below is None or result.quality is None:
            return result.needs_review
        return result.best and not result.region.accepted and result.quality < self.below


def _entry(result: RegionResult) -> Event:
    return {
        "annotation": result.annotation.origin,
        "region": result.region.id,
        "annotator": result.annotation.annotator,
        "label": result.region.label,
        "quality": result.quality,
        "grade": result.grade,
        "reason": result.reason,
        "findings": [_finding(finding) for finding in result.findings if finding.flagged],
    }


def _finding(finding: Finding) -> Event:
    box = finding.suggestion.bounds if finding.suggestion else None
    return {
        "kind": finding.kind,
        "confidence": float(finding.confidence),
        "detail": finding.detail,
        "label": finding.label,
        "suggested_label": finding.suggested_label,
        "box": box and list(map(float, (box.left, box.top, box.width, box.height))),
    }


def _imported(name: str) -> Callable[[Event], object]:
    # A console script does not look for modules in the working folder.
    sys.path.append(os.curdir)
    try:
        function: Callable[[Event], object] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the hook '{name}' is no URL or module:function: {error}") from error
    if not callable(function):
        raise InputError(f"the hook '{name}' is not a function; name one as module:function")
    return function
