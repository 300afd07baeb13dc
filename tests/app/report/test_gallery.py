from dataclasses import replace

import numpy as np
import pytest
from skimage.color import rgb2hsv

from annograde._report import page as report
from annograde.checks import CHECKS
from annograde.core import KINDS, Annotation, Bounds, Box, Finding, Invalid, Mask, Region
from support.reports import discs, opened, pictures_of, shown, strays, with_findings

YELLOW, BLUE, ORANGE = (255, 214, 10), (0, 229, 255), (230, 150, 50)


def where(picture, colour):
    """The rows and columns that have a colour's hue. JPEG makes a thin line paler."""
    hues, vividness, light = np.moveaxis(rgb2hsv(picture / 255), 2, 0)
    alike = np.abs(hues - rgb2hsv(np.divide(colour, 255))[0]) < 0.02
    return np.argwhere(alike & (vividness > 0.5) & (light > 0.65))


def inks(picture):
    return [colour for colour in (YELLOW, BLUE) if len(where(picture, colour)) > 30]


def card(page, kind):
    return page.locator(f"#gallery figure[data-kind={kind}]")


def redrawn(record, shape):
    return replace(record, annotations=(Annotation("ann", (Region("odd", shape, "disc"),)),))


def test_each_kind_has_a_card_with_its_picture(page, tmp_path):
    records = [discs(seed) for seed in range(3)]
    right = records[0].annotations[0].regions[0].shape
    covers = tuple((image, at) for image in (1, 2) for at in range(3))
    findings = [
        Finding("misplaced", 0.9, "too loose", 0, 1, suggestion=Box(60, 60, 30, 30)),
        Finding("missing", 0.8, "is not drawn", 0, suggested_label="ring", suggestion=right),
        Finding("wrong_class", 0.7, "looks like day", 1, label="night", suggested_label="day"),
        Finding("convention", 0.6, "6 of 9 score low", label="disc", covers=covers),
        Finding("empty_images", 0.6, "most have nothing drawn"),
        Finding("no_object", 0.4, "not worth a look", 2, 0),
    ]
    opened(page, with_findings(records, findings), tmp_path)
    kinds = ["convention", "empty_images", "misplaced", "missing", "wrong_class"]
    assert shown(page, "kind") == kinds
    for kind in kinds:
        assert KINDS[kind].title in card(page, kind).inner_text()
    assert {kind: list(map(inks, pictures_of(card(page, kind)))) for kind in kinds} == {
        "convention": [[YELLOW]] * 4,
        "empty_images": [],
        "misplaced": [[YELLOW, BLUE]],
        "missing": [[BLUE]],
        "wrong_class": [[]],
    }
    (missing,) = pictures_of(card(page, "missing"))
    dashes = where(missing, BLUE)
    assert np.abs(missing[tuple(dashes.mean(axis=0).astype(int))] - ORANGE).max() < 20
    assert "night: looks like day\nSuggested: day" in card(page, "wrong_class").inner_text()
    assert "4 of its 6 regions" in card(page, "convention").inner_text()
    assert card(page, "missing").locator("button[value=drop]").inner_text() == "drop image"


def test_a_copy_stands_beside_the_one_that_is_kept(page, tmp_path):
    first = discs(0, split="val")
    records = [first, discs(1), replace(first, name="other.png", split="train")]
    scores = with_findings(records, [], CHECKS)
    opened(page, scores, tmp_path)
    names = card(page, "leak").locator("img").evaluate_all("(all) => all.map((one) => one.alt)")
    assert names == ["0.png", "other.png"]
    copy, original = pictures_of(card(page, "leak"))
    assert np.array_equal(copy, original)
    assert len(where(copy, ORANGE)) > 2000


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        pytest.param(Invalid("the box has a negative width"), [], id="unreadable"),
        pytest.param(Mask(b"1", (4, 4), Bounds(0, 0, 4, 4)), [], id="damaged mask"),
        pytest.param(Box(50, 50, 0, 40), [YELLOW], id="no width"),
        pytest.param(Box(50, 50, 0, 0), [YELLOW], id="a point"),
        pytest.param(Box(260, 50, 40, 40), [YELLOW], id="beside the image"),
        pytest.param(Box(1e6, 50, 40, 40), [], id="far from the image"),
    ],
)
def test_an_unusable_region_has_a_card_that_shows_its_image(page, tmp_path, shape, expected):
    scores = with_findings([redrawn(discs(0), shape)], [], CHECKS)
    opened(page, scores, tmp_path)
    assert scores.images[0].regions[0].unusable in card(page, "malformed").inner_text()
    (picture,) = pictures_of(card(page, "malformed"))
    assert inks(picture) == expected
    assert np.abs(picture[126, 168] - (240, 241, 243)).max() > 30


