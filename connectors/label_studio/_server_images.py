"""Images that only the project's server can give.

No address from task data is ever requested with the token. It only supplies a file's name, which
goes into one of the server's three routes for files.
"""

import base64
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urljoin

import httpx

from annograde.core import ImageFile

from ._addresses import Address
from ._downloads import download
from ._image_files import UnreachableImage, WebImage, public_image
from ._server import Server


@dataclass(frozen=True, slots=True)
class _ServerImage:
    server: Server
    project: int
    address: Address

    def fetch(self) -> bytes:
        kind, target = self.address.kind, self.address.target.encode(errors="replace")
        if kind == "upload":
            route = f"/data/{quote(target)}"
        elif kind == "local":
            route = f"/data/local-files/?{urlencode({'d': target})}"
        else:
            query = urlencode({"fileuri": base64.urlsafe_b64encode(target)})
            route = f"/projects/{self.project}/resolve/?{query}"
        return download(self.server.url + route, self.server.open_file, immutable=kind == "upload")


def project_image(server: Server, project: int, text: str, address: Address) -> ImageFile:
    """The image at an address in one of the project's tasks."""
    if address.kind in ("upload", "local", "storage") and _is_on(server, address.host):
        climbs = address.kind == "upload" and ".." in address.target.replace("\\", "/").split("/")
        return UnreachableImage() if climbs else _ServerImage(server, project, address)
    if address.kind == "path" and text.startswith("/") and "[" not in text:
        return WebImage(urljoin(server.url, text))
    return public_image(text, address) or UnreachableImage()


def _is_on(server: Server, host: str) -> bool:
    try:
        return not host or httpx.URL(host).join("/") == httpx.URL(server.url).join("/")
    except httpx.InvalidURL, ValueError:
        return False
