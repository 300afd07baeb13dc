"""A real Label Studio on loopback, and builders of its projects, tasks and results.

The `label_studio` fixture runs on SQLite and allows webhooks to loopback. Databases are saved
under `TOOLS` once migrated, so only the first start is slow.
"""

import io
import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import httpx
import pytest
from PIL import Image

from annograde.core import Box, written_whole
from support.processes import TOOLS, free_port, listening, running, wait_for
from support.scenes import SIZE, outline, scene

OWNER, PASSWORD = "owner@example.com", "test-password"
TOKEN = "0123456789abcdef0123456789abcdef01234567"
REVIEW_TAB = "Review (annograde)"
CONFIG = """<View>
  <PolygonLabels name="outline" toName="img"><Label value="disc"/></PolygonLabels>
  <RectangleLabels name="box" toName="img"><Label value="disc"/></RectangleLabels>
  <Image name="img" value="$image"/>
  <Choices name="scene" toName="img" choice="multiple">
    <Choice value="day"/><Choice value="Night time" alias="night"/><Choice value="rain"/>
  </Choices>
  <Choices name="review" toName="img"><Choice value="Looks fine" alias="fine"/></Choices>
</View>"""

GOOD = outline()
ASTRAY = outline(shift=145)
"""Mostly outside the frame, and so flagged whatever the learned scorer makes of it."""

_PROGRAM = TOOLS / "label-studio" / "bin" / "label-studio"
_SAVED = TOOLS / "label-studio-databases"


def region(shape, region_id="r1", label="disc", size=SIZE):
    """The result for a `Box` or a one-ring `Polygon`, as the editor saves it under `CONFIG`."""
    shape = shape.scaled(100 / size[0], 100 / size[1])
    if isinstance(shape, Box):
        name, kind, value = "box", "rectanglelabels", asdict(shape)
    else:
        name, kind, value = "outline", "polygonlabels", {"points": shape.parts[0][0].tolist()}
    return {
        "id": region_id,
        "from_name": name,
        "to_name": "img",
        "type": kind,
        "original_width": size[0],
        "original_height": size[1],
        "value": {**value, kind: [label]},
    }


def choices(*chosen, name="scene"):
    """The result for choices on the whole image."""
    value = {"choices": list(chosen)}
    return {"id": name, "from_name": name, "to_name": "img", "type": "choices", "value": value}


def png(pixels=None):
    """The file of an array; by default, of `scene()`."""
    file = io.BytesIO()
    Image.fromarray(scene() if pixels is None else pixels).save(file, "PNG")
    return file.getvalue()


class LabelStudio:
    """The owner's view of a server. `files` is the root of the local files that it serves.

    Its webhooks trust the certificates of `authority`.
    """

    def __init__(self, url, files, authority):
        self.url, self.files, self.authority = url, files, authority
        self._users = {}

    def api(self, method, path, body=None, *, files=None, **query):
        response = _CLIENT.request(method, self.url + path, json=body, files=files, params=query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None

    def user(self, name):
        """The id of the annotator with this first name, who is created if need be."""
        if name not in self._users:
            email = f"{name.lower()}@example.com"
            body = {"email": email, "username": email, "first_name": name}
            self._users[name] = self.api("POST", "/api/users/", body)["id"]
        return self._users[name]

    def project(self, config=CONFIG, **settings):
        body = {"title": "Test project", "label_config": config, **settings}
        return Project(self, self.api("POST", "/api/projects/", body)["id"])

    @cached_property
    def personal_token(self):
        """Log in and make the owner's personal access token. There can be only one."""
        with httpx.Client(base_url=self.url, timeout=60) as session:
            page = session.get("/user/login/").text
            csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page)[1]
            form = {"email": OWNER, "password": PASSWORD, "csrfmiddlewaretoken": csrf}
            session.post("/user/login/", data=form)
            headers = {"X-CSRFToken": session.cookies["csrftoken"]}
            return session.post("/api/token/", headers=headers).raise_for_status().json()["token"]

    def log_in(self, page):
        """Log a browser page in as the owner."""
        page.goto(f"{self.url}/user/login/")
        page.fill("#email", OWNER)
        page.fill("#password", PASSWORD)
        page.press("#password", "Enter")
        page.wait_for_url(lambda url: "/user/login" not in url)


def open_task(page, project, task_id, tab=None):
    """Open a task in the editor, and wait for its image."""
    page.goto(f"{project.address}?task={task_id}" + (f"&tab={tab}" if tab else ""))
    page.wait_for_function("() => window.Htx?.annotationStore.selected?.objects[0].imageIsLoaded")


def ours(task):
    """The keys of a task's data that start as ours do."""
    return {key: value for key, value in task["data"].items() if key.startswith("ag_")}


