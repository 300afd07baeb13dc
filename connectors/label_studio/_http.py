"""Requests that are tried again, with back-off, while the other side is busy or away."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from time import sleep
from typing import Any

import httpx

from annograde.core import ServerError

LONG_WAITS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
"""Seconds between tries at the project's server."""
SHORT_WAITS = (0.5, 1.0, 2.0)
"""Seconds between tries at an image or a hook."""

_LONGEST_RETRY_AFTER = 60.0
_TRANSIENT = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)


def retried[T](attempt: Callable[[], T], waits: Sequence[float]) -> T:
    """Call `attempt`, and again after each wait if it meets a 429, a 5xx or a broken connection."""
    for wait in waits:
        try:
            return attempt()
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 429 and not error.response.is_server_error:
                raise
            asked = error.response.headers.get("Retry-After", "")
            if asked.isdecimal():
                wait = max(wait, min(float(asked), _LONGEST_RETRY_AFTER))
        except _TRANSIENT:
            pass
        sleep(wait * random.uniform(1, 1.25))
    return attempt()


def cause_of(error: Exception) -> str:
    """Why a request failed. httpx's own words would show the address, which may be signed."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code} {error.response.reason_phrase}".strip()
    return "no answer in time" if isinstance(error, httpx.TimeoutException) else str(error)


@cache
def anonymous_client() -> httpx.Client:
    """The client for every other host. It never sees our token or the server's cookies."""
    return httpx.Client(timeout=httpx.Timeout(30, connect=10), headers={"User-Agent": "annograde"})


def post_json(url: str, body: Any) -> None:
    """Post to an address of the user's own, without our token. Raises `ServerError`."""
    try:
        retried(lambda: anonymous_client().post(url, json=body).raise_for_status(), SHORT_WAITS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ServerError(cause_of(error)) from error
