"""Times `annograde serve` against a real Label Studio, and races it with annotators.

python benchmarks/label_studio_service.py
"""

import http.client
import json
import os
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import annograde
from support.label_studio import TOKEN, LabelStudio, on_sqlite, ours, region
from support.processes import wait_for
from support.scenes import outline
from support.service import service
from support.web import Request, proxy

EVENTS = 500
SENDERS = 4
SUBMISSIONS = 200


def burst(server: LabelStudio, folder: Path) -> None:
    project = server.project()
    project.add_drawn(*(outline(shift=i / 50) for i in range(600)))
    with service(folder, project.address, webhook=True, caught_up=False) as running:
        (webhook,) = project.webhooks()
        url = urlsplit(webhook["url"])
        body = json.dumps({"action": "ANNOTATION_CREATED", "padding": "x" * 4000})

        def send(_: int) -> float:
            time.sleep(0.02)
            started = time.perf_counter()
            connection = http.client.HTTPConnection(url.netloc)
            connection.request("POST", url.path, body, webhook["headers"])
            assert connection.getresponse().status == 202
            connection.close()
            return (time.perf_counter() - started) * 1000

        before = wait_for(lambda: running.health()["projects"][0]["written"])
        with ThreadPoolExecutor(SENDERS) as senders:
            times = list(senders.map(send, range(EVENTS)))
        after = running.health()["projects"][0]
    percentiles = statistics.quantiles(times, n=100)
    print(
        f"{EVENTS} events from {SENDERS} senders: median {percentiles[49]:.1f} ms, 99th percentile "
        f"{percentiles[98]:.1f} ms, slowest {max(times):.1f} ms; meanwhile "
        f"{after['written'] - before} tasks were scored, and {after['waiting']} still waited"
    )


def latency(server: LabelStudio, folder: Path, *, webhook: bool) -> None:
    project = server.project()
    ids = project.add(*[{"data": {"image": project.image()}}] * 12)
    times = []
    with service(folder, project.address, webhook=webhook):
        for task in ids:
            time.sleep(random.uniform(0.5, 1.5))
            started = time.perf_counter()
            project.submit(task, project.work(region(outline(shift=random.random()))))
            wait_for(lambda t=task: ours(project.tasks()[t]))
            times.append(time.perf_counter() - started)
    print(
        f"Submit to visible score, {'by webhook' if webhook else 'polling'}: "
        f"median {statistics.median(times):.2f} s, slowest of {len(ids)} {max(times):.2f} s"
    )


def race(server: LabelStudio, folder: Path) -> None:
    """Each submission is aimed at the task that the service is about to write."""
    project = server.project(maximum_annotations=2)
    ids = project.add_drawn(*(outline(shift=i / 10) for i in range(SUBMISSIONS)))
    data = project.tasks()[ids[0]]["data"]
    work = project.work(region(outline()), by="Bob")
    waiting = set(ids)

    with proxy(server.url) as relay, ThreadPoolExecutor(4) as annotators:
        submissions = []

        def submit_during(request: Request) -> object:
            task = (
                int(request.path.split("/")[3])
                if request.method == "PATCH" and "/tasks/" in request.path
                else None
            )
            if task in waiting:
                waiting.remove(task)
                submissions.append(annotators.submit(project.submit, task, work))
                time.sleep(random.uniform(0, 0.03))
            return relay.forward(request)

        relay.answer = submit_during
        address = f"{relay.url}/projects/{project.id}"
        for left in (2 * SUBMISSIONS // 3, SUBMISSIONS // 3):
            with service(folder, address, webhook=True, caught_up=False) as running:
                wait_for(lambda n=left: len(waiting) <= n)
                running.process.kill()
        with service(folder, address, webhook=True) as running:
            for submission in submissions:
                submission.result()
            time.sleep(2)
            wait_for(running.is_idle)
        repairs = sum(b"total_annotations" in request.body for request in relay.requests)

    tasks = project.tasks().values()
    expected = annograde.score(project.address).images
    right = sum(
        task["data"]["ag_quality_min"] == round(image.fields["quality_min"], 3)
        and task["data"].get("ag_agreement") == round(image.fields["agreement"], 3)
        and {key: task["data"][key] for key in task["data"].keys() - ours(task)} == data
        and (len(task["annotations"]), task["total_annotations"], task["is_labeled"])
        == (2, 2, True)
        for task, image in zip(tasks, expected, strict=True)
    )
    print(
        f"{len(submissions)} submissions during our writes, killed twice: {right} of {len(ids)} "
        f"tasks have the right scores, data and counters, after {repairs} repairs of counters"
    )


def main() -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as name, on_sqlite(folder := Path(name)) as server:
        os.environ.update(LABEL_STUDIO_API_KEY=TOKEN, ANNOGRADE_CACHE=f"{folder}/cache")
        burst(server, folder)
        latency(server, folder, webhook=True)
        latency(server, folder, webhook=False)
        race(server, folder)


if __name__ == "__main__":
    main()
