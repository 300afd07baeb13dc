"""A project's address, as copied from the browser."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs

import httpx

from annograde.core import InputError

_PROJECT = re.compile(r"(.*?)(?:/api)?/projects/(\d{1,18})(?:/.*)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class ProjectAddress:
    """`server` has no closing slash, and includes any folder that Label Studio is served under."""

    server: str
    project: int
    tab: int | None

    @classmethod
    def parse(cls, text: str) -> ProjectAddress:
        try:
            url = httpx.URL(text.strip())
        except httpx.InvalidURL as error:
            raise InputError(f"the project's address is not valid: {error}") from error
        if url.userinfo:
            raise InputError("leave the user name and password out of the project's address")
        found = _PROJECT.fullmatch(url.path)
        if not (found and url.host and url.scheme in ("http", "https")):
            raise InputError(
                f"{text.partition('?')[0]} is not a Label Studio project's address, "
                "such as http://localhost:8080/projects/3/data"
            )
        tab = parse_qs(url.query.decode()).get("tab", ["0"])[0]
        if not re.fullmatch(r"[0-9]{1,18}", tab):
            raise InputError("the address is of a tab that is not saved; save the tab first")
        server = f"{url.scheme}://{url.netloc.decode()}{found[1]}"
        return cls(server, int(found[2]), int(tab) or None)

    def __str__(self) -> str:
        return f"{self.server}/projects/{self.project}"

    def link(self, task_id: int) -> str:
        """The address that opens a task in the editor."""
        return f"{self}/data?task={task_id}"