@dataclass
class Project:
    server: LabelStudio
    id: int

    @property
    def address(self):
        return f"{self.server.url}/projects/{self.id}/data"

    def image(self, name="scene.png", content=None):
        """Put a file in the project's local storage, and return its address for task data."""
        folder = self.server.files / str(self.id)
        if not folder.exists():
            folder.mkdir()
            body = {"project": self.id, "path": str(folder), "title": "images"}
            self.server.api("POST", "/api/storages/localfiles/", body)
        (folder / name).write_bytes(png() if content is None else content)
        return f"/data/local-files/?d={self.id}/{name}"

    def work(self, *results, by="Ann", **keys):
        """An annotation, for `add` or `submit`."""
        return {"result": list(results), "completed_by": self.server.user(by), **keys}

    def add(self, *tasks):
        """Import tasks, each a dict with `data` and perhaps `annotations`; return their ids."""
        path = f"/api/projects/{self.id}/import"
        return sorted(self.server.api("POST", path, list(tasks), return_task_ids=True)["task_ids"])

    def add_drawn(self, *shapes):
        """Import a task of `scene()` for each shape, drawn by Ann; return their ids."""
        data = {"image": self.image()}
        return self.add(*({"data": data, "annotations": [self.work(region(s))]} for s in shapes))

    def submit(self, task_id, annotation):
        """Submit an annotation as the editor does; return its id."""
        return self.server.api("POST", f"/api/tasks/{task_id}/annotations/", annotation)["id"]

    def tasks(self, **query):
        """The tasks as stored, by id, in the order of any `view` given."""
        query = {"fields": "all", "resolve_uri": False, "page_size": 10_000, **query}
        listed = self.server.api("GET", "/api/tasks/", project=self.id, **query)["tasks"]
        return {task["id"]: task for task in listed}

    def export(self, kind="JSON"):
        """The file that the Export button gives."""
        query = {"exportType": kind, "download_all_tasks": True}
        url = f"{self.server.url}/api/projects/{self.id}/export"
        return _CLIENT.get(url, params=query).raise_for_status().content

    def stored(self):
        """All that the server holds on each task, by id, less the time of its last change."""
        return {task["id"]: task | {"updated_at": None} for task in json.loads(self.export())}

    def tabs(self):
        """The ids of the saved tabs, by title."""
        views = self.server.api("GET", "/api/dm/views/", project=self.id)
        return {view["data"]["title"]: view["id"] for view in views}

    def in_review(self):
        """The ids of the tasks in our review tab, in its order."""
        return list(self.tasks(view=self.tabs()[REVIEW_TAB]))

    def marks(self, task_id):
        """The results of our prediction on a task, or None if it has none."""
        predictions = self.tasks()[task_id]["predictions"]
        own = [p["result"] for p in predictions if p["model_version"] == "annograde"]
        assert len(own) < 2
        return own[0] if own else None

    def edit(self, task_id, *results):
        """Save other results in a task's first annotation."""
        first = min(work["id"] for work in self.tasks()[task_id]["annotations"])
        self.server.api("PATCH", f"/api/annotations/{first}/", {"result": list(results)})

    def columns(self):
        columns = self.server.api("GET", "/api/dm/columns/", project=self.id)["columns"]
        return {column["id"] for column in columns}

    def webhooks(self):
        return self.server.api("GET", "/api/webhooks/", project=self.id)


_CLIENT = httpx.Client(
    headers={"Authorization": f"Token {TOKEN}", "Connection": "close"}, timeout=120
)


@contextmanager
def _started(folder, settings):
    import trustme  # Every test run loads this module, and few start a server.

    assert _PROGRAM.exists(), "Label Studio is not installed: run scripts/setup-servers"
    (folder / "files").mkdir()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    port = free_port()
    command = [_PROGRAM, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", port]
    command += ["--username", OWNER, "--password", PASSWORD, "--user-token", TOKEN]
    environment = {
        "COLLECT_ANALYTICS": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "LATEST_VERSION_CHECK": "false",
        "AWS_EC2_METADATA_DISABLED": "true",
        "REQUESTS_CA_BUNDLE": str(folder / "authority.pem"),
        "PYTHONDONTWRITEBYTECODE": "",
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(folder / "files"),
    }
    log = folder / "server.log"
    with running([*command, "--enable-legacy-api-token"], log, environment | settings) as process:
        wait_for(lambda: listening(port) or process.poll() is not None, 540, "Label Studio")
        assert process.poll() is None, log.read_text()[-2000:]
        yield LabelStudio(f"http://127.0.0.1:{port}", folder / "files", authority)


@contextmanager
def on_sqlite(folder):
    """A server that keeps its files in `folder`, and may call webhooks on loopback."""
    saved, database = _SAVED / "migrated.sqlite3", folder / "label_studio.sqlite3"
    if saved.exists():
        shutil.copy(saved, database)
    with _started(folder, {"SSRF_PROTECTION_ENABLED": "false"}) as server:
        if not saved.exists():
            with written_whole(saved) as draft, closing(sqlite3.connect(database)) as source:
                source.execute("VACUUM INTO ?", [str(draft)])
        yield server


@contextmanager
def on_postgres(folder):
    """A server on PostgreSQL that, as by default, refuses webhooks on loopback."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    assert programs, "PostgreSQL is not installed: run scripts/setup-servers"
    saved, port = _SAVED / "migrated.sql", free_port()
    connection = ["-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        # PostgreSQL will not run as root.
        options = {"cwd": data, "user": "nobody"} if os.geteuid() == 0 else {}
        shutil.chown(data, options.get("user", os.geteuid()))
        _run(
            programs / "initdb",
            "-D",
            data,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-N",
            "-E",
            "UTF8",
            **options,
        )
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        stack.enter_context(running(command, folder / "postgres.log", **options))
        wait_for(lambda: not subprocess.call([programs / "pg_isready", "-q", *connection]))
        if saved.exists():
            _run(programs / "psql", *connection, "-f", saved)
        settings = {"DJANGO_DB": "default", "POSTGRE_HOST": "127.0.0.1", "POSTGRE_PORT": str(port)}
        server = stack.enter_context(_started(folder, settings))
        if not saved.exists():
            with written_whole(saved) as draft:
                _run(programs / "pg_dump", *connection, "-f", draft)
        yield server


def _run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


@pytest.fixture(scope="session")
def label_studio(tmp_path_factory):
    """The server. From its start on, `LABEL_STUDIO_API_KEY` holds its token."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABEL_STUDIO_API_KEY", TOKEN)
        with on_sqlite(tmp_path_factory.mktemp("label-studio")) as server:
            yield server
