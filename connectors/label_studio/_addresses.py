"""What an image's address in task data says: its kind, and the file's name."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import parse_qs, unquote, urlsplit

from annograde.connectors.common.names import without_upload_prefix

Kind = Literal["inline", "upload", "local", "storage", "web", "path"]

_STORAGE = re.compile(r"(?:s3|s3s|gs|azure-blob|azure-spi)://[^/]*/(.+)", re.IGNORECASE | re.DOTALL)
_UPLOAD = re.compile(r"(?:\A|/data/)(upload/.+)", re.DOTALL)
_INLINE_NAME = re.compile(r"[^;,]*;name=([^;,]+)")
_RESOLVER = re.compile(r"/(tasks|projects)/\d+/(resolve|presign)/?\Z")


@dataclass(frozen=True, slots=True)
class Address:
    """An address, taken apart.

    `target` is what the server knows the file by: the path of an `upload` or a `local` file, or
    the URI in a `storage`. For other kinds it is the address. `host` is the scheme and host that
    the address names, if any.
    """

    kind: Kind
    target: str
    name: str
    host: str = ""


def parse_address(text: str) -> Address:
    """Take an address apart. What cannot be understood is a `path`, which nothing fetches."""
    text = text.strip()
    if text[:5].lower() == "data:":
        named = _INLINE_NAME.match(text)
        return Address("inline", text, unquote(named[1]) if named else f"{_tag(text)}.png")
    if stored := _STORAGE.fullmatch(text):
        return Address("storage", text, stored[1])
    with suppress(ValueError):
        parts = urlsplit(text)
        host = f"{parts.scheme}://{parts.netloc}" if parts.netloc else ""
        path, query = unquote(parts.path), parse_qs(parts.query)
        if path.rstrip("/").endswith("/data/local-files") and "d" in query:
            return Address("local", query["d"][0], query["d"][0], host)
        if path.rstrip("/").endswith("/storage-data/uploaded"):
            path = query.get("filepath", [path])[0]
        if upload := _UPLOAD.search(path):
            name = without_upload_prefix(PurePosixPath(upload[1]).name)
            return Address("upload", upload[1], name, host)
        if _RESOLVER.search(path) and "fileuri" in query:
            uri = base64.urlsafe_b64decode(query["fileuri"][0] + "==").decode()
            if stored := _STORAGE.fullmatch(uri):
                return Address("storage", uri, stored[1], host)
        if parts.scheme in ("http", "https") and host:
            return Address("web", text, path.strip("/") or _tag(text), host)
    return Address("path", text, text.removeprefix("file://").lstrip("/"))


def distinct_names(addresses: Iterable[Address]) -> dict[Address, str]:
    """A name for each address. Different files of one name get a prefix, as uploads do."""
    unique = set(addresses)
    uses = Counter(name for name, _ in {(a.name, a.target) for a in unique})
    return {a: a.name if uses[a.name] == 1 else _prefixed(a) for a in unique}


def _prefixed(address: Address) -> str:
    if address.kind == "upload" and not address.target.endswith(f"/{address.name}"):
        return PurePosixPath(address.target).name
    folder, slash, name = address.name.rpartition("/")
    return f"{folder}{slash}{_tag(address.target)}-{name}"


def _tag(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()
