"""Drawing views, through the cache. Pixels come only from the file that a reader attached."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path

from annograde._engine.cache import Cache
from annograde._engine.image_content import ImageContent
from annograde.core import ImageRecord, ItemError, load_image, shape_digest
from annograde.scorers import versions

from . import thumbnail
from .thumbnail import Marks
from .views import View


def pictures(views: Sequence[View]) -> list[str | None]:
    """A data address for each view, or None where its image cannot be read."""
    by_image: defaultdict[int, list[int]] = defaultdict(list)
    for at, view in enumerate(views):
        if not view.image.failure:
            by_image[id(view.image)].append(at)
    addresses: list[str | None] = [None] * len(views)

    def draw(places: list[int]) -> None:
        with suppress(ItemError):
            jpegs = _of_image(views[places[0]].record, [views[at].marks for at in places], store)
            for at, jpeg in zip(places, jpegs, strict=True):
                addresses[at] = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    with closing(Cache()) as store, ThreadPoolExecutor(2) as threads:
        list(threads.map(draw, by_image.values()))
    return addresses


def _of_image(record: ImageRecord, wanted: Sequence[Marks], store: Cache) -> list[bytes]:
    """The image is decoded only for a picture that the cache lacks."""
    file = ImageContent(record.fetch(), store)
    pixels = cache(lambda: load_image(file.content, annotated_size=record.size))

    def drawn(marks: Marks) -> bytes:
        height, width = pixels().shape[:2]
        frame = record.frame or (width, height)
        return thumbnail.picture(pixels(), marks.scaled(width / frame[0], height / frame[1]))

    def key(marks: Marks) -> bytes:
        shapes = (marks.drawn, marks.suggested, *marks.nearby)
        digests = [shape and shape_digest(shape) for shape in shapes]
        return _drawing_code() + file.digest + repr((record.size, record.frame, digests)).encode()

    return [store.kept(key(marks), partial(drawn, marks)) for marks in wanted]


@cache
def _drawing_code() -> bytes:
    return repr(versions()["pixels"]).encode() + Path(thumbnail.__file__).read_bytes()
