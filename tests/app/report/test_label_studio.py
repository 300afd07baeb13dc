import annograde
from support.label_studio import ASTRAY, GOOD, TOKEN, png, region
from support.reports import opened, shown
from support.scenes import scene


def test_a_card_opens_its_task_and_back_finds_the_review_as_it_was(label_studio, browser, tmp_path):
    project = label_studio.project(title="Discs, second delivery")
    tasks = project.add(
        *(
            {
                "data": {"image": project.image(f"{at}.png", png(scene(seed=at)))},
                "annotations": [project.work(region(shape, f"r{at}"), by=name)],
            }
            for at, (name, shape) in enumerate([("Ann", ASTRAY), ("Ann", GOOD), ("Bob", ASTRAY)])
        )
    )
    scores = annograde.score(project.address, scorers="fit", workers=0)
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        label_studio.log_in(page)
        report = opened(page, scores, tmp_path).url
        assert page.inner_text("h1") == "Discs, second delivery"
        assert TOKEN not in page.content()
        page.select_option("select[name=annotator]", "Bob")
        page.click("#gallery button[value=drop]:visible")
        before = shown(page, "key"), shown(page, "decision")

        page.click("#gallery a:visible")
        page.wait_for_function("() => window.Htx?.annotationStore.selected?.regions.length")
        assert page.evaluate("Htx.task.id") == tasks[2]
        assert page.evaluate("Htx.annotationStore.selected.regions[0].cleanId") == "r2"

        page.go_back()
        assert page.url == report
        assert page.input_value("select[name=annotator]") == "Bob"
        assert (shown(page, "key"), shown(page, "decision")) == before
        assert set(shown(page, "annotator")) == {"Bob"}
