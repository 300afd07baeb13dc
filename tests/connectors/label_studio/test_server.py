"""Addresses, tokens, and a server that is busy."""

import sys

import httpx
import pytest

import annograde
from annograde.connectors.label_studio import LabelStudioProject, ProjectAddress, _http
from annograde.core import InputError, MissingExtraError, ReadOptions, ServerError
from support.label_studio import GOOD, REVIEW_TAB, ours
from support.web import proxy, site


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(_http, "sleep", lambda seconds: None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://host:8080/projects/3/data?tab=7&task=9", ("http://host:8080", 3, 7)),
        (" HTTPS://Host/studio/projects/3/ ", ("https://host/studio", 3, None)),
        ("http://[::1]:80/projects/3/settings/labeling#top", ("http://[::1]", 3, None)),
        ("http://host/api/projects/3", ("http://host", 3, None)),
    ],
)
def test_reads_an_address(text, expected):
    assert ProjectAddress.parse(text) == ProjectAddress(*expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://host/projects/", "not a Label Studio project's address"),
        ("http://host:port/projects/3", "not valid"),
        ("http://me:secret@host/projects/3", "leave the user name and password out"),
        ("http://host/projects/3/data?tab=eyJ0aXRsZSI6", "not saved"),
    ],
)
def test_refuses_an_address(text, message):
    with pytest.raises(InputError, match=message) as caught:
        ProjectAddress.parse(text)
    assert "secret" not in str(caught.value)


def test_without_the_sdk_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "label_studio_sdk", None)
    with pytest.raises(MissingExtraError, match="label-studio"):
        LabelStudioProject("http://127.0.0.1/projects/1", ReadOptions())


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"Content-Type": "text/html"}, b"<html>"), "does not answer as Label Studio does"),
        ((302, {"Location": "/login?next=1"}, b""), "redirects to /login$"),
        ((500, {}, b""), "answered HTTP 500"),
    ],
)
def test_another_kind_of_server_is_named_as_such(monkeypatch, reply, message):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "token")
    with site(lambda request: reply) as other, pytest.raises(ServerError, match=message):
        LabelStudioProject(f"{other.url}/projects/1", ReadOptions())


def test_a_push_rides_out_errors_on_most_requests(label_studio):
    project = label_studio.project()
    ids = project.add_drawn(GOOD, GOOD)
    faults = {"GET": [(503, {}, b""), None], "PATCH": [None], "POST": [(429, {}, b"")]}
    tries = {}

    def fail_at_first(request):
        left = tries.setdefault((request.method, request.path), list(faults[request.method]))
        return left.pop(0) if left else relay.forward(request)

    with proxy(label_studio.url) as relay:
        relay.answer = fail_at_first
        result = annograde.score(f"{relay.url}/projects/{project.id}", push=True, workers=0)

    assert (result.problems, result.pushed.written) == ((), 2)
    assert all(ours(project.tasks()[task]) for task in ids)
    assert list(project.tabs()) == ["Default", REVIEW_TAB]


def test_a_server_that_goes_away_ends_the_run_and_blames_no_image(label_studio):
    project = label_studio.project()
    project.add_drawn(GOOD)

    with proxy(label_studio.url) as relay:
        relay.answer = lambda request: None if "/data/" in request.path else relay.forward(request)
        with pytest.raises(ServerError, match="cannot be reached"):
            annograde.score(f"{relay.url}/projects/{project.id}", workers=0)


def test_says_so_when_legacy_tokens_are_switched_off(label_studio):
    project = label_studio.project()
    owner = httpx.post(
        f"{label_studio.url}/api/token/refresh/", json={"refresh": label_studio.personal_token}
    )

    def allow_legacy(allowed):
        body = {"legacy_api_tokens_enabled": allowed, "api_tokens_enabled": True}
        headers = {"Authorization": f"Bearer {owner.json()['access']}"}
        httpx.post(
            f"{label_studio.url}/api/jwt/settings", json=body, headers=headers
        ).raise_for_status()

    allow_legacy(False)
    try:
        with pytest.raises(ServerError, match="use a personal access token"):
            LabelStudioProject(project.address, ReadOptions())
    finally:
        allow_legacy(True)


def test_a_personal_token_is_renewed_when_the_server_rejects_its_access(label_studio, monkeypatch):
    project = label_studio.project()
    project.add_drawn(GOOD)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", label_studio.personal_token)
    expired = set()

    def expire_each_after_one_use(request):
        access = request.headers.get("authorization")
        if access in expired:
            return 401, {}, b""
        expired.update([access] if access else [])
        return relay.forward(request)

    with proxy(label_studio.url) as relay:
        relay.answer = expire_each_after_one_use
        result = annograde.score(f"{relay.url}/projects/{project.id}", push=True, workers=0)

    assert (result.problems, result.pushed.written) == ((), 1)
    assert len(expired) > 5
    assert all(access.startswith("Bearer ") for access in expired)
