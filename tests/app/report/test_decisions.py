from dataclasses import replace

from annograde._outputs.tables import write_table
from annograde.core import Box, Finding
from support.reports import HOSTILE, discs, opened, rows_of, saved, shown, strays, with_findings


def test_the_saved_file_is_the_findings_table_with_the_decisions(page, tmp_path):
    records = [discs(0, "=1+1", '+a, "b"\nc', name="@é 猫.png"), discs(1, HOSTILE)]
    findings = [
        Finding("misplaced", 0.9, "too loose", 0, 0, suggestion=Box(-1.5, 2, 30, 40.25)),
        Finding("wrong_class", 0.8, "looks like =A1", 1, 1, suggested_label="=A1"),
        Finding("missing", 0.7, "is not drawn", 1, suggestion=Box(5, 5, 20, 20)),
        Finding("no_object", 0.6, "looks like background", 1, 2),
        Finding("no_object", 0.1, "looks like background", 1, 0),
    ]
    scores = with_findings(records, findings)
    opened(page, scores, tmp_path)
    assert page.is_disabled("#save")
    cards = page.locator("#gallery figure")
    for at, decision in [(0, "drop"), (0, "fix"), (1, "fine"), (2, "drop"), (3, "fix"), (3, "fix")]:
        cards.nth(at).locator(f"button[value={decision}]").click()
    assert page.inner_text("#progress") == "3 of 4 decided."

    expected = scores.findings[:4].assign(decision=["fix", "fine", "drop", None])
    write_table(expected, tmp_path / "expected.csv")
    rows = saved(page, tmp_path / "decisions.csv")
    assert rows == rows_of(tmp_path / "expected.csv")
    assert (rows[0]["annotator"], rows[0]["x"]) == ("'=1+1", "-1.5")


def test_keys_decide_and_move_on_past_the_fold(page, tmp_path):
    opened(page, strays([discs(seed) for seed in range(5)]), tmp_path)
    page.click("#gallery button[value=drop] >> nth=0")
    page.click("#start")
    for key in ["2", "ArrowRight", "3", "ArrowLeft", "0", "Control+1", "ArrowRight", *"1" * 10]:
        page.keyboard.press(key)
    assert shown(page, "decision") == ["drop", "fix", "", "", *["fine"] * 10, ""]


def test_decisions_outlast_a_reload_and_a_new_report_but_not_a_change(page, tmp_path):
    records = [discs(0), discs(1)]
    opened(page, strays(records), tmp_path)
    page.click("#start")
    page.keyboard.type("123321")
    page.reload()
    assert shown(page, "decision") == ["fine", "fix", "drop", "drop", "fix", "fine"]
    assert page.locator("[aria-pressed=true]").all_inner_texts() == shown(page, "decision")

    (work,) = records[0].annotations
    moved = replace(work.regions[0], shape=Box(1, 1, 20, 20))
    edited = replace(records[0], annotations=(replace(work, regions=(moved, *work.regions[1:])),))
    opened(page, strays([records[1], edited]), tmp_path)
    assert shown(page, "decision") == ["drop", "fix", "fine", "", "fix", "drop"]
    opened(page, strays(records, name="another dataset"), tmp_path)
    assert shown(page, "decision") == [""] * 6


def test_two_tabs_share_their_decisions(page, tmp_path):
    opened(page, strays([discs(0)]), tmp_path)
    other = page.context.new_page()
    other.goto(page.url)
    page.click("#gallery button[value=fine] >> nth=0")
    other.click("#gallery button[value=drop] >> nth=2")
    page.get_by_text("2 of 3 decided.").wait_for()
    assert [row["decision"] for row in saved(page, tmp_path / "d.csv")] == ["fine", "", "drop"]


def test_a_browser_that_stores_nothing_says_so_and_still_saves(page, tmp_path):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    opened(page, strays([discs(0)]), tmp_path)
    page.click("#gallery button[value=fine] >> nth=1")
    assert "save before you leave" in page.inner_text("#progress")
    assert [row["decision"] for row in saved(page, tmp_path / "d.csv")] == ["", "fine", ""]


def test_a_decision_that_export_could_not_carry_out_cannot_be_made(page, tmp_path):
    findings = [
        Finding("convention", 0.9, "scores low", label="disc"),
        Finding("similar_classes", 0.8, "1 use", label="Disc", suggested_label="disc"),
        Finding("malformed", 0.9, "sliver", 0, 0),
        Finding("no_object", 0.8, "looks like background", 0, 1),
        Finding("wrong_class", 0.7, "does not seem to apply", 0, label="night"),
    ]
    opened(page, with_findings([discs(0)], findings), tmp_path)
    offered = [c.locator("button:enabled").all_inner_texts() for c in page.locator(".card").all()]
    assert list(map(" ".join, offered)) == [
        *("fine", "fine fix", "fine drop", "fine fix drop", "fine fix drop image")
    ]
    page.click("#start")
    page.keyboard.type("23")
    assert shown(page, "decision") == [""] * 5
