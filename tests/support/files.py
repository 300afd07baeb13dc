"""Small trees of annotation files, and results whose qualities a test chooses."""

import json
from dataclasses import replace

from PIL import Image

import annograde
from annograde.connectors import open_source
from annograde.core import ReadOptions
from support.scenes import write_coco

BOX = {"bbox": [10, 10, 40, 30]}


def tree(folder, files):
    """Write files by relative path: JSON for dicts and lists, a 100 by 50 picture for a grey."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            Image.new("L", (100, 50), content).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_text(text, encoding="utf-8")
    return folder


def coco(*names, annotations=None, **keys):
    """A COCO document of 100 by 50 images, with ids from 1 and by default a box on each."""
    given = annotations or [BOX | {"image_id": n} for n in range(1, len(names) + 1)]
    return {
        "images": [
            {"id": n, "file_name": name, "width": 100, "height": 50}
            for n, name in enumerate(names, 1)
        ],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": 1} | entry for n, entry in enumerate(given, 1)
        ],
        "categories": [{"id": 1, "name": "cat"}],
    } | keys


def labelme(*shapes, image="a.png", **keys):
    return {"shapes": list(shapes), "imagePath": image, "imageWidth": 100, "imageHeight": 50} | keys


def elements(**texts):
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in texts.items())


def cvat(*shapes):
    """CVAT's XML for one image of 100 by 50, with the labels cat, dog and night."""
    labels = "".join(elements(label=elements(name=name)) for name in ("cat", "dog", "night"))
    image = f'<image id="0" name="a.png" width="100" height="50">{"".join(shapes)}</image>'
    return elements(annotations=elements(meta=elements(job=elements(labels=labels))) + image)


def voc(*cats, image="a.png"):
    """Pascal VOC for one image of 100 by 50, given what each object holds besides its name."""
    objects = "".join(elements(object=elements(name="cat") + inner) for inner in cats)
    return elements(
        annotation=elements(filename=image, size=elements(width=100, height=50)) + objects
    )


def pull(*paths, **options):
    return open_source(paths, ReadOptions.of(**options)).pull()


def regions_of(dataset):
    return [region for record in dataset.images for _, region in record.regions()]


def annotators_of(dataset):
    return [(r.name, [work.annotator for work in r.annotations]) for r in dataset.images]


def listing(folder):
    """Every file below a folder with its content."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def with_qualities(folder, images):
    """A `ScoreResult` for `write_coco`'s arguments, in which the key `q` is a region's quality.

    The keys `accepted`, `hidden`, `layer` and `group` set those attributes. Category 2 is "ring".
    """
    path = write_coco(folder, images)
    document = json.loads(path.read_text())
    document["categories"].append({"id": 2, "name": "ring"})
    path.write_text(json.dumps(document))
    result = annograde.score(path, scorers="size", workers=0)

    def chosen(scored):
        keys = scored.region.attributes
        marks = {n: keys[n] for n in ("accepted", "hidden", "layer", "group") if n in keys}
        quality = {"quality": keys["q"]} if "q" in keys else {}
        return replace(
            scored, region=replace(scored.region, **marks), scores={**scored.scores, **quality}
        )

    changed = tuple(replace(i, regions=tuple(map(chosen, i.regions))) for i in result.images)
    return replace(result, images=changed, columns=("quality", *result.columns))


def written_ids(out):
    """The annotation ids of a COCO export, by image."""
    document = json.loads((out / "annotations.json").read_text())
    return {
        image["file_name"]: [
            a["id"] for a in document["annotations"] if a["image_id"] == image["id"]
        ]
        for image in document["images"]
    }
