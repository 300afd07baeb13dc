import subprocess
import sys
from pathlib import Path

from support.label_studio import ASTRAY, GOOD, REVIEW_TAB

EXAMPLE = Path(__file__).parents[3] / "examples" / "label_studio.py"


def test_the_example_links_to_the_worst_task_and_the_tab(label_studio):
    project = label_studio.project()
    _, worst = project.add_drawn(GOOD, ASTRAY)

    printed = subprocess.check_output([sys.executable, EXAMPLE, project.address], text=True)

    assert printed.splitlines() == [
        f"mostly outside the frame, by Ann: {project.address}?task={worst}",
        f"{REVIEW_TAB}: {project.address}?tab={project.tabs()[REVIEW_TAB]}",
    ]
