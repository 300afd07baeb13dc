"""The time and memory of `annograde audit` on a large set, less the encoder's share. Linux only.

    python benchmarks/audit_scale.py COCO_FILE IMAGES OUT COUNT

The set's photographs are repeated as COUNT files, each with its number appended. The cache in OUT
is then filled as if they were all different: each gets its photograph's scores and features, and a
random fingerprint, so that none is taken for a copy. That takes 0.8 MB of disk an image. One image
in 499 is left out of it, so that the workers do score and encode.
"""

import argparse
import hashlib
import json
import os
import random
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from speed import run as timed

from annograde._audit.features import Features, close_up_key, survey_key
from annograde._engine.cache import Cache
from annograde._engine.run import run
from annograde._engine.saved import SavedScores
from annograde._engine.settings import ScoreSettings
from annograde.checks import Evidence
from annograde.checks.learned.looking import Asked, Part
from annograde.checks.learned.sample import scale_for
from annograde.checks.learned.subjects import subjects
from annograde.connectors import open_source
from annograde.core import ReadOptions, no_progress
from annograde.scorers import FINGERPRINT
from annograde.scorers.encoder.weights import find_weights

_LEFT_OUT = 499


def originals(source: Path, images: Path) -> list[tuple[Asked, list[bytes], SavedScores]]:
    """Each photograph with its features and scores, which the usual cache keeps."""
    asked: list[Asked] = []

    def ask(evidence: Evidence) -> list[str]:
        cells, cells_a_side = scale_for(everything := subjects(evidence, None))
        asked.extend(Asked(s.measured, cells, s.places, cells_a_side) for s in everything)
        return []

    settings = ScoreSettings(checks=(ask,))
    run(open_source(source, ReadOptions.of(images=images)).pull(), settings)
    seen = Features(settings, find_weights(), no_progress)(asked, Part("", 0, 0))
    with closing(Cache()) as cache:
        return [
            (
                one,
                [survey.packed, *(row.tobytes() for row in close_ups)],
                SavedScores.load(cache, one.image.digest, one.image.record.size),
            )
            for one, (survey, close_ups) in zip(asked, seen, strict=True)
        ]


def write_set(source: Path, images: Path, out: Path, count: int) -> Path:
    body, known = json.loads(source.read_text()), originals(source, images)
    entries = {Path(image["file_name"]).name: image for image in body["images"]}
    drawn = defaultdict(list)
    for annotation in body["annotations"]:
        drawn[annotation["image_id"]].append(annotation)
    made: dict[str, Any] = body | {"images": [], "annotations": []}
    (out / "images").mkdir(parents=True)
    os.environ["ANNOGRADE_CACHE"] = str(out / "cache")
    with closing(Cache()) as scores, closing(Cache("features")) as features:
        for number in range(count):
            asked, values, saved = known[number % len(known)]
            record, name = asked.image.record, f"{number}.jpg"
            entry = entries[Path(record.name).name]
            content = record.fetch().read_bytes() + b"%d" % number
            (out / "images" / name).write_bytes(content)
            made["images"].append(entry | {"id": number, "file_name": name})
            for annotation in drawn[entry["id"]]:
                ids = {"id": len(made["annotations"]), "image_id": number}
                made["annotations"].append(annotation | ids)
            if number % _LEFT_OUT:
                digest = hashlib.sha256(content).digest()
                noise = random.Random(number).randbytes(len(saved.of_image[FINGERPRINT]))
                replace(saved, of_image={FINGERPRINT: noise}).save(scores, digest, record.size)
                copy = asked._replace(image=replace(asked.image, digest=digest))
                keys = [survey_key(copy), *(close_up_key(copy, place) for place in copy.places)]
                for key, value in zip(keys, values, strict=True):
                    features.put(key, value)
    (out / "set.json").write_text(json.dumps(made))
    print(f"{count:,} images, {len(made['annotations']):,} regions")
    return out / "set.json"


def stored(path: Path) -> set[tuple[bytes, int]]:
    """An entry that was dropped and made again has another row."""
    with closing(sqlite3.connect(path)) as store:
        return set(store.execute("SELECT key, rowid FROM entries"))


def measure(source: Path) -> None:
    cache, tables = source.with_name("cache"), [source.with_name(n) for n in ("1.csv", "2.csv")]
    for table in tables:
        before = stored(features := cache / "features.sqlite")
        cost = timed(["audit", source, "--workers", 2, "--findings", table], cache=cache)
        after = stored(features)
        print(
            f"Run {table.stem}: {cost}. Features: {features.stat().st_size / 1e9:.1f} GB, "
            f"{len(after - before):,} made, {len(before - after):,} dropped",
            flush=True,
        )
    print("The same findings:", tables[0].read_bytes() == tables[1].read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "images", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("count", type=int)
    given = parser.parse_args()
    measure(write_set(given.source, given.images, given.out, given.count))


if __name__ == "__main__":
    main()
