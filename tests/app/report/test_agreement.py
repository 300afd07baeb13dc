import annograde
from annograde._agree.result import AgreeResult
from annograde.core import ImageResult
from support.datasets import write_boxes
from support.keywords import answer, keyword_dataset, simulated
from support.reports import opened
from support.scenes import outline, write_coco


def agreed(*images, **settings):
    dataset = keyword_dataset(*images)
    return AgreeResult(dataset, [ImageResult(record) for record in dataset.images], **settings)


def written(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def test_agree_reports_on_keywords_alone_with_its_notes_and_gold(page, tmp_path):
    truths = [(f"{i}.png", "cat" if i % 2 else "dog") for i in range(40)]
    rows = [(name, who, word, 1 if who == "d" else 9) for name, word in truths for who in "abcd"]
    labels = written(tmp_path / "labels.csv", "image,annotator,keyword,seconds", rows)
    gold = written(tmp_path / "gold.csv", "image,keyword", [("0.png", "cat"), *truths[1:10]])
    annograde.agree(labels, gold=gold, min_seconds=5, report=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "mean agreement is 1.00" in page.inner_text("#verdict")
    assert "On the 10 gold images, the work scores 0.90" in page.inner_text("#verdict")
    assert "The consensus is right 90% of the time" in page.inner_text("#verdict")
    assert page.locator("#gold td", has_text="90%").count() == 3
    assert "under 5 seconds" in page.inner_text(".notes")
    assert page.locator("#gallery").count() == 0
    assert page.locator("#matrix td", has_text="1.00").count() == 6


def test_a_question_with_two_methods_is_judged_by_each(page, tmp_path):
    images = [
        {
            name: (answer(f"k{at % 2}", "tags"), answer(f"w{at * step % 7}", "tags", "free"))
            for step, name in enumerate("abc", 1)
        }
        for at in range(40)
    ]
    verdict = opened(page, agreed(*images), tmp_path).inner_text("#verdict")
    assert "“tags” (from a list) are reliable" in verdict
    assert "“tags” (typed) are unreliable" in verdict


def test_spammers_are_named_in_the_order_of_the_table(page, tmp_path):
    people = dict.fromkeys("abcdefgh", 0.95) | dict.fromkeys("stuvwxyz", 0)
    result = agreed(*simulated(people)[0])
    worst = list(result.annotators["annotator"][:5])
    assert worst != sorted(result.summary["spammers"])[:5]
    verdict = opened(page, result, tmp_path).inner_text("#verdict")
    assert f"{', '.join(worst)} and {len(result.summary['spammers']) - 5} others seem" in verdict


def test_every_question_is_plotted_and_each_cut_is_said(page, tmp_path):
    def answers(at):
        return answer(f"k{at % 45}", "many"), answer(f"c{at % 2}", "few"), answer(f"g{at % 6}", "g")

    images = [{f"p{(at + step) % 35}": answers(at) for step in range(2)} for at in range(180)]
    opened(page, agreed(*images, group_by="g"), tmp_path)
    assert sorted(page.locator("#by-keyword h4").all_inner_texts()) == ["“few”", "“g”", "“many”"]
    text = page.inner_text("body")
    for cut in ("30 of the 45.", "30 of the 35.", "30 of the 35 annotators", "4 largest of 6"):
        assert cut in text
    many = page.locator("h4:text('many') + div")
    assert many.locator("tbody tr:visible").count() == 10
    many.get_by_role("button", name="Show the other 20").click()
    assert many.locator("tbody tr:visible").count() == 30


def test_an_object_in_dispute_has_one_row_however_many_differ(page, tmp_path):
    crowd = [{"segmentation": outline(), "annotator": f"p{at:02}"} for at in range(16)]
    corner = [{"bbox": [5, 5, 20, 20], "annotator": f"p{at:02}"} for at in range(9)]
    lone = [{"bbox": [200, 120, 20, 20], "annotator": "p15"}]
    result = annograde.agree(write_coco(tmp_path, {"a.png": crowd + corner + lone}))
    assert len(result.disputes) == 8
    rows = opened(page, result, tmp_path).locator("#disputes td:last-child").all_inner_texts()
    assert rows == ["Left out by p09, p10, p11, p12, p13 and 2 others", "Drawn only by p15"]


def test_a_delivery_with_no_names_is_judged_on_gold(page, tmp_path):
    gold = write_boxes(tmp_path / "gold", range(4))
    halved = write_boxes(tmp_path / "work", range(4), lambda box, n: n % 2 and {"bbox": box})
    opened(page, annograde.score(halved, gold=gold, scorers="fit"), tmp_path)
    assert "50% of the objects were drawn" in page.inner_text("#verdict")
    headings, cells = (page.locator(f"#gold {part}").all_inner_texts() for part in ("th", "td"))
    row = dict(zip(headings, cells, strict=True))
    assert (row["Objects found"], row["Class right"], row["Gold images"]) == ("50%", "100%", "4")
