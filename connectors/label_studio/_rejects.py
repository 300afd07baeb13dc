"""Writing Label Studio tasks, to send images back for correction."""

from urllib.parse import quote

import orjson

from annograde.connectors.common.samples import ALL_KINDS, ExportFormat, Output, Sample, TrainingSet

from ._new_tasks import label_config, to_task
from ._tasks import source_address


def image_path(sample: Sample) -> str | None:
    """An image that Label Studio already knows keeps its address, and is not copied."""
    return None if source_address(sample.image.record) else f"images/{sample.file_name}"


def write(chosen: TrainingSet) -> Output:
    """The tasks with all their annotations, and a labelling configuration that shows them."""
    tasks = []
    for sample in chosen.samples:
        copy = f"/data/local-files/?d=images/{quote(sample.file_name)}"
        address = source_address(sample.image.record) or copy
        tasks.append(to_task(sample.image, address))
    yield "tasks.json", orjson.dumps(tasks, option=orjson.OPT_SERIALIZE_NUMPY)
    yield "config.xml", label_config(tasks).encode()


REJECTS = ExportFormat(write, ("tasks.json", "config.xml", "images"), image_path, ALL_KINDS)
