"""`annograde serve` against the real server."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

import annograde
from annograde._service import follower as following
from annograde._service import learner
from annograde.connectors.label_studio import SECRET_HEADER, _http, task_id
from support.label_studio import ASTRAY, GOOD, REVIEW_TAB, TOKEN, choices, ours, png, region
from support.processes import free_port, wait_for
from support.scenes import outline
from support.service import in_thread, service
from support.web import proxy, site


def until(project, task, condition):
    """Wait until our fields on a task meet a condition."""
    wait_for(lambda: condition(ours(project.tasks()[task])), what=f"a change to task {task}")


def flagged(count):
    return lambda fields: fields.get("ag_flagged") == count


@pytest.fixture
def only_webhooks(monkeypatch):
    monkeypatch.setattr(following, "POLL_SECONDS_WITH_WEBHOOK", 3600)


@pytest.mark.parametrize("webhook", [True, False], ids=["webhook", "polling"])
def test_follows_every_kind_of_change(label_studio, only_webhooks, webhook):
    project = label_studio.project()
    (backlog,) = project.add_drawn(ASTRAY)
    predicted = {"predictions": [{"model_version": "m", "result": [region(GOOD)]}]}
    task, converted = project.add(
        *({"data": {"image": project.image()}} | k for k in ({}, predicted))
    )

    with in_thread(project.address, webhook, accept_choice="fine"):
        assert project.in_review() == [backlog]

        annotation = project.submit(task, project.work(region(ASTRAY)))
        until(project, task, flagged(1))
        label_studio.api("PATCH", f"/api/annotations/{annotation}/", {"result": [region(GOOD)]})
        until(project, task, flagged(0))
        label_studio.api("DELETE", f"/api/annotations/{annotation}/")
        until(project, task, lambda fields: not fields)

        (imported,) = project.add_drawn(GOOD)
        until(project, imported, flagged(0))
        for action, wanted in [
            ("predictions_to_annotations", bool),
            ("delete_tasks_annotations", lambda f: not f),
        ]:
            body = {"selectedItems": {"all": False, "included": [converted]}}
            label_studio.api("POST", "/api/dm/actions/", body, id=action, project=project.id)
            until(project, converted, wanted)

        project.submit(backlog, project.work(choices("fine", name="review"), by="Rae"))
        wait_for(lambda: not project.in_review())


def test_its_own_writes_and_a_restart_cause_no_more_work(label_studio, monkeypatch):
    monkeypatch.setattr(following, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(following, "REST_FACTOR", 0)
    project = label_studio.project()
    project.add_drawn(GOOD, ASTRAY)

    with proxy(label_studio.url) as relay:
        address = f"{relay.url}/projects/{project.id}"
        with in_thread(address):
            seen = len(relay.requests)
            wait_for(lambda: len(relay.requests) > seen + 10, what="further looks")
        assert sum(r.method == "PATCH" and "/tasks/" in r.path for r in relay.requests) == 2
        relay.requests.clear()
        with in_thread(address):
            pass

    assert {request.method for request in relay.requests} == {"GET"}
    # To learn again it checks its saved images, and downloads none.
    assert all("if-none-match" in r.headers for r in relay.requests if "/api/" not in r.path)


def test_loses_nothing_to_an_outage(label_studio, monkeypatch, caplog):
    monkeypatch.setattr(_http, "sleep", lambda seconds: None)
    project = label_studio.project()
    (task,) = project.add({"data": {"image": project.image()}})

    with (
        proxy(label_studio.url) as relay,
        in_thread(f"{relay.url}/projects/{project.id}") as health,
    ):
        relay.answer = lambda request: None
        project.submit(task, project.work(region(GOOD)))
        wait_for(lambda: health().status_code == 503)
        assert "cannot be reached" in health().json()["projects"][0]["error"]

        relay.answer = relay.forward
        until(project, task, flagged(0))
        wait_for(lambda: health().status_code == 200)

    assert sum("cannot be reached" in line for line in caplog.messages) == 1


def test_a_sweep_tries_a_missing_image_again(label_studio, monkeypatch):
    monkeypatch.setattr(following, "SWEEP_SECONDS", 0.5)
    project = label_studio.project()
    data = {"image": project.image().replace("scene", "late")}
    (task,) = project.add({"data": data, "annotations": [project.work(region(GOOD))]})

    with in_thread(project.address):
        assert project.in_review() == [task]
        project.image("late.png", png())
        until(project, task, lambda fields: "ag_worst" not in fields and flagged(0)(fields))


def test_a_task_that_breaks_the_pipeline_does_not_hold_up_the_others(label_studio, monkeypatch):
    project = label_studio.project()
    ids = project.add_drawn(GOOD, GOOD, GOOD)
    run = following.run

    def break_on_first(dataset, *settings, **options):
        assert ids[0] not in map(task_id, dataset.images)
        return run(dataset, *settings, **options)

    monkeypatch.setattr(following, "run", break_on_first)
    monkeypatch.setattr(learner, "run", break_on_first)
    monkeypatch.setattr(following, "POLL_SECONDS", 0.05)
    with in_thread(project.address):
        assert [bool(ours(task)) for task in project.tasks().values()] == [False, True, True]


def test_keeps_to_the_tab_in_its_address(label_studio):
    project = label_studio.project()
    outside, inside = project.add_drawn(GOOD, GOOD)
    test = {"filter": "filter:tasks:id", "operator": "equal", "type": "Number", "value": inside}
    settings = {"title": "One", "filters": {"conjunction": "and", "items": [test]}}
    tab = label_studio.api("POST", "/api/dm/views/", {"project": project.id, "data": settings})

    with in_thread(f"{project.address}?tab={tab['id']}"):
        assert [bool(ours(project.tasks()[task])) for task in (outside, inside)] == [False, True]


def test_the_review_tabs_address_stands_for_the_project(label_studio):
    project = label_studio.project()
    project.add_drawn(ASTRAY)
    annograde.score(project.address, push=True, workers=0)

    with in_thread(f"{project.address}?tab={project.tabs()[REVIEW_TAB]}"):
        (task,) = project.add_drawn(GOOD)
        until(project, task, flagged(0))


def test_does_not_undo_a_clean(label_studio, caplog):
    project = label_studio.project()
    project.add_drawn(ASTRAY, GOOD)
    before = project.stored()

    with in_thread(project.address) as health:
        (note,) = annograde.clean(project.address).notes
        wait_for(lambda: health().status_code == 503)
        assert "was cleaned" in health().json()["projects"][0]["error"]

    assert "annograde serve" in note
    assert sum("was cleaned" in line for line in caplog.messages) == 1
    assert (project.stored(), project.tabs()) == (before, {})


def test_goes_on_when_only_its_tab_is_deleted(label_studio):
    project = label_studio.project()
    (task,) = project.add_drawn(ASTRAY)

    with in_thread(project.address):
        label_studio.api("DELETE", f"/api/dm/views/{project.tabs()[REVIEW_TAB]}/")
        project.edit(task, region(GOOD))
        until(project, task, flagged(0))


def test_an_event_outlives_a_failing_hook_and_a_restart(label_studio, monkeypatch, caplog):
    monkeypatch.setattr(following, "RETELL_SECONDS", 0.2)
    project = label_studio.project()
    _, low = project.add_drawn(GOOD, ASTRAY)
    tries, events = [], []

    def failing(event):
        tries.append(event)
        raise ValueError("no room")

    with in_thread(project.address, hook=failing) as health:
        task = project.tasks()[low]
        wait_for(lambda: len(tries) > 1 and health().json()["projects"][0]["untold"] == 1)
    with in_thread(project.address, hook=events.append):
        wait_for(lambda: "untold" not in project.tasks()[low]["meta"]["ag_results"])
    with in_thread(project.address, hook=events.append):
        pass

    (event,) = events
    (entry,) = event["regions"]
    assert event == tries[0]
    assert (event["task"], event["link"]) == (low, f"{project.address}?task={low}")
    assert (entry["annotation"], entry["annotator"]) == (task["annotations"][0]["id"], "Ann")
    assert task["data"]["ag_quality_min"] == round(event["quality_min"], 3)
    assert any("the hook failed" in line and "no room" in line for line in caplog.messages)


def test_the_hook_is_told_of_an_object_that_has_no_region(label_studio):
    project = label_studio.project()
    drawn = [project.work(region(GOOD), by=name) for name in ("Ann", "Bob")]
    project.add(
        {"data": {"image": project.image()}, "annotations": [*drawn, project.work(by="Cy")]}
    )

    with (
        site(lambda request: (204, {}, b"")) as target,
        in_thread(project.address, hook=target.url),
    ):
        (request,) = target.requests

    event = json.loads(request.body)
    (finding,) = event["findings"]
    left, top, right, bottom = GOOD.bounds
    assert (event["regions"], finding["kind"], finding["suggested_label"]) == (
        [],
        "missing",
        "disc",
    )
    assert finding["box"] == pytest.approx([left, top, right - left, bottom - top])


def test_the_hook_may_be_a_url_with_a_threshold(label_studio):
    project = label_studio.project()
    ids = project.add_drawn(GOOD, outline(grow=1.4))
    good, loose = annograde.score(project.address, workers=0).regions.quality

    with (
        site(lambda request: (204, {}, b"")) as target,
        in_thread(project.address, hook=f"{target.url}/low", hook_below=(good + loose) / 2),
    ):
        (request,) = target.requests

    assert json.loads(request.body)["task"] == ids[1]
    assert TOKEN not in repr(request)


def test_the_command_serves_two_projects_and_stops_cleanly(label_studio, tmp_path):
    first, second = label_studio.project(), label_studio.project()
    (tmp_path / "rules.py").write_text(
        "def note(event):\n    print('low', event['task'], flush=True)\n"
    )
    arguments = [first.address, second.address, "--hook", "rules:note"]

    with service(tmp_path, *arguments, webhook=True) as running:
        for project in (first, second):
            (task,) = project.add_drawn(ASTRAY)
            until(project, task, flagged(1))
        (webhook,) = first.webhooks()
        secret = webhook["headers"]

        def post(url=webhook["url"], headers=secret, content=b"{}"):
            return httpx.post(url, headers=headers, content=content).status_code

        assert post() == post(content=b"not JSON") == 202
        assert post(headers={}) == post(headers=second.webhooks()[0]["headers"]) == 401
        assert post(f"{running.url}/webhook/0") == 404
        assert post(content=bytes(2 << 20)) == 413
        running.process.send_signal(signal.SIGINT)
        assert running.process.wait(60) == 0

    assert f"low {task}" in running.log()
    assert running.log().splitlines()[-1].endswith("stopped")
    assert TOKEN not in running.log()
    assert secret[SECRET_HEADER] not in running.log()
    (paused,) = first.webhooks()
    assert (paused["is_active"], set(paused["actions"])) == (False, set(webhook["actions"]))
    with in_thread(first.address, webhook=True):
        (again,) = first.webhooks()
    assert (again["id"], again["headers"], again["is_active"]) == (webhook["id"], secret, True)
    annograde.clean(first.address)
    assert (first.webhooks(), len(second.webhooks())) == ([], 1)


def test_submissions_that_race_it_across_a_kill_end_right(label_studio, tmp_path):
    project = label_studio.project(maximum_annotations=2)
    ids = project.add_drawn(*[ASTRAY] * 24)
    work = project.work(region(GOOD), by="Bob")

    def submit_all():
        for task in ids:
            project.submit(task, work)
            time.sleep(0.02)

    with ThreadPoolExecutor(1) as annotator:
        with service(tmp_path, project.address, webhook=True, caught_up=False) as running:
            wait_for(lambda: ours(project.tasks()[ids[0]]))
            submitted = annotator.submit(submit_all)
            wait_for(lambda: project.tasks()[ids[8]]["total_annotations"] == 2)
            running.process.kill()
        with service(tmp_path, project.address, webhook=True):
            submitted.result()
            wait_for(lambda: all("ag_agreement" in t["data"] for t in project.tasks().values()))

    tasks = project.tasks().values()
    assert {(t["total_annotations"], t["is_labeled"]) for t in tasks} == {(2, True)}
    assert annograde.score(project.address, push=True, workers=0).pushed.written == 0
    assert len(project.webhooks()) == 1


@pytest.mark.parametrize(
    ("addresses", "options", "message"),
    [
        (["{url}/projects/1", "http://127.0.0.1:1/projects/2"], {}, "projects of one server"),
        (["{url}/projects/1", "{url}/projects/1/data?tab=2"], {}, "named twice"),
        (["{address}?tab=99999"], {}, "has no tab"),
        (["{address}"], {"port": 99999}, "cannot listen"),
        (["{address}"], {"public_url": "example.org"}, "must start with http"),
        (["{address}"], {"hook": "nowhere:nothing"}, "no URL or module:function"),
        (["{address}"], {"hook_below": 0.5}, "but no hook"),
        (["{address}"], {"model": "."}, "add --audit"),
        (["{address}"], {"audit": True, "model": "nowhere"}, "has no encoder"),
        (["{address}"], {"images": "."}, "not from --images"),
    ],
)
def test_refuses(label_studio, addresses, options, message):
    places = {"url": label_studio.url, "address": label_studio.project().address}
    with pytest.raises(annograde.InputError, match=message):
        annograde.serve([address.format(**places) for address in addresses], **options)


def test_works_with_both_ends_behind_https_proxies(label_studio, tmp_path, monkeypatch):
    project, port, authority = label_studio.project(), free_port(), label_studio.authority
    with (
        proxy(label_studio.url, authority) as studio,
        proxy(f"http://127.0.0.1:{port}", authority) as front,
    ):
        address = f"{studio.url}/projects/{project.id}"
        with pytest.raises(annograde.ServerError, match="certificate"):
            annograde.serve(address)
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        statuses = []

        def under_a_folder(request):
            answer = front.forward(replace(request, path=request.path.removeprefix("/grade")))
            statuses.append(answer[0])
            return answer

        front.answer = under_a_folder
        with service(tmp_path, address, "--public-url", f"{front.url}/grade/", port=port):
            (task,) = project.add_drawn(ASTRAY)
            until(project, task, flagged(1))

    assert [request.path for request in front.requests] == [f"/grade/webhook/{project.id}"]
    assert statuses == [202]
    assert project.marks(task)
