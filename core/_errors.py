"""The one family of exceptions, and the record of an item that failed.

AnnogradeError
├── InputError         the run is refused: a bad file, option or address
├── ServerError        Label Studio, FiftyOne or a scheduler failed or refused
├── MissingExtraError  an optional dependency is not installed
└── ItemError          one image or region is unusable; the run goes on
"""

from dataclasses import dataclass


class AnnogradeError(Exception):
    """Base of every expected failure. The message is one line that names the cause."""


class InputError(AnnogradeError):
    """A file, option or address that no run can be made from."""


class ServerError(AnnogradeError):
    """A server that is down, refuses the token or keeps failing."""


class MissingExtraError(AnnogradeError):
    """An optional dependency is needed and absent."""

    def __init__(self, extra: str) -> None:
        super().__init__(
            f"this needs the '{extra}' extra: in annograde's folder, run pip install '.[{extra}]'"
        )


class ItemError(AnnogradeError):
    """One image or region cannot be used. Callers turn it into a `Problem` and go on."""


@dataclass(frozen=True, slots=True)
class Problem:
    """An item that failed: `where` names the file, image or region, `what` the cause."""

    where: str
    what: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"
