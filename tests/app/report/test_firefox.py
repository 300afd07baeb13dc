import annograde
from support.firefox import firefox
from support.processes import wait_for
from support.reports import HOSTILE, discs, rows_of, strays

SHOWN = "[...document.querySelectorAll('.card')].filter((card) => card.offsetHeight)"


def test_a_review_in_firefox_from_the_filter_to_the_saved_file(tmp_path):
    report, task, decisions = (tmp_path / n for n in ("report.html", "task.html", "decisions.csv"))
    annograde.write_report(strays([*map(discs, range(4)), discs(4, HOSTILE)]), report)
    task.write_text("a task")
    with firefox(tmp_path) as browser:
        browser.call("Navigate", url=report.as_uri())
        assert browser.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        tops = browser.evaluate(f"{SHOWN}.map((card) => card.offsetTop)")
        assert (len(tops), len(set(tops))) == (12, 3)
        browser.click("select[name=annotator] option:last-child")
        browser.click("#start")
        browser.type("31")
        browser.call("Navigate", url=task.as_uri())
        for come_back in ("Back", "Refresh"):
            browser.call(come_back)
            assert browser.evaluate("document.forms.filters.annotator.value") == HOSTILE
            marks = browser.evaluate(f"{SHOWN}.map((card) => card.dataset.decision)")
            assert marks == ["drop", "fine", ""]
        browser.click("#save")
        rows = wait_for(lambda: decisions.exists() and rows_of(decisions), what="the saved file")
    decided = [(row["image"], row["region_id"], row["decision"]) for row in rows if row["decision"]]
    assert decided == [("4.png", "r0", "drop"), ("4.png", "r1", "fine")]
