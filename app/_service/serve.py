"""`annograde.serve`."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from annograde._engine.job import Job, run_job
from annograde._engine.settings import ScorerChoice, ScoreSettings
from annograde._engine.workers import open_workers
from annograde.connectors.label_studio import LabelStudioProject, ProjectAddress
from annograde.core import AnnogradeError, Box, InputError, MissingExtraError, ReadOptions

from .follower import Follower, log
from .hook import Filter, Hook

_SHUTDOWN_SECONDS = 8
_WARM_UP_SECONDS = 240
# On Windows, Ctrl-C is noticed only when a wait ends.
_WAIT_SECONDS = 0.5


def serve(
    projects: str | Sequence[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8686,
    public_url: str | None = None,
    hook: Hook | None = None,
    hook_below: float | None = None,
    audit: bool = False,
    model: str | Path | None = None,
    scorers: ScorerChoice = None,
    workers: int = 1,
    stop: threading.Event | None = None,
    **reading: Any,
) -> None:
    """Keep Label Studio projects scored, until interrupted or until `stop` is set.

    Args:
        projects: Addresses of projects on one server, whose token is in `LABEL_STUDIO_API_KEY`.
        host: The interface on which the webhook and `/health` are served.
        port: Their port.
        public_url: The address at which Label Studio reaches this service. Without it, or if the
            server refuses it, the projects are polled.
        hook: Told of each image that scores low: a function, `"module:function"` or a URL.
        hook_below: The quality under which the hook is told; by default, when a region is flagged.
        audit: Also run the checks of `audit`, and learn again as the projects grow.
        model: As for `audit`.
        scorers: As for `score`.
        workers: How many processes score.
        stop: Ends the service when set.
        **reading: The fields of `ReadOptions`, such as `accept_choice="fine"`.

    Messages go to the logger `annograde.service`. `AnnogradeError` is raised only at the start.
    """
    try:
        import uvicorn

        from .receiver import receiver
    except ImportError as error:
        raise MissingExtraError("label-studio") from error
    if public_url and not public_url.lower().startswith(("http://", "https://")):
        raise InputError(f"the public URL must start with http:// or https://, unlike {public_url}")
    if hook_below is not None and hook is None:
        raise InputError("a threshold for the hook was given, but no hook")
    if model is not None and not audit:
        raise InputError("--model names the encoder of an audit; add --audit")
    settings = ScoreSettings.of(scorers, workers)
    low = None if hook is None else Filter.of(hook, hook_below)
    options = ReadOptions.of(**reading)
    addresses = [projects] if isinstance(projects, str) else projects
    _check(addresses, options)
    if audit:
        from annograde._audit.settings import with_audit

        log.info("getting the encoder ready")
        settings = with_audit(settings, model, ongoing=True)
    openers = [partial(LabelStudioProject, a, options, following=True) for a in addresses]
    following = [Follower(opened, settings, low) for opened in openers]
    followers = {follower.project.address.project: follower for follower in following}
    config = uvicorn.Config(
        receiver(followers), log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
    web = uvicorn.Server(config)
    stop = stop or threading.Event()
    with _listening(host, port) as listener, _stopped_by_signals(stop):
        threads = [threading.Thread(target=web.run, args=[[listener]], daemon=True)]
        threads += [threading.Thread(target=f.run, daemon=True) for f in following]
        threads += [threading.Thread(target=f.learner.run, daemon=True) for f in following]
        log.info("listening on %s, port %d", *listener.getsockname()[:2])
        _warm_up(settings)
        for follower in followers.values():
            _subscribe(follower, public_url)
        for thread in threads:
            thread.start()
        _keep_warm(settings, stop)
        web.should_exit = True
        threads += [_leave(follower) for follower in followers.values()]
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
    log.info("stopped")


def _check(addresses: Sequence[str], options: ReadOptions) -> None:
    if options.images:
        raise InputError("the service takes its images from Label Studio, and not from --images")
    parsed = [ProjectAddress.parse(address) for address in addresses]
    if len({address.server for address in parsed}) != 1:
        raise InputError("name projects of one server: a service has one token, for that server")
    if len({address.project for address in parsed}) < len(parsed):
        raise InputError("a project is named twice")


def _keep_warm(settings: ScoreSettings, stop: threading.Event) -> None:
    warmed = time.monotonic()
    while not stop.wait(_WAIT_SECONDS):
        if time.monotonic() - warmed > _WARM_UP_SECONDS:
            _warm_up(settings)
            warmed = time.monotonic()


def _warm_up(settings: ScoreSettings) -> None:
    """Load the model before an annotation needs it, and keep idle workers from retiring."""
    picture = b"P5 32 32 255\n" + bytes(range(256)) * 4
    job = Job(picture, None, [Box(8, 8, 16, 16)], settings.built_in, {})
    with open_workers(settings) as workers, suppress(AnnogradeError):
        workers.run(run_job, [job] * workers.count)


def _subscribe(follower: Follower, public_url: str | None) -> None:
    if public_url is None:
        follower.say(logging.INFO, "polling for changes; with --public-url, a webhook reports them")
        return
    url = f"{public_url.rstrip('/')}/webhook/{follower.project.address.project}"
    follower.secret = follower.project.webhook.register(url)
    follower.say(
        logging.INFO,
        f"following by webhook at {url}"
        if follower.secret
        else f"polling for changes: Label Studio refused a webhook at {url}, as it does for "
        "loopback and private addresses unless it runs with SSRF_PROTECTION_ENABLED=false",
    )


def _leave(follower: Follower) -> threading.Thread:
    """Stop a follower, and pause its webhook in a thread, since the server may be away."""

    def pause() -> None:
        with suppress(AnnogradeError):
            if follower.secret:
                follower.project.webhook.pause()

    follower.stop()
    thread = threading.Thread(target=pause, daemon=True)
    thread.start()
    return thread


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    in_charge = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_charge else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
