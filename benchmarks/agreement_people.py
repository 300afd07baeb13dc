"""Whether annotators are judged by their care, and not by how hard their work was.

    python benchmarks/agreement_people.py DATA

One team's published outlines of four classes are dealt out to four generated annotators, who are
therefore equally careful. Then each in turn is made careless: a quarter of their outlines are moved
by a third of their size. On the keyword sets, verdicts from a tenth of the gold are set against
each person's accuracy on all of it.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from outlines import read

import annograde
from annograde.core import Annotation, Bounds, Dataset, Mask, Progress, Region, no_progress

SHARES_OF_OWN_CLASS = (0.0, 0.8, 1.0)
KEYWORD_SETS = ("bluebirds", "dogs", "face_sentiment")
ACCUSED = ("weak", "spammer")


@dataclass(frozen=True)
class Dealt:
    """A source that is already read."""

    dataset: Dataset

    def pull(self, progress: Progress = no_progress) -> Dataset:
        return self.dataset


def moved(region: Region) -> Region:
    assert isinstance(region.shape, Mask)
    bounds = region.shape.bounds
    step = np.round(np.array([bounds.width, bounds.height] * 2) / 3)
    extent = Bounds(*(np.array(region.shape.extent) + step).tolist())
    return replace(region, shape=replace(region.shape, extent=extent))


def dealt(dataset: Dataset, images: int, own: float, careless: str | None, seed: int) -> Dealt:
    """Annotators are named after classes. An image goes to its own by this chance, or to any."""
    random, records = np.random.default_rng(seed), []
    for at in random.permutation(len(dataset.images))[:images]:
        regions = [region for _, region in dataset.images[at].regions()]
        anyone, keeps, slips = random.choice(list(dataset.classes)), *random.random(2)
        name = str(regions[0].label if keeps < own else anyone)
        if name == careless and slips < 0.25:
            regions = [moved(region) for region in regions]
        records.append(replace(dataset.images[at], annotations=(Annotation(name, tuple(regions)),)))
    return Dealt(replace(dataset, images=tuple(records)))


def region_rows(path: Path, draws: int) -> Iterator[dict[str, object]]:
    dataset = read(path)
    for images, own, seed, careless in product(
        (len(dataset.images), 60), SHARES_OF_OWN_CLASS, range(draws), (None, *dataset.classes)
    ):
        source = dealt(dataset, images, own, careless, seed)
        people = annograde.score(source, scorers="fit,size", workers=0).annotators
        people = people.set_index("annotator")
        accused = people["verdict"].isin(ACCUSED)
        row: dict[str, object] = {"images": images, "own class": own}
        row["careful accused"] = accused.drop(careless or []).mean()
        if careless:
            row["first by quality"] = float(people["quality"].idxmin() == careless)
            row["first by standing"] = float(people.index[0] == careless)
            row["called weak"] = float(accused[careless])
        else:
            row |= {f"range of {name}": np.ptp(people[name]) for name in ("quality", "standing")}
        yield row


def keyword_rows(folder: Path, draws: int) -> Iterator[dict[str, object]]:
    labels, gold = folder / "labels.csv", folder / "gold.csv"
    whole = annograde.agree(labels, gold=gold)
    truth = whole.annotators.set_index("annotator").query("images >= 30")["gold_score"]
    behind = truth - whole.summary["gold"]["score"]
    for seed in range(draws):
        with TemporaryDirectory() as scratch:
            tenth = Path(scratch, "gold.csv")
            pd.read_csv(gold).sample(frac=0.1, random_state=seed).to_csv(tenth, index=False)
            results = {
                "none": annograde.agree(labels),
                "tenth": annograde.agree(labels, gold=tenth),
            }
        for name, result in results.items():
            people = result.annotators.set_index("annotator").loc[truth.index]
            yield {
                "set": folder.name,
                "gold": name,
                "Spearman": people["standing"].corr(truth, method="spearman"),
                "0.15 behind, called ok": people["verdict"][behind <= -0.15].isin(["ok"]).mean(),
                "not behind, accused": people["verdict"][behind >= 0].isin(ACCUSED).mean(),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    data, draws = arguments.data, arguments.draws
    regions = pd.DataFrame(region_rows(data / "masks/magnetic_tile/truth.json", draws))
    print(regions.groupby(["images", "own class"], sort=False).mean().round(2).to_string())
    rows = (row for name in KEYWORD_SETS for row in keyword_rows(data / "keywords" / name, draws))
    print(pd.DataFrame(rows).groupby(["set", "gold"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
