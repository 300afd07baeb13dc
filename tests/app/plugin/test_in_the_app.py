"""The plugin in the real App. ANNOGRADE_SCREENSHOTS=docs/images retakes the guide's pictures."""

import io
import json
import os
from itertools import chain
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import annograde
from annograde import _plugin
from support.browser import chromium_page
from support.fiftyone import demo_export, fiftyone_app
from support.processes import wait_for

PATIENCE = 90_000


@pytest.fixture
def app(dataset, tmp_path):
    """A server for each test, since it remembers the last page's view and panels."""
    _plugin.install()
    with fiftyone_app(tmp_path) as address:
        yield address


@pytest.fixture
def dataset(fiftyone, tmp_path):
    made = annograde.to_fiftyone(demo_export(tmp_path), "demo", workers=0).dataset
    yield made
    made.delete()


@pytest.fixture
def page(app):
    with chromium_page(1600, 1000) as page:
        page.add_init_script("localStorage.setItem('fiftyone-enterprise-tooltip-seen', 'true')")
        yield page


def visit(page, address):
    page.goto(address, wait_until="domcontentloaded")
    cy(page, "looker").first.wait_for()


def cy(page, name):
    return page.locator(f'[data-cy="{name}"]')


def open_operator(page, label, shows="that the grid shows"):
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("`")  # The button is out of sight while a panel is open.
    cy(page, "operators-browser-search").fill(f"annograde: {label}")
    page.get_by_text(f"annograde: {label}").first.wait_for()
    page.keyboard.press("Enter")
    page.get_by_text(shows).wait_for()


def execute(page, outcome):
    page.get_by_role("button", name="Execute", exact=True).click()
    page.get_by_text(outcome).wait_for()


def changing_view(page):
    return page.expect_response(lambda reply: "setView" in (reply.request.post_data or ""))


def expect_count(page, count, noun="sample"):
    """The count lags a change of view by seconds."""
    expect(cy(page, "entry-counts")).to_contain_text(f"{count} {noun}", timeout=PATIENCE)


def take_picture(page, name):
    if folder := os.environ.get("ANNOGRADE_SCREENSHOTS"):
        cy(page, "looker").first.wait_for()
        page.wait_for_timeout(15_000)  # The grid draws its labels in the background.
        picture = Image.open(io.BytesIO(page.screenshot()))
        picture.convert("RGB").save(Path(folder) / f"fiftyone-{name}.webp", quality=70, method=6)


def test_score_sort_click_a_bar_and_export_that_view(app, dataset, page, tmp_path):
    annograde.clean(dataset)
    visit(page, f"{app}/datasets/demo")
    open_operator(page, "Score regions")
    execute(page, "Graded")
    page.get_by_role("button", name="Done").click()
    dataset.reload()
    qualities = dataset.values("polylines.polylines.ag_quality")
    assert None not in dataset.values("ag_quality_min")

    cy(page, "selector-Sort by").click()
    with page.expect_response(
        lambda reply: (
            "paginateSamples" in (sent := reply.request.post_data or "")
            and '"sortBy":"ag_quality_min"' in sent
        )
    ) as reply:
        cy(page, "selector-result-ag_quality_min").click()
    nodes = [edge["node"] for edge in reply.value.json()["data"]["samples"]["edges"]]
    in_grid = [node["sample"]["ag_quality_min"] for node in nodes]
    assert in_grid == sorted(dataset.values("ag_quality_min"))

    cy(page, "new-panel-btn").click()
    cy(page, "new-panel-option-quality").click()
    page.get_by_role("button", name="Colour by grade").click()
    page.get_by_text("Keyword agreement").wait_for()
    take_picture(page, "panel")

    worst = page.locator("table").filter(has_text="Mean quality").locator("tbody td").first
    with changing_view(page):
        worst.click()
    expect_count(page, len(dataset.match({"annotators": worst.inner_text()})))

    best_bin = int(max(map(max, qualities)) * 20)
    images = sum(any(int(q * 20) == best_bin for q in image) for image in qualities)
    page.locator(".js-plotly-plot").scroll_into_view_if_needed()
    bar = page.locator(".js-plotly-plot .bars").last.locator(".point").nth(best_bin).bounding_box()
    page.mouse.move(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2)
    page.locator(".hovertext").first.wait_for()
    page.mouse.down()
    with changing_view(page):
        page.mouse.up()
    expect_count(page, images)

    open_operator(page, "Export a training set")
    page.get_by_text("Would write").wait_for()
    page.get_by_text("Leave out its whole image").click()
    page.get_by_role("option", name="Leave out only the region").click()
    page.get_by_text(f"Would write {images} of {images} images").wait_for()
    take_picture(page, "export")
    execute(page, "Wrote")
    coco = json.loads((tmp_path / "annograde-exports" / "demo" / "annotations.json").read_text())
    assert len(coco["images"]) == images
    assert 0 < len(coco["annotations"]) <= sum(int(q * 20) == best_bin for q in chain(*qualities))
    assert all(int(region["ag_quality"] * 20) == best_bin for region in coco["annotations"])


def test_decide_on_a_patch_then_narrow_an_operator_and_clean_from_a_saved_view(app, dataset, page):
    worst = dataset.load_saved_view("annograde: worst regions in polylines")
    qualities = worst.values("polylines.ag_quality")
    visit(page, f"{app}/datasets/demo")
    cy(page, "saved-views-selection-container").click()
    page.get_by_text("annograde: worst regions").click()
    expect_count(page, len(qualities), "patch")
    take_picture(page, "worst")

    cy(page, "looker").first.hover()
    cy(page, "looker").first.click(position={"x": 10, "y": 10})
    page.get_by_text("thumb_up").first.click()  # The name of Fine's icon.
    expect_count(page, len(qualities) - 1, "patch")

    limit = round(sum(qualities[4:6]) / 2, 7)
    cy(page, "sidebar-field-arrow-enabled-polylines").click()
    cy(page, "numeric-filter-polylines.ag_quality").locator("input[placeholder=max]").fill(
        f"{limit}"
    )
    page.keyboard.press("Enter")
    expect_count(page, 4, "of")
    open_operator(page, "Tag by threshold")
    execute(page, "Tagged 4 regions")
    assert dataset.count_label_tags() == {"accepted": 1, "review": 4}
    page.get_by_role("button", name="Done").click()

    cy(page, "new-panel-btn").click()
    cy(page, "new-panel-option-quality").click()
    page.get_by_text("Findings to review").wait_for()
    open_operator(page, "Remove scores", "Your labels and tags stay")
    execute(page, "Cleaned")
    page.get_by_text("Nothing scored yet").wait_for()
    expect_count(page, len(dataset))
    expect(page.get_by_text("ag_findings")).to_have_count(0)


def test_a_run_goes_on_after_the_browser_closes(app, dataset, page):
    annograde.clean(dataset)
    visit(page, f"{app}/datasets/demo")
    open_operator(page, "Score regions")
    with page.expect_response("**/operators/execute/generator"):
        page.get_by_role("button", name="Execute", exact=True).click()
    page.close()

    def finished():
        dataset.reload()
        return dataset.has_saved_view("annograde: most disputed images")

    wait_for(finished, what="the run to end")
    assert dataset.count("ag_quality_min") == len(dataset)
