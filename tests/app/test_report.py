from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import annograde
from annograde.core import Annotation, Box, Dataset, ImageRecord, LocalImage, Region, RegionResult
from support.browser import chromium_page
from support.scenes import outline, write_coco

HOSTILE = '<script>document.title="run"</script><img src=x onerror=alert(1)>"{{ 7 * 7 }}'


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


def opened(page, result, folder):
    annograde.write_report(result, folder / "report.html")
    page.goto((folder / "report.html").as_uri())
    return page


def shown(page, key):
    cards = page.locator("#gallery figure:visible")
    return cards.evaluate_all("(cards, key) => cards.map((card) => card.dataset[key])", key)


def test_the_demo_report_is_whole_and_its_filters_work(page, tmp_path):
    demo = annograde.demo(tmp_path)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(demo.report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [demo.report.as_uri()]
    assert f"Of 75 graded regions, {demo.scores.grades['good']} " in page.inner_text("#verdict")
    for part in ("#histogram rect", "#matrix td", ".plots polyline", ".dots .scale .dot"):
        assert page.locator(part).count() >= 3
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

    flagged = demo.scores.regions.query("grade != 'good'")
    assert len(shown(page, "label")) == len(flagged)
    for name in ("annotator", "label", "reason"):
        commonest = flagged[name].mode()[0]
        flagged = flagged[flagged[name] == commonest]
        page.select_option(f"select[name={name}]", commonest)
        assert shown(page, name) == [commonest] * len(flagged)
        assert page.inner_text("#filters output") == f"{len(flagged)} shown"
    for name in ("annotator", "label", "reason"):
        page.select_option(f"select[name={name}]", "")
    assert len(shown(page, "label")) == len(demo.scores.worst(100))


def test_the_threshold_table_says_what_export_writes(page, tmp_path):
    images = {
        f"{i}.png": [outline(shift=5 * i), {"bbox": [5, 5, 20, 20], "iscrowd": 1}] for i in range(7)
    }
    images |= {"empty.png": [], "twice.png": [outline()] * 2}
    images["broken.png"] = [outline(), {"bbox": [0, 0, -1, 1]}]
    scores = annograde.score(write_coco(tmp_path, images))
    rows = opened(page, scores, tmp_path).locator("#kept tbody tr").all_inner_texts()
    assert len({row.split()[1] for row in rows}) > 2
    for least, kept, _, regions, _, alone, _ in map(str.split, rows):
        by_image, by_region = (
            annograde.export(scores, format="coco", min_quality=float(least), drop=d, dry_run=True)
            for d in ("image", "region")
        )
        written = by_image.images_kept, by_image.regions_kept, by_region.regions_kept
        assert (int(kept), int(regions), int(alone)) == written


def test_users_text_stays_text_and_only_web_links_are_kept(page, tmp_path):
    drawn = [{"segmentation": outline(shift=30), "annotator": HOSTILE}]
    coco = write_coco(tmp_path, {"a.png": drawn, "b.png": drawn})
    scores = annograde.score(coco)
    links = ("javascript:alert(1)", "http://127.0.0.1:9/projects/1/data?task=2")
    images = tuple(
        replace(image, record=replace(image.record, link=link, name=HOSTILE))
        for image, link in zip(scores.images, links, strict=True)
    )
    opened(page, replace(scores, images=images), tmp_path)
    assert page.title() == "Annotation quality report"
    assert page.locator("img").count() == 2
    assert HOSTILE in page.inner_text("#gallery")
    assert page.locator("#gallery a").evaluate_all("(all) => all.map((a) => a.href)") == [links[1]]
    page.select_option("select[name=annotator]", HOSTILE)
    assert len(shown(page, "annotator")) == 2


def test_failures_are_listed_without_local_paths(page, tmp_path):
    coco = write_coco(tmp_path, {"a.png": [outline()], "gone.png": [outline()]})
    (tmp_path / "images" / "gone.png").unlink()
    text = opened(page, annograde.score(coco), tmp_path).inner_text("body")
    assert "gone.png\timage file not found" in text
    assert tmp_path.name not in text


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


def test_agree_reports_on_keywords_alone(page, tmp_path):
    rows = [f"{i}.png,{who},{'cat' if i % 2 else 'dog'}" for i in range(40) for who in "abc"]
    (tmp_path / "labels.csv").write_text("\n".join(["image,annotator,keyword", *rows]))
    annograde.agree(tmp_path / "labels.csv", report=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "mean agreement is 1.00" in page.inner_text("#verdict")
    assert page.locator("#gallery").count() == 0
    assert page.locator("#matrix td", has_text="1.00").count() == 6


def test_a_hundred_thousand_poor_regions_on_noise_stay_under_ten_megabytes(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (300, 400, 3), dtype=np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    images = []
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
        images.append(annograde.ImageResult(record, tuple(results)))
    dataset = Dataset(tuple(image.record for image in images))
    scores = annograde.ScoreResult(dataset, tuple(images), ("quality", "grade", "reason"))
    annograde.write_report(scores, tmp_path / "report.html")
    assert 5_000_000 < (tmp_path / "report.html").stat().st_size < 10_000_000
