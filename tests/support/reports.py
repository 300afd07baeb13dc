"""Results with chosen findings, and their reports in a browser."""

import base64
import csv
import io
from dataclasses import replace

import numpy as np
from PIL import Image

import annograde
from annograde._engine.run import run
from annograde._engine.settings import ScoreSettings
from annograde.core import Annotation, Box, Dataset, Finding, ImageRecord, LocalImage, Region
from support.datasets import scattered
from support.label_studio import png

HOSTILE = '</script><script>document.title="run"</script><img src=x onerror=alert(1)>\'{{ 7 * 7 }}'


def discs(seed, annotator="ann", label="disc", **keys):
    """A record of three discs, each with its box."""
    pixels, boxes = scattered(seed)
    regions = tuple(Region(f"r{at}", Box(*box), label) for at, box in enumerate(boxes))
    keys = {"name": f"{seed}.png", "file": LocalImage(png(pixels))} | keys
    return ImageRecord(annotations=(Annotation(annotator, regions),), **keys)


def with_findings(records, findings, checks=(), name="discs"):
    """The result of a run in which only `checks` look, and these findings are made too."""
    settings = replace(ScoreSettings.of("fit", 0), checks=(*checks, lambda _: findings))
    return annograde.ScoreResult.of(run(Dataset(tuple(records), name=name), settings), settings)


def strays(records, **keys):
    """A result that flags every region, the earlier the likelier."""
    places = [(image, at) for image in range(len(records)) for at in range(3)]
    findings = [
        Finding("no_object", 0.95 - 0.4 * rank / len(places), "looks like background", *place)
        for rank, place in enumerate(places)
    ]
    return with_findings(records, findings, **keys)


def opened(page, result, folder):
    annograde.write_report(result, folder / "report.html")
    page.goto((folder / "report.html").as_uri())
    return page


def shown(page, key):
    """A data attribute of each card that can be seen."""
    cards = page.locator("#gallery figure:visible")
    return cards.evaluate_all("(cards, key) => cards.map((card) => card.dataset[key])", key)


def pictures_of(card):
    """The pixels of each of a card's pictures."""
    addresses = card.locator("img").evaluate_all("(all) => all.map((image) => image.src)")
    files = (io.BytesIO(base64.b64decode(address.partition(",")[2])) for address in addresses)
    return [np.asarray(Image.open(file)).astype(int) for file in files]


def saved(page, path):
    """Press the button, and give the rows of the file that the browser saves."""
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "decisions.csv"
    download.value.save_as(path)
    return rows_of(path)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
