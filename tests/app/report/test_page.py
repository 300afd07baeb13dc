import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PIL import Image

import annograde
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Finding,
    ImageRecord,
    LocalImage,
    Region,
    RegionResult,
)
from support.reports import HOSTILE, discs, opened, shown, strays
from support.scenes import outline, write_coco


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOGRADE_CACHE", str(tmp_path_factory.mktemp("cache")))
        return annograde.demo(tmp_path_factory.mktemp("demo"))


def test_the_demo_report_is_whole_and_fetches_nothing(page, demo):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(demo.report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [demo.report.as_uri()]
    assert f"Of 75 graded regions, {demo.scores.grades['good']} " in page.inner_text("#verdict")
    for part in ("#histogram rect", "#matrix td", ".plots polyline", ".dots .scale .dot"):
        assert page.locator(part).count() >= 3
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator("#gallery figure").count() == demo.scores.findings["flagged"].sum()


def test_it_leads_with_what_a_reader_needs_and_lists_its_parts(page, demo):
    page.goto(demo.report.as_uri())
    assert page.inner_text("h1") == demo.annotations.name
    assert (
        abs(date.fromisoformat(page.get_attribute("time", "datetime")[:10]) - date.today()).days < 2
    )
    parts = page.locator("h2").evaluate_all("(all) => all.map((heading) => `#${heading.id}`)")
    assert parts[:4] == ["#found", "#annotators", "#steps", "#review"]
    assert page.locator("nav a").evaluate_all("(all) => all.map((a) => a.hash)") == parts
    assert page.locator("#annotators").bounding_box()["y"] < page.viewport_size["height"]
    names = page.locator("#people td:first-child")
    assert names.all_inner_texts() == list(demo.scores.annotators["annotator"])
    assert "The work of sloppy is clearly weak." in page.inner_text("#verdict")
    assert not re.search(
        r"[a-z]_[a-z]", " ".join(page.locator("th, td:not(.kinds td)").all_inner_texts())
    )


def test_a_phone_can_read_the_axes_and_the_matrix(page, demo):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(demo.report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    heights = "(all) => all.map((one) => one.getBoundingClientRect().height)"
    assert min(page.locator(".chart .along span").evaluate_all(heights)) > 12
    assert max(page.locator("#matrix th").evaluate_all(heights)) < 32


def test_print_unfolds_everything_and_shows_only_the_decisions_made(page, demo):
    page.goto(demo.report.as_uri())
    page.click("#gallery button[value=fix] >> nth=0")
    assert len(shown(page, "key")) == 12
    assert page.locator("tr:not(:visible)").count()
    page.emulate_media(media="print")
    assert len(shown(page, "key")) == demo.scores.findings["flagged"].sum()
    assert not page.locator("tr:not(:visible)").count()
    assert page.locator("button:visible").all_inner_texts() == ["fix"]


def test_without_scripts_nothing_is_folded_away(browser, demo):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(demo.report.as_uri())
        assert page.locator("#gallery figure:visible").count() > 12
        assert not page.locator("tr:not(:visible), button:visible").count()


def test_the_threshold_table_says_what_export_writes(page, tmp_path):
    images = {
        f"{i}.png": [outline(shift=5 * i), {"bbox": [5, 5, 20, 20], "iscrowd": 1}] for i in range(7)
    }
    images |= {"empty.png": [], "twice.png": [outline()] * 2}
    images["broken.png"] = [outline(), {"bbox": [0, 0, -1, 1]}]
    scores = annograde.score(write_coco(tmp_path, images))
    rows = opened(page, scores, tmp_path).locator("#kept tbody tr").all_inner_texts()
    assert "of 17 objects" in page.inner_text("#thresholds")
    assert len({row.split()[1] for row in rows}) > 2
    for least, kept, _, regions, _, alone, _ in map(str.split, rows):
        by_image, by_region = (
            annograde.export(scores, format="coco", min_quality=float(least), drop=d, dry_run=True)
            for d in ("image", "region")
        )
        written = by_image.images_kept, by_image.regions_kept, by_region.regions_kept
        assert (int(kept), int(regions), int(alone)) == written


def test_users_text_stays_text_and_only_web_links_are_kept(page, tmp_path):
    links = ("javascript:alert(1)", "http://127.0.0.1:9/projects/1/data?task=2")
    records = [discs(at, HOSTILE, HOSTILE, name=HOSTILE, link=to) for at, to in enumerate(links)]
    scores = strays([*records, discs(2)], name=HOSTILE)
    opened(page, replace(scores, dataset=replace(scores.dataset, notes=(HOSTILE,))), tmp_path)
    assert page.title() == "Annotation quality report"
    assert page.locator("img").count() == 9
    for part in ("h1", ".notes", "#gallery"):
        assert HOSTILE in page.inner_text(part)
    addresses = page.locator("#gallery a").evaluate_all("(all) => all.map((a) => a.href)")
    assert addresses == [links[1]] * 3
    page.select_option("select[name=annotator]", HOSTILE)
    assert shown(page, "label") == [HOSTILE] * 6


def test_failures_are_listed_without_local_paths(page, tmp_path):
    coco = write_coco(tmp_path, {"a.png": [outline()], "gone.png": [outline()]})
    (tmp_path / "images" / "gone.png").unlink()
    (tmp_path / "damaged.json").write_text(coco.read_text()[:-9])
    text = opened(page, annograde.score(tmp_path), tmp_path).inner_text("body")
    assert "gone.png\timage file not found" in text
    assert "\ndamaged.json\t" in text
    assert tmp_path.parent.name not in page.content()


@pytest.mark.parametrize(
    ("images", "scorers"),
    [
        pytest.param({"a.png": []}, None, id="no regions"),
        pytest.param({"a.png": [outline()]}, "size", id="no quality"),
    ],
)
def test_with_nothing_graded_the_report_says_so(page, tmp_path, images, scorers):
    scores = annograde.score(write_coco(tmp_path, images), scorers=scorers)
    assert "No region has a quality" in opened(page, scores, tmp_path).inner_text("#verdict")


def test_a_hundred_thousand_poor_regions_on_noise_stay_under_ten_megabytes(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (300, 400, 3), dtype=np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    images, found = [], []
    for i in range(2000):
        regions = tuple(
            Region(str(j), Box(j, 50, 260, 190), label=f"{i}-{j}" + "&" * 300) for j in range(50)
        )
        work = Annotation(f"{i}" + "<" * 300, regions)
        record = ImageRecord(f"{i}.bmp", (work,), LocalImage(tmp_path / "noise.bmp"), (400, 300))
        results = (
            RegionResult(work, region, {"quality": 0.1}, "poor", "shifted", j)
            for j, region in enumerate(regions)
        )
        found += (Finding("misplaced", 0.9, f"{i}-{j}" + "'" * 300, i, j) for j in range(50))
        images.append(annograde.ImageResult(record, tuple(results)))
    dataset = Dataset(tuple(image.record for image in images))
    scores = annograde.ScoreResult(
        dataset, tuple(images), ("quality", "grade", "reason"), found=tuple(found)
    )
    annograde.write_report(scores, tmp_path / "report.html")
    assert 9_000_000 < (tmp_path / "report.html").stat().st_size < 10_000_000
