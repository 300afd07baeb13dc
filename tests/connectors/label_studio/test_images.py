"""Fetching the images of a live project, and where the token may go."""

import base64
import io
import sys

import boto3
import numpy as np
import pytest
from PIL import ExifTags, Image

import annograde
from annograde.connectors.label_studio import LabelStudioProject
from annograde.core import ItemError, ReadOptions
from support.label_studio import GOOD, TOKEN, png, region
from support.processes import free_port, listening, running, wait_for
from support.scenes import scene
from support.web import proxy, site

PICTURE = png()
LOGIN = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}


def records(project, server_url=None):
    address = f"{server_url or project.server.url}/projects/{project.id}"
    return LabelStudioProject(address, ReadOptions()).pull().images


def add(project, *addresses):
    work = [project.work(region(GOOD))]
    return project.add(*({"data": {"image": a}, "annotations": work} for a in addresses))


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """An S3-compatible server, behind a proxy that notes its requests. Its `bucket` is private."""
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "log"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    url = f"http://127.0.0.1:{port}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with running(command, log), proxy(url) as relay:
            wait_for(lambda: listening(port), what="the S3 server")
            relay.bucket = boto3.resource("s3", endpoint_url=url, **LOGIN).create_bucket(
                Bucket="photos"
            )
            yield relay


def test_an_upload_is_downloaded_once(label_studio):
    project = label_studio.project()
    label_studio.api(
        "POST", f"/api/projects/{project.id}/import", files={"f": ("é 1.png", PICTURE)}
    )

    with proxy(label_studio.url) as relay:
        (record,) = records(project, relay.url)
        assert record.fetch() == record.fetch() == PICTURE

    assert record.name == "é_1.png"
    assert sum(request.path.startswith("/data/") for request in relay.requests) == 1


def test_a_local_file_that_changes_is_downloaded_again(label_studio):
    project = label_studio.project()
    add(project, project.image("a b.png"))
    (record,) = records(project)
    assert record.fetch() == record.fetch() == PICTURE

    project.image("a b.png", png(scene(seed=5)))

    assert record.fetch() == png(scene(seed=5))


@pytest.mark.parametrize("presign", [True, False], ids=["signed link", "through the server"])
def test_images_in_a_bucket_are_scored_and_keep_their_addresses(
    label_studio, s3, presign, tmp_path
):
    def put(key, content):
        s3.bucket.put_object(Key=key, Body=content, ContentType="image/png")

    project, keys = label_studio.project(), [f"{presign}/a.png", f"{presign}/é +1.png"]
    for seed, key in enumerate(keys):
        put(key, png(scene(seed=seed)))
    place = {"bucket": "photos", "prefix": str(presign), "s3_endpoint": s3.url, "presign": presign}
    body = {"project": project.id, "use_blob_urls": True, "recursive_scan": True, **place, **LOGIN}
    storage = label_studio.api("POST", "/api/storages/s3/", body)["id"]
    label_studio.api("POST", f"/api/storages/s3/{storage}/sync")
    for task in project.tasks():
        project.submit(task, project.work(region(GOOD)))
    assert all("/resolve/" in t["data"]["image"] for t in project.tasks(resolve_uri=True).values())

    result = annograde.score(project.address, push=True, workers=0)

    stored = [task["data"] for task in project.tasks().values()]
    assert result.problems == ()
    assert [data["image"] for data in stored] == [f"s3://photos/{key}" for key in keys]
    assert all(data["ag_quality_min"] > 0.5 for data in stored)
    assert TOKEN not in repr(s3.requests)
    put(keys[0], replaced := png(scene(seed=7)))
    annograde.export(project.address, format="coco", out=tmp_path / "set", workers=0)
    assert next((tmp_path / "set").rglob("a.png")).read_bytes() == replaced


def test_other_hosts_get_neither_token_nor_cookies(label_studio):
    project = label_studio.project()
    with site(lambda request: (200, {}, PICTURE)) as host:
        paths = ["/a.png", "/data/upload/1/a.png", "/data/local-files/?d=a.png"]
        add(
            project, *(host.url + path for path in paths), host.url.removeprefix("http:") + "/b.png"
        )

        assert [record.fetch() for record in records(project)] == [PICTURE] * 4

    assert len(host.requests) == 4
    assert not any({"authorization", "cookie"} & r.headers.keys() for r in host.requests)


def test_the_token_goes_only_to_the_servers_routes_for_files(label_studio):
    project = label_studio.project()
    with proxy(label_studio.url) as relay:
        add(
            project,
            "/api/projects/",
            f"{relay.url}/api/projects/",
            "/data/upload/../../api/projects/",
            "/data/upload/%2e%2e/%2e%2e/api/projects/",
        )
        pulled = records(project, relay.url)
        relay.requests.clear()
        for record in pulled:
            with pytest.raises(ItemError):
                record.fetch()

    assert [request.headers.get("authorization") for request in relay.requests] == [None, None]


def test_an_address_never_reads_a_file_on_this_machine(label_studio, tmp_path, monkeypatch):
    project, private = label_studio.project(), tmp_path / "private.png"
    private.write_bytes(PICTURE)
    monkeypatch.chdir(tmp_path)
    with site(lambda request: (302, {"Location": private.as_uri()}, b"")) as host:
        add(project, str(private), private.as_uri(), private.name, f"{host.url}/moved.png")

        result = annograde.score(project.address, workers=0)

    assert [bool(image.failure) for image in result.images] == [True] * 4


def test_a_missing_or_corrupt_image_costs_only_itself(label_studio):
    project = label_studio.project()
    inline = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
    missing = project.image().replace("scene", "gone")
    add(project, missing, project.image("cut.png", PICTURE[:900]), project.image(), inline)

    result = annograde.score(project.address, push=True, workers=0)

    assert [p.where for p in result.problems] == [f"{project.id}/gone.png", f"{project.id}/cut.png"]
    data = [task["data"] for task in project.tasks().values()]
    assert ["ag_quality_min" in each for each in data] == [False, False, True, True]
    assert "HTTP 404" in data[0]["ag_worst"]


def test_exif_orientation_is_applied_as_in_the_editor(label_studio):
    project, file, exif = label_studio.project(), io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(scene())).save(file, "PNG", exif=exif)
    add(project, project.image("turned.png", file.getvalue()), project.image())

    turned, upright = annograde.score(project.address, workers=0).images

    assert turned.regions[0].scores == upright.regions[0].scores


def test_a_folder_of_copies_saves_the_download(label_studio, tmp_path):
    project = label_studio.project()
    (tmp_path / "a.png").write_bytes(PICTURE)
    add(project, "s3://unreachable/set/a.png", project.image())

    assert annograde.score(project.address, images=tmp_path, workers=0).problems == ()
