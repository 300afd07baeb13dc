"""File names as other systems write them."""

import re
import unicodedata
from urllib.parse import unquote

Steps = tuple[str, ...]
"""The folders of a path, and then its file name."""

_WEB_ADDRESS = re.compile(r"[a-z][a-z0-9]+://[^/]*([^?#]*)")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def path_steps(name: str) -> Steps:
    """The steps of a path from any system, or of a web address."""
    if address := _WEB_ADDRESS.match(name):
        name = unquote(address[1])
    return tuple(step for step in name.replace("\\", "/").split("/") if step not in ("", "."))


def suffix_of(name: str) -> str:
    """A name's suffix in lower case, with its dot. Many times faster than asking a `Path`."""
    _, dot, suffix = name.rpartition(".")
    return dot and f".{suffix.lower()}"


def without_upload_prefix(file_name: str) -> str:
    """A file's name before Label Studio put eight hexadecimal digits in front of it."""
    return _UPLOAD_PREFIX.sub("", file_name)


def folded(name: str) -> str:
    """The form in which Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def well_formed(name: str) -> str:
    """The name without the stray surrogates that YAML escapes and foreign file names can leave."""
    return name.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
