"""An annotator draws in the real editor, and a reviewer finds the region in our tab."""

from skimage import data

from annograde.core import Box, Ellipse
from support.browser import chromium_page
from support.label_studio import REVIEW_TAB, open_task, ours, png, region
from support.processes import wait_for
from support.scenes import outline
from support.service import service

CONFIG = """<View>
  <RectangleLabels name="box" toName="img">
    <Label value="cup"/><Label value="badge"/>
  </RectangleLabels>
  <PolygonLabels name="outline" toName="img">
    <Label value="eye"/><Label value="coin"/>
  </PolygonLabels>
  <Image name="img" value="$image" maxWidth="600px"/>
</View>"""
EARLIER = [
    ("chelsea", "eye", outline(Ellipse(171, 116, 37, 29, 22), grow=1.7)),
    ("coins", "coin", outline(Ellipse(335, 44, 29, 28), shift=20)),
    ("astronaut", "badge", Box(165, 380, 2, 2)),
    ("coins", "coin", outline(Ellipse(335, 44, 29, 28))),
]


def test_a_region_drawn_in_the_editor_appears_in_the_review_tab(label_studio, tmp_path):
    project = label_studio.project(CONFIG, title="Photographs")
    for name, label, shape in EARLIER:
        pixels = getattr(data, name)()
        work = project.work(region(shape, "r1", label, pixels.shape[1::-1]), by="Script")
        image = project.image(f"{name}.png", png(pixels))
        project.add({"data": {"image": image}, "annotations": [work]})
    (task,) = project.add({"data": {"image": project.image("coffee.png", png(data.coffee()))}})

    with service(tmp_path, project.address, webhook=True), chromium_page(1440, 510) as page:
        label_studio.log_in(page)
        open_task(page, project, task, project.tabs()["Default"])
        page.get_by_text("cup").first.click()
        canvas = page.locator(".konvajs-content").first.bounding_box()
        # A slip of the hand: a box that is far too flat to hold the cup.
        page.mouse.move(canvas["x"] + 100, canvas["y"] + 60)
        page.mouse.down()
        page.mouse.move(canvas["x"] + 300, canvas["y"] + 150, steps=5)
        page.mouse.up()
        page.get_by_role("button", name="submit").click()
        fields = wait_for(lambda: ours(project.tasks()[task]), what="the score")

        page.goto(f"{project.address}?tab={project.tabs()[REVIEW_TAB]}")
        page.get_by_text(fields["ag_worst"]).wait_for()
        rows = page.locator(".lsf-table-row").all_inner_texts()

    assert "cup" in fields["ag_worst"]
    in_tab = project.tasks(view=project.tabs()[REVIEW_TAB])
    assert [int(row.split()[0]) for row in rows] == list(in_tab)
    priorities = [each["data"]["ag_priority"] for each in in_tab.values()]
    assert priorities == sorted(priorities, reverse=True)
    assert len(priorities) > 1
