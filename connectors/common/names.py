"""File names as other systems write them, and which of them mean the same image."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from urllib.parse import unquote

from annograde.core import IMAGE_SUFFIXES, ImageRecord

Steps = tuple[str, ...]
"""The folders of a path, and then its file name."""

_WEB_ADDRESS = re.compile(r"[a-z][a-z0-9]+://[^/]*([^?#]*)")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)(?=.)")


def path_steps(name: str) -> Steps:
    """The steps of a path from any system, or of a web address."""
    if address := _WEB_ADDRESS.match(name):
        name = unquote(address[1])
    return tuple(step for step in name.replace("\\", "/").split("/") if step not in ("", "."))


def suffix_of(name: str) -> str:
    """A name's suffix in lower case, with its dot. Many times faster than asking a `Path`."""
    _, dot, suffix = name.rpartition(".")
    return dot and f".{suffix.lower()}"


def image_stem(name: str) -> str:
    """A name less its suffix, if that is an image's."""
    return name.rpartition(".")[0] if suffix_of(name) in IMAGE_SUFFIXES else name


def without_upload_prefix(file_name: str) -> str:
    """A file's name before Label Studio put eight hexadecimal digits in front of it."""
    return _UPLOAD_PREFIX.sub("", file_name)


def folded(name: str) -> str:
    """The form in which Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def spelled_alike(name: str) -> str:
    """The form that a name keeps when it is copied to another system, or put in a web address."""
    return folded(unquote(name))


def well_formed(name: str) -> str:
    """The name without the stray surrogates that YAML escapes and foreign file names can leave."""
    return name.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def match_images(records: Sequence[ImageRecord], others: Sequence[ImageRecord]) -> dict[int, int]:
    """The position among `others` of each record's image, where only one can be meant.

    Whole names go first. Then less and less of a name has to agree: not its letter case or an
    upload prefix, then not its folders, and last not its suffix.

    >>> match_images([ImageRecord("x"), ImageRecord("0a1b2c3d-A")], [ImageRecord("cam/a.jpg")])
    {1: 0}
    """
    found: dict[int, int] = {}
    for key in _NAME_KEYS:
        taken = set(found.values())
        if len(found) == len(records) or len(taken) == len(others):
            break
        theirs = _positions(key, others)
        for name, positions in _positions(key, records).items():
            matches = theirs.get(name, ())
            one_image = len({records[at].name for at in positions}) == 1
            if one_image and len(matches) == 1 and matches[0] not in taken:
                found.update({at: matches[0] for at in positions if at not in found})
    return dict(sorted(found.items()))


def _positions(
    key: Callable[[ImageRecord], Hashable], records: Sequence[ImageRecord]
) -> dict[Hashable, list[int]]:
    positions = defaultdict(list)
    for at, record in enumerate(records):
        positions[key(record)].append(at)
    return positions


def _loose(record: ImageRecord) -> Steps:
    *folders, name = path_steps(spelled_alike(record.name)) or ("",)
    return *folders, without_upload_prefix(name)


def _stems(record: ImageRecord) -> Steps:
    *folders, name = _loose(record)
    return *folders, image_stem(name)


_NAME_KEYS: tuple[Callable[[ImageRecord], Hashable], ...] = (
    lambda record: (record.split, record.name),
    lambda record: record.name,
    lambda record: (record.split, _stems(record)),
    lambda record: _stems(record)[-2:],
    lambda record: _loose(record)[-1],
    lambda record: (record.split, _stems(record)[-1]),
    lambda record: _stems(record)[-1],
)
