"""The one connection to a Label Studio server. Nothing else holds the token."""

import os
import re
from collections.abc import Callable
from typing import Any

import httpx

from annograde.core import InputError, MissingExtraError, ServerError

from ._downloads import Headers
from ._http import LONG_WAITS, cause_of, retried

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"
AWAY = (429, 502, 503)
"""The statuses of a server that is busy or down, whatever it was asked."""


class RefusalError(ServerError):
    """The server answered with an error, whose HTTP status is `status`."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Server(httpx.Client):
    """An HTTP client that retries, renews its token, and raises `ServerError`.

    `sdk` is label-studio-sdk's client, which sends through this one. Tasks go by `call`, as plain
    JSON: the SDK's models are slow for listings, and data must go back exactly as it came.
    """

    def __init__(self, url: str) -> None:
        try:
            from label_studio_sdk import LabelStudio
            from label_studio_sdk.core.api_error import ApiError
        except ImportError as error:
            raise MissingExtraError("label-studio") from error
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
            state = "holds more than a token" if token else "is not set"
            raise InputError(
                f"{TOKEN_VARIABLE} {state}: copy a token into it from Account & Settings at {url}"
            )
        # Label Studio's built-in server stalls 40 ms on each reuse of a connection.
        headers = {"Connection": "close"} if url.startswith("http://") else {}
        super().__init__(headers=headers, timeout=httpx.Timeout(120, connect=10))
        self.url = url
        self._has_answered = False
        try:
            self.sdk = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=url, api_key=token, httpx_client=self, max_retries=0
            )
        except ApiError as error:
            raise ServerError(f"the token in {TOKEN_VARIABLE} has expired") from error

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Send a request to the API, and return the JSON that it answers, if any."""
        headers = self.sdk.get_auth_headers()
        response = self.request(method, self.url + path, json=body, params=query, headers=headers)
        return response.json() if response.content else None

    def open_file(self, url: str, headers: Headers) -> httpx.Response:
        """Start to download one of this server's files, which the caller reads.

        A server that stays away ends the run. Any other failure is only this file's.
        """
        request = self.build_request("GET", url, headers=headers | self.sdk.get_auth_headers())

        def attempt() -> httpx.Response:
            response = self._send_once(request, stream=True)
            if response.status_code in AWAY:
                response.close()
                response.raise_for_status()
            return response

        return self._patiently(attempt)

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        def attempt() -> httpx.Response:
            try:
                return self._send_once(request).raise_for_status()
            except httpx.TransportError as error:
                # A wrong address should fail at once, and a POST may have been carried out.
                sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if request.method == "POST" if sent else not self._has_answered:
                    raise self._failure(error) from error
                raise

        response = self._patiently(attempt)
        if response.content and "json" not in response.headers.get("Content-Type", ""):
            raise ServerError(f"{self.url} does not answer as Label Studio does")
        return response

    def _patiently(self, attempt: Callable[[], httpx.Response]) -> httpx.Response:
        try:
            return retried(attempt, LONG_WAITS)
        except httpx.HTTPError as error:
            raise self._failure(error) from error

    def _send_once(self, request: httpx.Request, *, stream: bool = False) -> httpx.Response:
        response = super().send(request, stream=stream, follow_redirects=False)
        self._has_answered = True
        if response.status_code == 401 and request.headers.get("Authorization", "")[:6] == "Bearer":
            # The SDK renews a token by our clock, which need not be the server's.
            response.close()
            request.headers.update(self.sdk.get_auth_headers(refresh=True))
            response = super().send(request, stream=stream, follow_redirects=False)
        return response

    def _failure(self, error: httpx.HTTPError) -> ServerError:
        if not isinstance(error, httpx.HTTPStatusError):
            return ServerError(f"Label Studio at {self.url} cannot be reached: {cause_of(error)}")
        response = error.response
        what = f"answered {cause_of(error)} for {error.request.url.path}"
        if response.status_code == 401:
            what = f"refused the token in {TOKEN_VARIABLE}"
            if "legacy token" in response.text:
                what += ": legacy tokens are switched off there, so use a personal access token"
        elif response.has_redirect_location:
            what = f"redirects to {response.headers['Location'].partition('?')[0]}"
        return RefusalError(f"Label Studio at {self.url} {what}", response.status_code)
