import annograde
from annograde.core import Finding
from support.reports import HOSTILE, discs, pictures_of, with_findings
from support.scenes import outline, write_coco


def test_scores_show_their_summary_and_each_kinds_likeliest_as_pictures(page):
    places = [(image, at) for image in range(4) for at in range(3)]
    findings = [Finding("no_object", 0.9, "looks like background", *place) for place in places]
    findings.append(Finding("wrong_class", 0.6, HOSTILE, 0, 0))
    scores = with_findings([discs(seed) for seed in range(4)], findings)
    page.set_content("<p>a cell</p>")
    before = page.eval_on_selector("p", "(p) => getComputedStyle(p).cssText + p.offsetHeight")
    page.set_content(f"<p>a cell</p>{scores._repr_html_()}")
    assert (
        page.eval_on_selector("p", "(p) => getComputedStyle(p).cssText + p.offsetHeight") == before
    )
    assert "13 likely errors in 4 of 4 images" in page.inner_text(".verdict")
    assert len(pictures_of(page.locator(".cards"))) == 8
    assert HOSTILE in page.inner_text(".card:last-child")
    assert not page.locator("script, button:visible").count()


def test_agreement_shows_its_verdict_questions_and_worst_annotators(page, tmp_path):
    rows = [f"{i}.png,p{who},{'cat' if i % 2 else 'dog'}" for i in range(20) for who in range(14)]
    (tmp_path / "labels.csv").write_text("\n".join(["image,annotator,keyword", *rows]))
    page.set_content(annograde.agree(tmp_path / "labels.csv")._repr_html_())
    assert "mean agreement is 1.00" in page.inner_text(".verdict")
    assert page.locator("tbody tr:visible").count() == 1 + 10
    assert "10 of the 14" in page.inner_text("body")


def test_an_export_shows_what_it_wrote_and_why_it_left_things_out(page, tmp_path):
    coco = write_coco(tmp_path, {"a.png": [outline()], "b.png": [outline(shift=145)]})
    export = annograde.export(coco, format="coco", min_quality=0.5, dry_run=True)
    page.set_content(export._repr_html_())
    assert page.inner_text(".verdict") == export.summary()
    assert f"1\timages\t{export.excluded[0].reason}" in page.inner_text("body")
    assert "disc\t1\t1" in page.inner_text("body")
