"""The images of an export: checking and placing them, as a rule without decoding."""

from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from annograde.connectors import suffix_of
from annograde.core import (
    IMAGE_SUFFIXES,
    Area,
    ImageResult,
    ItemError,
    RegionResult,
    Size,
    image_bytes,
    is_sound_jpeg,
    load_image,
    read_header,
)
from annograde.scorers import why_unusable

from .folder import checksum, written

_USUAL_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2", "HEIF": ".heic"}
# Ultralytics passes over such files without a word.
_UNCOMMON = (".gif", ".ppm")
_MISNAMED = (".jfif", ".pgm", ".pbm", *_UNCOMMON)
_NOWHERE = "no part of it lies in the image"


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
        source = image.record.fetch()
        content = None if image.decoded else image_bytes(source)
        header = read_header(content or source, annotated_size=image.record.size)
        record = image.record.fitted(header.size)
        if content and not is_sound_jpeg(content):
            load_image(content)
    except ItemError as error:
        return replace(image, failure=str(error)), None
    regions = image.regions
    if record.annotations is not image.record.annotations:
        pairs = zip(regions, record.regions(), strict=True)
        regions = tuple(replace(result, annotation=a, region=r) for result, (a, r) in pairs)
    regions = tuple([_checked(result, header.size) for result in regions])
    suffix = _USUAL_SUFFIXES.get(header.format, f".{header.format.lower()}")
    # Readers differ on whether to apply an EXIF turn, so no exported image has one.
    rewrite = "images turned upright" if header.has_turn else None
    if common_formats_only and suffix in _UNCOMMON:
        suffix, rewrite = ".png", "images converted to PNG"
    own = suffix_of(record.name)
    fits = own in IMAGE_SUFFIXES and not (common_formats_only and own in _MISNAMED)
    facts = ImageFacts(record.name[-len(own) :] if fits else suffix, suffix, rewrite)
    return replace(image, record=record, regions=regions), facts


def _checked(result: RegionResult, size: Size) -> RegionResult:
    """Scoring vouches for a shape. One that was not scored is tested as scoring would test it."""
    region = result.region
    if result.scored or result.errors or not isinstance(region.shape, Area):
        return result
    why = _why_nowhere(region.shape, size) if region.crowd else why_unusable(region.shape, size)
    return replace(result, unusable=why, errors=(why,)) if why else result


def _why_nowhere(shape: Area, size: Size) -> str | None:
    """Of a crowd, we need only a place."""
    try:
        inside = shape.bounds.clipped(size)
    except ItemError as error:
        return str(error)
    return None if inside.width and inside.height else _NOWHERE


def place(image: ImageResult, facts: ImageFacts, target: Path, *, link: bool) -> str:
    """Put an image at `target` as it is, unless it must be rewritten. Gives its checksum."""
    source = image.record.fetch()
    if facts.rewrite:
        upright = Image.fromarray(load_image(source, annotated_size=image.record.size))
        if facts.content_suffix == ".jpg":
            upright.save(target, "JPEG", quality=95, subsampling=0)
        else:
            upright.save(target, Image.registered_extensions()[facts.content_suffix], lossless=True)
    elif link and isinstance(source, Path):
        target.hardlink_to(source.resolve())
    else:
        return written(target, image_bytes(source))
    return checksum(target)
