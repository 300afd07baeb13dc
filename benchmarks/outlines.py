"""Reading a folder of `images/` and COCO files into pixels and shapes, for the benchmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annograde.connectors import open_source
from annograde.core import Area, Dataset, ImageRecord, Pixels, ReadOptions, load_image

OUTLINE_SETS = ("everyday", "cells", "brush")
"""The folders of crowd outlines. Each holds `images/`, `crowd.json` and `truth.json`."""


@dataclass(frozen=True, slots=True)
class Drawn:
    """An image, and its shapes by region id."""

    record: ImageRecord
    shapes: dict[str, Area]

    def pixels(self) -> Pixels:
        return load_image(self.record.fetch())


def read(path: Path) -> Dataset:
    """The records of an annotation file."""
    return open_source(path, ReadOptions()).pull()


def sample(path: Path, *, images: int, regions_each: int) -> list[Drawn]:
    """Up to so many of a file's images and of each one's regions; always the same ones."""
    random = np.random.default_rng(0)
    records = read(path).images
    chosen = []
    for at in random.permutation(len(records))[:images]:
        regions = [region for _, region in records[at].regions()]
        picked = [regions[i] for i in random.permutation(len(regions))[:regions_each]]
        shapes = {r.id: r.shape for r in picked if isinstance(r.shape, Area)}
        chosen.append(Drawn(records[at], shapes))
    return chosen
