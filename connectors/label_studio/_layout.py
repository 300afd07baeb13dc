"""Which of a task's data values are its images, and which image each result is on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from annograde.core import FIELD_PREFIX, IMAGE_SUFFIXES, ItemError

from ._addresses import parse_address
from ._geometry import Json, tool_of

Layout = Mapping[str, list[str]]
"""The image addresses that each `<Image>` tag shows, by the tag's name."""

_USUAL_KEY = re.compile(r"(image|img|photo|picture|ocr|captioning|page)s?(_?(url|path))?", re.I)
_LAST_NUMBER = re.compile(r"\d{1,9}\Z")


def guess_layout(data: Json, results: list[Json]) -> Layout:
    """The layout of an exported task, which comes without its project's configuration."""
    candidates = _image_values(data)
    if not candidates:
        return {}
    usual = [key for key in candidates if _USUAL_KEY.fullmatch(key)]
    fallback = (usual or list(candidates))[0]
    shown: dict[str, str] = {}
    for result in results:
        tag = str(result.get("to_name"))
        if tag in shown:
            continue
        key = fallback if len(candidates) == 1 else _key_for(tag, list(candidates))
        if key is None and len(usual) != 1:
            if not tool_of(result):
                continue
            raise ItemError(
                f"the export does not say whether {' or '.join(candidates)} is the image "
                f"'{tag}'; read the project from its server"
            )
        shown[tag] = key or fallback
    layout = {key: candidates[key] for key in shown.values()} or {fallback: candidates[fallback]}
    itemised = {str(result.get("to_name")) for result in results if "item_index" in result}
    for tag, key in shown.items():
        addresses = candidates[key]
        # A repeater numbers its tags, page_0 and on, in place of giving an index.
        number = None if tag in itemised or tag == key else _number(tag)
        repeated = number is not None and number < len(addresses)
        layout[tag] = [addresses[number or 0]] if repeated else addresses
    return layout


def images_meant(result: Json, layout: Layout) -> Sequence[str | None]:
    """The address of the image that a result is on or, without an index, all that its tag shows.

    A task that shows no image has the one address None.
    """
    if not layout:
        return [None]
    addresses = layout.get(str(result.get("to_name")))
    if addresses is None and (len(layout) == 1 or not tool_of(result)):
        addresses = next(iter(layout.values()))
    index = result.get("item_index")
    if addresses is None or index is None:
        return addresses or []
    return addresses[index : index + 1] if isinstance(index, int) and index >= 0 else []


def by_image(results: list[list[Json]], layout: Layout) -> dict[str | None, list[list[Json]]]:
    """Each annotation's results on each image. An answer about several goes to the first."""
    addresses: list[str | None] = [text for shown in layout.values() for text in shown]
    found: dict[str | None, list[list[Json]]] = {
        text: [[] for _ in results] for text in addresses or [None]
    }
    for position, own in enumerate(results):
        for result in own:
            if meant := images_meant(result, layout):
                found[meant[0]][position].append(result)
            elif tool_of(result):
                raise ItemError(f"region {result.get('id')} is on an image that it lacks")
    return found


def looks_like_image(text: str) -> bool:
    """Whether a value is an image by its suffix, or is a file that Label Studio serves."""
    address = parse_address(text)
    if address.kind == "inline":
        return text.startswith("data:image")
    return address.kind == "upload" or PurePosixPath(address.name).suffix.lower() in IMAGE_SUFFIXES


def _image_values(data: Json) -> dict[str, list[str]]:
    """The addresses under each key that seems to hold images, the surest kind only."""
    texts = {
        key: found
        for key, value in data.items()
        if not key.startswith(FIELD_PREFIX) and (found := list(_texts(value)))
    }
    if len(texts) == 1 and _USUAL_KEY.fullmatch(next(iter(texts))):
        return texts
    images = {
        key: found
        for key, values in texts.items()
        if (found := [v for v in values if looks_like_image(v) or _is_usual(key, v)])
    }
    return (
        # A bare file name beside an address only repeats it.
        {key: found for key, found in images.items() if "/" in found[0] or _USUAL_KEY.match(key)}
        or images
        or {key: found for key, found in texts.items() if _USUAL_KEY.fullmatch(key)}
        or {key: found for key, found in texts.items() if "://" in found[0][:16]}
    )


def _is_usual(key: str, text: str) -> bool:
    return "/" in text and bool(_USUAL_KEY.fullmatch(key))


def _texts(value: Any, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif depth and isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth - 1)


def _key_for(tag: str, keys: list[str]) -> str | None:
    """The one data key that a tag's name points to."""
    for matches in (
        [key for key in keys if key.lower() == tag.lower()],
        [key for key in keys if key.lower() in re.split(r"[\W_]+", tag.lower())],
        [key for key in keys if _number(tag) is not None and _number(key) == _number(tag)],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def _number(name: str) -> int | None:
    found = _LAST_NUMBER.search(name)
    return int(found[0]) if found else None
