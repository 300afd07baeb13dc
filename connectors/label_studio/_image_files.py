"""The images that tasks point to. An address in task data is never read from this disk."""

import base64
from dataclasses import dataclass, field

from annograde.core import ImageFile, ItemError

from ._addresses import Address


@dataclass(frozen=True, slots=True)
class InlineImage:
    """An image held in a `data:` address."""

    address: str = field(repr=False)

    def fetch(self) -> bytes:
        try:
            return base64.b64decode(self.address.partition(",")[2])
        except ValueError as error:
            raise ItemError("the inline image is damaged") from error


@dataclass(frozen=True, slots=True)
class WebImage:
    """An image that is downloaded without our token."""

    address: str = field(repr=False)

    def fetch(self) -> bytes:
        from ._downloads import download

        return download(self.address)


@dataclass(frozen=True, slots=True)
class UnreachableImage:
    """An image at an address that we do not follow, such as a path on some disk."""

    def fetch(self) -> bytes:
        raise ItemError("its address is neither the server's, a storage's nor on the web")


def public_image(text: str, address: Address) -> ImageFile | None:
    """The image at an address, if it can be had without a Label Studio server."""
    if address.kind == "inline":
        return InlineImage(text)
    return WebImage(text.strip()) if address.host.startswith(("http://", "https://")) else None
