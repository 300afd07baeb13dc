"""Limits, retries and the cache of downloads, against a host that misbehaves."""

import gzip

import pytest

from annograde.connectors.label_studio import _downloads, _http
from annograde.connectors.label_studio._downloads import download
from annograde.core import ItemError
from support.processes import free_port
from support.web import site


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that would have been slept."""
    slept = []
    monkeypatch.setattr(_http, "sleep", slept.append)
    return slept


def test_retries_with_growing_waits_and_heeds_retry_after(waits):
    replies = iter([(503, {}, b""), None, (429, {"Retry-After": "20"}, b""), (200, {}, b"image")])
    with site(lambda request: next(replies)) as host:
        assert download(host.url) == b"image"
    assert waits[0] < waits[1] < 20 <= waits[2]


def test_retries_a_body_that_breaks_off():
    replies = iter([(200, {"Content-Length": 5}, b"im"), (200, {"Content-Length": 5}, b"image")])
    with site(lambda request: next(replies)) as host:
        assert download(host.url) == b"image"


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (403, 1), (500, 4)])
def test_gives_up_without_showing_the_address(status, tries):
    with (
        site(lambda request: (status, {}, b"")) as host,
        pytest.raises(ItemError, match=f"HTTP {status}") as caught,
    ):
        download(f"{host.url}/a.png?signature=secret")
    assert len(host.requests) == tries
    assert "secret" not in str(caught.value)


def test_a_dead_host_is_not_waited_for_again_for_each_image(waits):
    url = f"http://127.0.0.1:{free_port()}"
    for name in "abc":
        with pytest.raises(ItemError, match="refused"):
            download(f"{url}/{name}.png")
    assert len(waits) == len(_http.SHORT_WAITS)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        pytest.param(
            (200, {"Content-Length": 10**12}, b""), "more than 1,000 bytes", id="declared"
        ),
        pytest.param((200, {}, bytes(5000)), "more than 1,000 bytes", id="undeclared"),
        pytest.param(
            (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(5000))),
            "more than 1,000 bytes",
            id="compressed",
        ),
        pytest.param((302, {"Location": "/again"}, b""), "more than 5 redirects", id="circle"),
    ],
)
def test_limits(monkeypatch, reply, message):
    monkeypatch.setattr(_downloads, "MAX_IMAGE_BYTES", 1000)
    with site(lambda request: reply) as host, pytest.raises(ItemError, match=message):
        download(host.url)


def test_a_download_may_not_trickle_for_ever(monkeypatch):
    monkeypatch.setattr(_downloads, "MAX_DOWNLOAD_SECONDS", -1)
    with site(lambda request: (200, {}, b"slow")) as host, pytest.raises(ItemError, match="takes"):
        download(host.url)


def test_a_saved_copy_is_used_only_once_confirmed():
    current, statuses = [b"first"], []

    def answer(request):
        tag = current[0].decode()
        statuses.append(304 if request.headers.get("if-none-match") == tag else 200)
        return statuses[-1], {"ETag": tag}, b"" if statuses[-1] == 304 else current[0]

    with site(answer) as host:
        assert download(host.url) == download(host.url) == b"first"
        current[0] = b"second"
        assert download(host.url) == b"second"
    assert statuses == [200, 304, 200]


def test_the_cache_stays_within_its_bound_and_keeps_what_is_used(monkeypatch, own_cache):
    monkeypatch.setattr(_downloads, "MAX_CACHE_BYTES", 20_000)
    with site(lambda request: (200, {}, bytes(1000))) as host:
        for number in range(60):
            download(f"{host.url}/favourite", immutable=True)
            download(f"{host.url}/{number}", immutable=True)
            assert sum(f.stat().st_size for f in (own_cache / "images").iterdir()) <= 20_000
    assert sum(request.path == "/favourite" for request in host.requests) == 1


def test_a_cache_that_cannot_be_written_loses_nothing(own_cache):
    (own_cache / "images").write_text("in the way")
    with site(lambda request: (200, {"ETag": "1"}, b"image")) as host:
        assert download(host.url) == b"image"
