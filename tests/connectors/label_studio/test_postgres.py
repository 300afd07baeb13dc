"""A server as deployed: on PostgreSQL, and refusing webhooks on loopback."""

import pytest

import annograde
from annograde.core import Box
from support.label_studio import ASTRAY, GOOD, REVIEW_TAB, on_postgres, ours, region
from support.processes import wait_for
from support.service import service


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, label_studio):
    """It has the same token as `label_studio`, which puts that in the environment."""
    with on_postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.mark.parametrize("database", ["PostgreSQL", "SQLite"])
def test_the_tab_sorts_numbers_as_numbers(database, deployed, label_studio):
    server = deployed if database == "PostgreSQL" else label_studio
    project = server.project()
    data = {"image": project.image()}

    def specks(count):
        drawn = [region(Box(5 + 9 * i, 9 * count, 2, 2), str(i)) for i in range(count)]
        return {"data": data, "annotations": [project.work(*drawn)]}

    ten, nine, two, _ = project.add(specks(10), specks(9), specks(2), {"data": data})
    (astray, _) = project.add_drawn(ASTRAY, GOOD)

    assert annograde.score(project.address, push=True, workers=0).pushed.written == 5

    tab = project.tabs()[REVIEW_TAB]
    shown = [task["data"]["ag_priority"] for task in project.tasks(view=tab).values()]
    assert (len(shown), shown) == (4, sorted(shown, reverse=True))
    settings = server.api("GET", f"/api/dm/views/{tab}/")["data"]
    by_count = settings | {"ordering": ["-tasks:data.ag_flagged"]}
    server.api("PATCH", f"/api/dm/views/{tab}/", {"project": project.id, "data": by_count})
    assert project.in_review() == [ten, nine, two, astray]
    assert annograde.score(project.address, push=True, workers=0).pushed.written == 0


def test_the_service_polls_where_its_webhook_is_refused(deployed, tmp_path):
    project = deployed.project()
    (task,) = project.add({"data": {"image": project.image()}})

    with service(tmp_path, project.address, webhook=True) as running:
        project.submit(task, project.work(region(GOOD)))
        wait_for(lambda: ours(project.tasks()[task]), what="the score")

        assert running.health()["projects"][0]["mode"] == "polling"

    (line,) = [line for line in running.log().splitlines() if "polling" in line]
    assert "SSRF_PROTECTION_ENABLED" in line
    assert project.webhooks() == []
