"""What `score`, `audit` and `agree` print of annotators."""

from typing import TYPE_CHECKING

from annograde.core import counted

from .console import frame_table, interval, say

if TYPE_CHECKING:
    from annograde import AgreeResult

_MOST_NAMES = 10
_ACCUSED = {
    "spammer": ("likely spammer", ", whose answers ignore the image"),
    "weak": ("annotator", " whose work is clearly weak"),
}
_REGION_FIGURES = {
    "precision": "precision",
    "recall": "recall",
    "class_accuracy": "class accuracy",
    "iou": "IoU",
}


def show_annotators(result: AgreeResult, columns: str) -> None:
    """Print the worst with these of their columns, then their figures on gold, and the verdicts."""
    people = result.annotators
    frame_table(
        "Annotators, worst first",
        people.assign(interval=interval(people, "standing")),
        f"annotator verdict standing interval {columns}",
    )
    lines = []
    if gold := result.gold:
        judged = people[people["gold_images"].notna()]
        on_gold = judged.filter(like="gold_").rename(columns=lambda n: n.removeprefix("gold_"))
        frame_table(
            "Against gold",
            on_gold.assign(annotator=judged["annotator"], interval=interval(on_gold, "score")),
            f"annotator images score interval {' '.join(_REGION_FIGURES)}",
        )
        named = {"score": "score", **_REGION_FIGURES}
        figures = (f"{word} {gold[n]:.2f}" for n, word in named.items() if gold[n] is not None)
        if shown := ", ".join(figures):
            lines.append(f"On {counted(result.judged_images, 'gold image')}, in all: {shown}.")
    for verdict, (noun, why) in _ACCUSED.items():
        if names := people["annotator"][people["verdict"].isin([verdict])].tolist():
            listed = ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
            lines.append(f"{counted(len(names), noun)}{why}: {listed}")
    for line in ["", *lines] if lines else ():
        say(line)
