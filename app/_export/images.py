"""The images of an export: checking and placing them, as a rule without decoding."""

import io
import shutil
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from PIL import Image

from annograde.core import (
    IMAGE_SUFFIXES,
    Area,
    ImageResult,
    ItemError,
    RegionResult,
    Size,
    load_image,
    read_header,
)

_USUAL_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2", "HEIF": ".heic"}
# Ultralytics passes over such files without a word.
_UNCOMMON = (".gif", ".ppm")
_MISNAMED = (".jfif", ".pgm", ".pbm", *_UNCOMMON)
_NOWHERE = "no part of it lies in the image"
_JPEG_END = b"\xff\xd9"


@dataclass(frozen=True, slots=True)
class ImageFacts:
    """The suffix of an image's name in the export, and the one that suits its content there.

    `rewrite` says why it cannot be copied as it is.
    """

    suffix: str
    content_suffix: str
    rewrite: str | None = None


def examine(
    image: ImageResult, *, common_formats_only: bool
) -> tuple[ImageResult, ImageFacts | None]:
    """The result in the pixels of its image, or else with the reason why that cannot be read."""
    if image.failure or not image.record.annotations:
        return image, None
    try:
        content = image.record.fetch()
        header = read_header(content, annotated_size=image.record.size)
        record = image.record.fitted(header.size)
        suffix = _USUAL_SUFFIXES.get(header.format, f".{header.format.lower()}")
        if suffix in (".jpg", ".png") and not any(result.scored for result in image.regions):
            _check_complete(content, suffix)
    except ItemError as error:
        return replace(image, failure=str(error)), None
    if record.annotations is not image.record.annotations:
        pairs = zip(image.regions, record.regions(), strict=True)
        fitted = tuple(replace(result, annotation=a, region=r) for result, (a, r) in pairs)
        image = replace(image, regions=fitted)
    image = replace(image, regions=tuple(_checked(r, header.size) for r in image.regions))
    # Readers differ on whether to apply an EXIF turn, so no exported image has one.
    rewrite = "images turned upright" if header.has_turn else None
    if common_formats_only and suffix in _UNCOMMON:
        suffix, rewrite = ".png", "images converted to PNG"
    own = PurePosixPath(record.name).suffix
    fits = own.lower() in IMAGE_SUFFIXES and not (common_formats_only and own.lower() in _MISNAMED)
    return replace(image, record=record), ImageFacts(own if fits else suffix, suffix, rewrite)


def _checked(result: RegionResult, size: Size) -> RegionResult:
    """Scoring vouches for a shape. Of the others, such as crowds, we need only a place."""
    shape = result.region.shape
    if result.scored or result.errors or not isinstance(shape, Area):
        return result
    try:
        inside = shape.bounds.clipped(size)
    except ItemError as error:
        return replace(result, unusable=str(error), errors=(str(error),))
    if inside.width and inside.height:
        return result
    return replace(result, unusable=_NOWHERE, errors=(_NOWHERE,))


def _check_complete(content: Path | bytes, suffix: str) -> None:
    """Find a file that was cut short, without decoding it."""
    try:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            picture = Image.open(file)
            if suffix == ".jpg" and _JPEG_END not in file.read():
                raise ItemError("the image file is cut short")
            picture.verify()
    except (OSError, SyntaxError) as error:
        raise ItemError(f"the image cannot be read: {error}") from error


def place(image: ImageResult, facts: ImageFacts, target: Path, *, link: bool) -> None:
    """Put an image at `target` as it is, unless it must be rewritten."""
    content = image.record.fetch()
    if facts.rewrite:
        upright = Image.fromarray(load_image(content, annotated_size=image.record.size))
        if facts.content_suffix == ".jpg":
            upright.save(target, "JPEG", quality=95, subsampling=0)
        else:
            upright.save(target, Image.registered_extensions()[facts.content_suffix], lossless=True)
    elif isinstance(content, bytes):
        target.write_bytes(content)
    elif link:
        target.hardlink_to(content.resolve())
    else:
        shutil.copyfile(content, target)
