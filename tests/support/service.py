"""Running `annograde serve` as a user does."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

import annograde
from support.command import ANNOGRADE
from support.processes import free_port, listening, running, wait_for

_CLIENT = httpx.Client(headers={"Connection": "close"}, timeout=60)


@dataclass
class Service:
    url: str
    process: subprocess.Popen
    log_file: Path

    def log(self):
        return self.log_file.read_text()

    def health(self):
        """What `/health` says, or None while nothing listens."""
        assert self.process.poll() is None, self.log()
        with suppress(httpx.ConnectError):
            return _CLIENT.get(f"{self.url}/health").json()

    def is_idle(self):
        projects = (self.health() or {}).get("projects")
        return projects and all(p["caught_up"] and not p["waiting"] for p in projects)


@contextmanager
def service(folder, *arguments, webhook=False, caught_up=True, port=None):
    """Start it in `folder`, and wait until it has caught up or, if not `caught_up`, answers."""
    port = port or free_port()
    url, log = f"http://127.0.0.1:{port}", folder / f"service-{port}.log"
    command = [ANNOGRADE, "serve", *arguments, "--port", port, *["--public-url", url] * webhook]
    with running(command, log, cwd=folder) as process:
        started = Service(url, process, log)
        wait_for(started.is_idle if caught_up else started.health, what="the service")
        yield started


@contextmanager
def in_thread(address, webhook=False, **options):
    """The service in this process, where its intervals can be changed. Gives its health."""
    stop, port = threading.Event(), free_port()
    url = f"http://127.0.0.1:{port}"
    options |= {"port": port, "stop": stop, "workers": 0, "public_url": url if webhook else None}
    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(annograde.serve, address, **options)
        try:
            wait_for(lambda: served.done() or listening(port))
            wait_for(lambda: httpx.get(f"{url}/health").json()["projects"][0]["caught_up"])
            yield lambda: httpx.get(f"{url}/health")
        finally:
            stop.set()
            served.result()
