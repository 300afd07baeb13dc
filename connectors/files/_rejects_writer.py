"""Writing Label Studio tasks, to send images back for correction."""

from urllib.parse import quote

import orjson

from annograde.connectors import label_studio

from ._samples import Output, Sample, TrainingSet


def image_path(sample: Sample) -> str | None:
    """An image that Label Studio already knows keeps its address, and is not copied."""
    return (
        None if label_studio.source_address(sample.image.record) else f"images/{sample.file_name}"
    )


def write(chosen: TrainingSet) -> Output:
    """The tasks with all their annotations, and a labelling configuration that shows them."""
    tasks = []
    for sample in chosen.samples:
        copy = f"/data/local-files/?d=images/{quote(sample.file_name)}"
        address = label_studio.source_address(sample.image.record) or copy
        tasks.append(label_studio.to_task(sample.image, address))
    yield "tasks.json", orjson.dumps(tasks, option=orjson.OPT_SERIALIZE_NUMPY)
    yield "config.xml", label_studio.label_config(tasks).encode()
