"""Writing Label Studio tasks, to send images back for correction."""

import base64
import mimetypes
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import orjson

from annograde.connectors.common.samples import ALL_KINDS, ExportFormat, Output, Sample, TrainingSet

from ._addresses import parse_address
from ._form import Form
from ._geometry import tool_of
from ._new_tasks import to_task
from ._tasks import source_address

MOST_EMBEDDED_BYTES = 100 << 20
"""Label Studio imports a file of up to 250 MB, and an image grows by a third as text."""


def image_path(sample: Sample) -> str | None:
    """An image keeps an address that outlives its project. An upload is deleted with it."""
    kept = _kind(sample) and not _is_upload(sample)
    return None if kept else f"images/{sample.file_name}"


def write(chosen: TrainingSet) -> Output:
    """The tasks with all their annotations, and a labelling configuration that shows them."""
    form = Form.of(chosen.source)
    embedded = _embedded([sample for sample in chosen.samples if _is_upload(sample)])
    tasks = []
    for sample in chosen.samples:
        if address := embedded.get(sample.file_name):
            chosen.changes["uploaded images embedded in tasks.json"] += 1
        elif path := image_path(sample):
            address = f"/data/local-files/?d={quote(path)}"
            chosen.changes["images that show once images/ is a Local Files storage"] += 1
        else:
            address = str(source_address(sample.image.record))
            if _kind(sample) in ("local", "storage"):
                chosen.changes["images whose storage the new project needs too"] += 1
        tasks.append(to_task(sample.image, address, form))
    tools = {tool_of(r) for task in tasks for work in task["annotations"] for r in work["result"]}
    yield "tasks.json", orjson.dumps(tasks, option=orjson.OPT_SERIALIZE_NUMPY)
    yield "config.xml", form.xml(filter(None, tools)).encode()


def _kind(sample: Sample) -> str | None:
    address = source_address(sample.image.record)
    return parse_address(address).kind if address else None


def _is_upload(sample: Sample) -> bool:
    return _kind(sample) == "upload" and sample.image.record.file is not None


def _embedded(uploads: Sequence[Sample]) -> dict[str, str]:
    """An address that holds the image, by file name. There are none unless all of them fit."""
    addresses, size = {}, 0
    for sample in uploads:
        content = sample.image.record.fetch()
        content = content.read_bytes() if isinstance(content, Path) else content
        if (size := size + len(content)) > MOST_EMBEDDED_BYTES:
            return {}
        kind = mimetypes.guess_type(sample.file_name)[0] or "image/png"
        name, text = quote(sample.image.record.name), base64.b64encode(content).decode()
        addresses[sample.file_name] = f"data:{kind};name={name};base64,{text}"
    return addresses


REJECTS = ExportFormat(write, ("tasks.json", "config.xml", "images"), image_path, ALL_KINDS)