def test_a_file_that_no_reader_attached_is_not_shown(page, tmp_path):
    (tmp_path / "private.png").write_bytes(discs(0).fetch())
    record = discs(0, name=str(tmp_path / "private.png"), file=None)
    opened(page, with_findings([record], [Finding("wrong_class", 0.9, "odd", 0)]), tmp_path)
    assert "could not be read" in card(page, "wrong_class").inner_text()
    assert not page.locator("img").count()


def test_the_gallery_is_folded_and_a_kind_in_the_summary_filters_it(page, tmp_path):
    scores = strays([discs(seed) for seed in range(5)])
    last = Finding("missing", 0.5, "is not drawn", 0, suggestion=Box(5, 5, 20, 20))
    opened(page, replace(scores, found=(*scores.found, last)), tmp_path)
    assert shown(page, "kind") == ["no_object"] * 12
    page.get_by_role("button", name="Show the other 4").click()
    assert len(shown(page, "kind")) == 16
    page.get_by_role("link", name=KINDS["missing"].title).click()
    assert shown(page, "kind") == ["missing"]


def test_filters_offer_and_count_all_that_is_flagged(page, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_MOST_CARDS", 9)
    records = [discs(seed, "ann", ("disc", "ring")[seed % 2]) for seed in range(6)]
    opened(page, strays([*records, discs(6, "bob", "coin"), discs(7, "cy")]), tmp_path)
    assert "cards for 9 of the 24 findings" in page.inner_text("#reviewing")
    options = page.locator("select[name=annotator] option").all_inner_texts()
    assert options == ["all", "ann (18)", "bob (3)", "cy (3)"]
    for label, annotator, says, cards in [
        ("", "ann", "18 flagged, of which this page has 9", 9),
        ("disc", "", "12 flagged, of which this page has 6", 6),
        ("ring", "ann", "9 flagged, of which this page has 3", 3),
        ("coin", "ann", "0 flagged", 0),
    ]:
        page.select_option("select[name=label]", label)
        page.select_option("select[name=annotator]", annotator)
        assert (page.inner_text("#filters output"), len(shown(page, "key"))) == (says, cards)


def test_everybody_gets_a_card_before_anybody_gets_many(page, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_MOST_CARDS", 102)
    records = [*(discs(seed) for seed in range(36)), discs(36, "bob"), discs(37, label="ring")]
    opened(page, strays(records), tmp_path)
    for rare in ("[data-annotator=bob]", "[data-label=ring]"):
        assert page.locator(f"#gallery {rare}").count() == 1


def test_the_filter_fold_and_place_hold_after_back_and_after_a_reload(page, tmp_path):
    opened(page, strays([discs(0), *(discs(seed, "bob") for seed in range(1, 8))]), tmp_path)
    (tmp_path / "task.html").write_text("a task")
    page.select_option("select[name=annotator]", "bob")
    page.click("#more")
    page.click("nav a[href='#review']")
    page.locator("#gallery figure").last.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.goto((tmp_path / "task.html").as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.input_value("select[name=annotator]") == "bob"
        assert shown(page, "annotator") == ["bob"] * 21
        page.wait_for_function("(place) => Math.abs(scrollY - place) < 5", arg=place)
